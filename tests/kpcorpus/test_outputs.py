"""kpcorpus replaces or deletes only what it wrote, whichever command writes."""

import json
import os
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.command import invoke
from harness.small_corpus import change_settings
from harness.stores import make_corpus
from kpcorpus import UsageError
from kpcorpus.dataset.reader import read_data
from kpcorpus.outputs import remove_output

TABLE = (
    "title,abstract,keywords\nDams,Beavers build dams in the rivers of the valley.,dams; rivers\n"
)
# Each command up to its output's name, and the ending that it asks of that.
WRITERS = {
    "export": ("export {} --format jsonl --out", ".jsonl"),
    "report": ("report {} --out", ".html"),
    "inspect": ("inspect {} --sample 5 --out", ".csv"),
    "predict": ("predict firstphrases {} --config en --limit 2 --out", ".jsonl"),
    "evaluate": ("evaluate {} mine.jsonl --per-document", ".csv"),
}


@pytest.fixture
def corpus(small_corpus, monkeypatch):
    monkeypatch.chdir(small_corpus.parent)
    lines = ({"id": row.id, "keyphrases": ["dams"]} for row in read_data(small_corpus).examples)
    Path("mine.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return Path(small_corpus.name)


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write(command, corpus, out):
    assert invoke(*WRITERS[command][0].format(corpus).split(), out).exit_code == 0


@pytest.mark.parametrize("command", WRITERS)
def test_no_output_replaces_what_is_the_users_or_the_corpuss(corpus, command):
    ending = WRITERS[command][1]
    theirs = ["corpus.toml", "raw/ledger.sqlite", "pages/1.html", "dropped.parquet"]
    targets = [corpus / name for name in theirs] + [Path("mine.jsonl"), Path(f"notes{ending}")]
    targets[-1].write_text("my notes")
    for number, target in enumerate(list(targets)):
        targets.append(Path(f"link{number}{ending}"))
        targets[-1].symlink_to(target)
    Path("shortcut").symlink_to(corpus / "dataset")
    folders = corpus / "pages/../raw", corpus / "pages", corpus / ".cache", Path("shortcut/en")
    before = contents()
    for target in (*targets, *(folder / f"new{ending}" for folder in folders)):
        with pytest.raises(UsageError):
            write(command, corpus, target)
    assert contents() == before


@pytest.mark.parametrize("command", WRITERS)
def test_an_output_is_replaced_until_it_is_edited(corpus, command):
    out = corpus / f"out{WRITERS[command][1]}"
    write(command, corpus, out)
    write(command, corpus, out)
    out.write_bytes(edited := out.read_bytes() + b"\n")
    with pytest.raises(UsageError, match="was changed after"):
        write(command, corpus, out)
    assert not remove_output(out, command)
    assert out.read_bytes() == edited


def test_a_file_system_without_attributes_gets_a_hidden_mark(corpus, monkeypatch):
    def unsupported(*_):
        raise OSError

    monkeypatch.setattr(os, "setxattr", unsupported, raising=False)
    test_an_output_is_replaced_until_it_is_edited(corpus, "export")
    assert (corpus / ".out.jsonl.kpcorpus").exists()


def test_another_commands_output_and_a_sheet_in_use_are_kept(corpus):
    write("inspect", corpus, "sheet.csv")
    with pytest.raises(UsageError, match="nothing shows that `kpcorpus evaluate` wrote it"):
        write("evaluate", corpus, "sheet.csv")
    change_settings(corpus, build={"corrections": "../sheet.csv"})
    with pytest.raises(UsageError, match="`corrections`"):
        write("inspect", corpus, "sheet.csv")


def test_a_report_is_known_without_its_mark_and_the_users_page_is_kept(corpus):
    write("report", corpus, "first.html")
    shutil.copyfile("first.html", corpus / "report.html")
    assert invoke("report", corpus).exit_code == 0
    assert remove_output(corpus / "report.html", "report")
    (corpus / "report.html").write_text("<p>Our annual report</p>")
    with pytest.raises(UsageError, match="not replaced"):
        invoke("report", corpus)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("benchmark --data {} --predictions mine=mine.jsonl --out out", "out/table.csv"),
        ("train {} --model ranker --seed 1,2 --out out", "out/summary.json"),
        ("train {} --model ranker --out out", "out/README.md"),
        ("train {0} --model ranker --out {0}/dataset/run", "out/other"),
        ("predict firstphrases {} --out out/new.jsonl", "out/new.jsonl.settings"),
        ("export {} --format jsonl --out out", "out/test.jsonl"),
        ("--log out/urls.txt status {}", "out/urls.txt"),
        ("--log {0}/corpus.toml status {0}", "out/other"),
        ("demo out", "out/corpus.toml"),
    ],
)
def test_a_file_that_a_command_names_itself_is_kept(corpus, command, name):
    Path("out").mkdir()
    Path(name).write_text("mine")
    before = contents()
    with pytest.raises(UsageError):
        invoke(*command.format(corpus).split())
    assert contents() == before


@pytest.mark.parametrize(
    "name", ["dataset/README.md", "dataset", "raw/a.csv", ".cache/parsed/a", "dropped.parquet"]
)
def test_no_corpus_starts_over_the_users_files(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path("x.csv").write_text(TABLE)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"mine": [1]}), name)
    before = contents()
    with pytest.raises(UsageError, match="was not written by kpcorpus"):
        invoke("init", ".", "--files", "x.csv")
    make_corpus(tmp_path, {"kind": "files", "path": "x.csv"})
    with pytest.raises(UsageError, match="was not written by kpcorpus"):
        invoke("run", ".")
    assert contents().items() >= before.items()


def test_a_corpus_does_not_read_the_dataset_that_it_replaces(corpus):
    with pytest.raises(UsageError, match="but kpcorpus writes to"):
        invoke("add", corpus, "--files", corpus / "dataset")


def test_a_build_keeps_what_was_put_into_the_dataset_and_an_edited_card(corpus):
    dataset = corpus / "dataset"
    (dataset / ".git").mkdir()
    (dataset / ".git" / "HEAD").write_text("ref")
    (dataset / "README.md").write_text("My own card")
    change_settings(corpus, dataset={"name": "Renamed"})
    assert invoke("build", corpus, "--workers", 1).exit_code == 0
    assert (dataset / ".git" / "HEAD").read_text() == "ref"
    assert "Renamed" in (dataset / "README.md").read_text()
    assert [path.read_text() for path in corpus.glob("card-edited-*")] == ["My own card"]
