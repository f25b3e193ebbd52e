"""From formats 1 and 2 to format 3, on the corpora that their releases left in tests/released."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.items import rows
from harness.small_corpus import change_settings
from harness.stores import captures
from kpcorpus import KpcorpusError
from kpcorpus.builders import build
from kpcorpus.store import migrate
from kpcorpus.store.ledger import open_ledger
from kpcorpus.workflows import inspect_document, status

RELEASED = Path(__file__).parents[2] / "released"


@pytest.fixture(params=["format-1", "format-2"])
def corpus(request, tmp_path):
    return shutil.copytree(RELEASED / request.param, tmp_path / "corpus")


def ask(corpus, query):
    with closing(sqlite3.connect(corpus / "raw" / "ledger.sqlite")) as database:
        return database.execute(query).fetchall()


def tables(corpus):
    names = ("segments", "crawls", "sqlite_sequence")
    entries = [(*entry[:5], *entry[6:16]) for entry in ask(corpus, "SELECT * FROM entries")]
    of_settings = "'permissions', 'settings', 'may hold walls'"
    places = ask(corpus, f"SELECT * FROM bookmarks WHERE name NOT IN ({of_settings})")
    return entries, places, *(ask(corpus, f"SELECT * FROM {name}") for name in names)


def splits(corpus):
    return {row["document"]: row["split"] for row in rows(corpus)}


def test_readers_leave_the_raw_store_as_it_is(corpus):
    def contents():
        return {path.name: path.read_bytes() for path in (corpus / "raw").iterdir()}

    before = contents()
    status(corpus)
    row = rows(corpus)[0]
    assert inspect_document(corpus, row["document"]).split == row["split"]
    assert contents() == before


def test_a_writer_upgrades_the_ledger_whole(corpus, tmp_path):
    before = tables(corpus), captures(corpus, "journal")
    with open_ledger(corpus / "raw", writing=True), open_ledger(tmp_path / "raw", create=True):
        pass
    assert ask(corpus, "PRAGMA user_version") == [(3,)]
    assert (tables(corpus), captures(corpus, "journal")) == before
    schema = "SELECT sql FROM sqlite_master ORDER BY name"
    assert ask(corpus, schema) == ask(tmp_path, schema)


def test_an_upgrade_that_breaks_off_leaves_the_old_format(tmp_path, monkeypatch):
    corpus = shutil.copytree(RELEASED / "format-1", tmp_path / "corpus")
    before = tables(corpus)
    monkeypatch.setattr(migrate, "_MARK_AS_FORMAT_1", "SELECT * FROM nowhere")
    with pytest.raises(KpcorpusError), open_ledger(corpus / "raw", writing=True):
        pass
    assert (ask(corpus, "PRAGMA user_version"), tables(corpus)) == ([(1,)], before)


@pytest.mark.parametrize("has_dataset", [True, False])
def test_every_split_is_kept_and_the_curator_can_still_move_them(corpus, has_dataset):
    before = splits(corpus)
    if not has_dataset:
        shutil.rmtree(corpus / "dataset")
    build(corpus, workers=1)
    assert (splits(corpus), (corpus / "raw" / "history.parquet").exists()) == (before, False)
    change_settings(corpus, build={"split_shares": [0, 1, 0]})
    build(corpus, workers=1)
    assert list(splits(corpus).values()).count("validation") > len(before) / 2


def test_a_document_is_pinned_to_the_split_that_its_dataset_gives_it(corpus):
    lists = corpus / "dataset" / "urls"
    train, test = ((lists / f"{name}.tsv").read_bytes() for name in ("train", "test"))
    (lists / "train.tsv").write_bytes(test)
    (lists / "test.tsv").write_bytes(train)
    swap = {"train": "test", "test": "train", "validation": "validation"}
    expected = {document: swap[split] for document, split in splits(corpus).items()}
    build(corpus, workers=1)
    assert splits(corpus) == expected
