import re
from pathlib import Path

import pytest

from harness.command import kpcorpus, kpcorpus_json
from harness.items import item_page, save
from kpcorpus import UsageError
from kpcorpus.corpus import Corpus
from kpcorpus.workflows import init

PRESETS = sorted(
    path.stem for path in Path(__file__).parents[2].glob("workflows/**/presets/*.toml")
)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_gives_valid_settings_and_asks_for_a_contact(tmp_path, preset):
    result = init(tmp_path, preset=preset)
    assert Corpus.open(tmp_path).settings.recipe == result.recipe
    assert "`contact`" in result.notes[-1]


def test_text_that_is_to_be_published_needs_a_licence(tmp_path):
    options = {"files": tmp_path, "repo": "lab/theses"}
    [note] = init(tmp_path / "a", **options).notes
    assert "`license`" in note
    assert init(tmp_path / "b", license="mit", **options).notes == ()
    assert init(tmp_path / "c", recipe="news", **options).notes == ()


def test_every_commented_setting_is_valid(tmp_path):
    path = init(tmp_path, preset="papyrus-2022").path
    path.write_text(re.sub(r"(?m)^# (\w+ = |\[publish)", r"\1", path.read_text()))
    settings = Corpus.open(tmp_path).settings
    assert (settings.publish.repo, settings.sources[0].separator) == ("owner/name", ";")


def test_options_reach_the_file_whatever_they_hold(tmp_path):
    saved = tmp_path / 'it\'s "saved" \\ é'
    saved.mkdir()
    init(tmp_path / "c", files=saved, recipe="news", contact="a@b.org", license="mit", repo="a/b")
    corpus = Corpus.open(tmp_path / "c")
    settings = corpus.settings
    assert corpus.resolve(settings.sources[0].path).resolve() == saved
    assert (settings.recipe, settings.contact) == ("news", "a@b.org")
    assert (settings.dataset.license, settings.publish.repo) == ("mit", "a/b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "at least one of"),
        ({"preset": "papyrus2022"}, "Did you mean 'papyrus-2022'"),
        ({"files": "nowhere"}, "nowhere does not exist"),
        ({"files": ".", "recipe": "new"}, "Did you mean 'news'"),
        ({"files": ".", "oai_set": "a"}, "--set"),
        ({"files": ".", "repo": "theses"}, "Write it as OWNER/NAME"),
        ({"files": ".", "license": "caf\udce9"}, "not UTF-8"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        init(tmp_path / "corpus", **options)
    assert list(tmp_path.iterdir()) == []


def test_from_init_to_rows_by_the_commands(tmp_path):
    save(tmp_path / "pages", {number: item_page(number) for number in range(3)})
    corpus = tmp_path / "corpus"
    assert "kpcorpus init" in kpcorpus("run", corpus, status=2).stderr
    kpcorpus("init", corpus, "--files", tmp_path / "pages")
    assert "already exists" in kpcorpus("init", corpus, "--files", ".", status=2).stderr
    assert "3 documents added" in kpcorpus("run", corpus, "--workers", 1).stdout
    assert kpcorpus_json("build", corpus, "--workers", 1)["changes"]["unchanged"] == 3
