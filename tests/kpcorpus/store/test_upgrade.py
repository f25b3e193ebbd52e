"""From format 1 to format 2, on the corpus that 0.1.0 left in tests/released."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness.items import rows
from harness.stores import captures
from kpcorpus import KpcorpusError
from kpcorpus.builders import build
from kpcorpus.store import upgrade
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.upkeep import repair
from kpcorpus.workflows import inspect_document, status

FORMAT_1 = Path(__file__).parents[2] / "released" / "format-1"


@pytest.fixture
def corpus(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "corpus")


def ask(corpus, query):
    with closing(sqlite3.connect(corpus / "raw" / "ledger.sqlite")) as database:
        return database.execute(query).fetchall()


def tables(corpus):
    names = ("segments", "crawls", "bookmarks", "sqlite_sequence")
    entries = [entry[:16] for entry in ask(corpus, "SELECT * FROM entries")]
    return entries, *(ask(corpus, f"SELECT * FROM {name}") for name in names)


def test_readers_leave_the_ledger_as_it_is(corpus):
    status(corpus)
    build(corpus, workers=1)
    inspect_document(corpus, rows(corpus)[0]["document"])
    ledger = Path("raw", "ledger.sqlite")
    assert (corpus / ledger).read_bytes() == (FORMAT_1 / ledger).read_bytes()


def test_a_writer_upgrades_it_whole(corpus, tmp_path):
    before = tables(corpus), captures(corpus, "journal")
    with open_ledger(corpus / "raw", writing=True), open_ledger(tmp_path / "raw", create=True):
        pass
    assert ask(corpus, "PRAGMA user_version") == [(2,)]
    assert (tables(corpus), captures(corpus, "journal")) == before
    schema = "SELECT sql FROM sqlite_master ORDER BY name"
    assert ask(corpus, schema) == ask(tmp_path, schema)
    documents = {row["document"] for row in rows(corpus)}
    assert {name for (name,) in ask(corpus, "SELECT document FROM released")} == documents


def test_what_it_had_edited_or_deleted_is_recalled_once(corpus):
    for _ in range(2):
        with open_ledger(corpus / "raw", writing=True) as ledger:
            repair(ledger)
    recalled = ask(corpus, "SELECT source, locator FROM superseded")
    assert len(recalled) == len(set(recalled)) > 1
    assert set(ask(corpus, "SELECT source, locator FROM entries WHERE deleted")) < set(recalled)


def test_an_upgrade_that_breaks_off_leaves_format_1(corpus, monkeypatch):
    def fail(database, _):
        database.execute("SELECT * FROM nowhere")

    before = tables(corpus)
    monkeypatch.setattr(upgrade, "_note_released", fail)
    with pytest.raises(KpcorpusError), open_ledger(corpus / "raw", writing=True):
        pass
    assert (ask(corpus, "PRAGMA user_version"), tables(corpus)) == ([(1,)], before)
