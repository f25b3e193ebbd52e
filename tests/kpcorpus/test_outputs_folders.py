import shutil
from pathlib import Path

import pytest

from kpcorpus import UsageError, outputs
from kpcorpus.outputs import finish_replacing, readable_version, remove_dataset, replacing_folder

RELEASED = Path(__file__).parents[1] / "released"
USERS = (
    ".git/HEAD",
    "notes.txt",
    "en/notes.txt",
    "urls/mine.tsv",
    "old/test-00000-of-00001.parquet",
)


@pytest.fixture(params=["format-1", "format-2"])
def folder(tmp_path, request):
    return shutil.copytree(RELEASED / request.param / "dataset", tmp_path / "dataset")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def add_users_files(folder):
    for name in USERS:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_dataset_is_replaced_whole(folder, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(outputs, "_exchange", lambda *_: False)
    with replacing_folder(folder) as draft:
        (draft / "new").touch()
        assert "stats.json" in names(folder)
    assert (names(folder), names(folder.parent)) == (["new"], ["dataset"])


def test_the_users_files_stay_in_a_replaced_dataset(folder):
    add_users_files(folder)
    (folder / "link").symlink_to("en")
    with replacing_folder(folder) as draft:
        (draft / "new").touch()
    assert files(folder) == {"new", *USERS}
    assert (folder / "link").readlink() == Path("en")


def test_a_file_of_the_users_is_not_replaced_by_a_new_one_of_ours(folder):
    add_users_files(folder)
    with pytest.raises(UsageError, match=r"notes\.txt was not"), replacing_folder(folder) as draft:
        (draft / "notes.txt").touch()
    assert (folder / "notes.txt").read_text() == "notes.txt"


def test_removing_a_dataset_leaves_the_users_files_and_room_for_the_next(folder):
    add_users_files(folder)
    (folder / "urls" / "register.txt").touch()
    assert [path.name for path in remove_dataset(folder)] == [
        ".git", "en", "notes.txt", "old", "urls"
    ]  # fmt: skip
    with replacing_folder(folder):
        pass
    assert files(folder) == set(USERS)


def test_a_dataset_with_nothing_else_in_it_is_removed_whole(folder):
    (folder / "stats.json").write_text("damaged")
    assert remove_dataset(folder) == []
    assert not folder.exists()


def test_a_failure_leaves_the_old_folder(folder):
    before = files(folder)
    with pytest.raises(FileNotFoundError), replacing_folder(folder) as draft:
        (draft / "no" / "such").touch()
    assert (files(folder), names(folder.parent)) == (before, ["dataset"])


def test_a_link_is_refused_and_its_target_kept(folder):
    before, link = files(folder), folder.with_name("link")
    link.symlink_to(folder)
    with pytest.raises(UsageError, match="is a symbolic link"), replacing_folder(link):
        pass
    assert (files(link), names(folder.parent)) == (before, ["dataset", "link"])


def test_a_crash_between_the_two_renames_is_repaired(folder):
    before = files(folder)
    folder.rename(folder.with_name(".dataset.previous"))
    folder.with_name(".dataset.draft").mkdir()
    assert files(readable_version(folder)) == before
    finish_replacing(folder)
    assert (files(folder), names(folder.parent)) == (before, ["dataset"])
