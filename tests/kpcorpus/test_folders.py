import pytest

from kpcorpus import UsageError, folders
from kpcorpus.folders import finish_replacing, readable_version, replacing_folder


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "dataset").mkdir()
    (tmp_path / "dataset" / "old").touch()
    return tmp_path / "dataset"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_folder_is_replaced_whole(folder, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(folders, "_exchange", lambda *_: False)
    with replacing_folder(folder) as draft:
        (draft / "new").touch()
        assert names(folder) == ["old"]
    assert (names(folder), names(folder.parent)) == (["new"], ["dataset"])


def test_a_failure_leaves_the_old_folder(folder):
    with pytest.raises(FileNotFoundError), replacing_folder(folder) as draft:
        (draft / "no" / "such").touch()
    assert (names(folder), names(folder.parent)) == (["old"], ["dataset"])


def test_a_link_is_refused_and_its_target_kept(folder):
    link = folder.with_name("link")
    link.symlink_to(folder)
    with pytest.raises(UsageError, match="is a symbolic link"), replacing_folder(link):
        pass
    assert (names(link), names(folder.parent)) == (["old"], ["dataset", "link"])


def test_a_crash_between_the_two_renames_is_repaired(folder):
    folder.rename(folder.with_name(".dataset.previous"))
    folder.with_name(".dataset.draft").mkdir()
    assert names(readable_version(folder)) == ["old"]
    finish_replacing(folder)
    assert (names(folder), names(folder.parent)) == (["old"], ["dataset"])
