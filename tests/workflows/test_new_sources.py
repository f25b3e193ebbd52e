"""Every source flag may be repeated and mixed, and no other option drops a value."""

from pathlib import Path

import pytest

from harness.command import invoke
from harness.oai_server import Repository
from harness.server import free_port, serve
from kpcorpus import UsageError
from kpcorpus.corpus import Corpus


@pytest.fixture(autouse=True)
def _in_a_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv", "c.csv"):
        Path(name).touch()
    Path("list.txt").write_text("https://journal.invalid/1")


def sources(*keys):
    listed = Corpus.open("c").settings.sources
    return [tuple(getattr(source, key, None) for key in keys) for source in listed]


def test_flags_are_repeated_and_mixed():
    maps = "--sitemap https://x.invalid/1.xml --sitemap https://x.invalid/2.xml"
    invoke(*f"init c --files a.csv --files b.csv --files ./a.csv {maps} --urls list.txt".split())
    added = invoke("add", "c", "--files", "b.csv", "--files", "c.csv")
    assert "already has this source, as 'b'" in added.output
    assert sources("name", "kind", "path") == [
        ("a", "files", "../a.csv"),
        ("b", "files", "../b.csv"),
        ("x.invalid", "pages", None),
        ("x.invalid-2", "pages", None),
        ("list", "pages", None),
        ("c", "files", "../c.csv"),
    ]


def test_a_source_is_named_after_its_file_or_folder():
    Path("Lab exports.2026").mkdir()
    for name in ("the\u0300ses.csv.gz", "a.ris", ".hidden"):
        Path(name).touch()
    paths = "Lab exports.2026", "the\u0300ses.csv.gz", "a.csv", "a.ris", ".hidden"
    output = invoke("init", "c", *(f"--files={path}" for path in paths)).output
    assert "with 5 sources: Lab-exports.2026, thèses, a, a-2, source." in output
    assert "keyphrases of articles, theses and other research" in output
    assert (
        "with 1 source: ours."
        in invoke(*["init", "d", "--files", "a.csv", "--name", "ours"]).output
    )


def test_a_file_of_repositories_gives_each_set_of_each_even_if_one_is_down():
    pages = {"/a": Repository.of(1), "/b": Repository.of(1)}
    for path, repository in pages.items():
        repository.path = path
    with serve(pages, free_port()) as site:
        Path("oai.txt").write_text(f"# Ours\n{site.url}/a\n{site.url}/down\n")
        flags = f"--oai oai.txt --oai {site.url}/b --set x --set y --files a.csv --ignore-robots"
        output = invoke("init", "c", *flags.split()).output
    assert "/down could not be examined" in output
    assert sources("url", "set", "obey_robots") == [
        (None, None, None),
        *((f"{site.url}/{path}", name, False) for path in ("a", "down", "b") for name in "xy"),
    ]


def test_a_presets_licence_and_recipe_do_not_spread():
    with pytest.raises(UsageError, match="different recipes"):
        invoke("init", "c", "--preset", "papyrus", "--preset", "jptimes")
    invoke("init", "c", "--preset", "papyrus", "--files", "a.csv")
    assert Corpus.open("c").settings.dataset.license is None


@pytest.mark.parametrize(
    "command",
    [
        "export c --format jsonl --out out --split train --split=test",
        "train c --out out --config en --config fr",
        "init c --files a.csv --license mit --license cc0-1.0",
        "benchmark --data a b --protocol papyrus --protocol kptimes",
    ],
)
def test_an_option_with_one_value_refuses_a_second(command):
    result = invoke(*command.split())
    assert (result.exit_code, "takes one value" in result.output) == (2, True)


def test_only_a_whole_word_names_a_lists_split():
    for number, name in enumerate(("testimonies.txt", "training-2.txt")):
        Path(name).write_text(f"https://journal.invalid/{number}")
    invoke("init", "c", "--urls", "testimonies.txt", "--urls", "training-2.txt")
    assert sources("split") == [(None,), ("train",)]


@pytest.mark.parametrize("command", ["init", "add"])
def test_a_corpus_with_a_key_in_an_address_is_its_owners_alone(command):
    if command == "add":
        invoke("init", "c", "--files", "a.csv")
    invoke(command, "c", "--sitemap", "https://x.invalid/map.xml?api_key=0123456789abcdef")
    with Corpus.open("c").lock("crawl"):
        modes = [Path("c", name).stat().st_mode & 0o77 for name in ("corpus.toml", "raw", ".cache")]
    assert modes == [0, 0, 0]
