"""Making a ledger of today's format, from nothing or from one that 0.1.0 wrote."""

import sqlite3
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from kpcorpus.dataset.release import read_list, read_release
from kpcorpus.dataset.schema import RELEASE_FOLDER
from kpcorpus.errors import KpcorpusError

FORMAT_VERSION = 2
_TABLES_OF_FORMAT_1 = ("segments", "entries", "crawls", "bookmarks")

# Format 1 did not say when a version was captured. Its versions take these numbers for
# `since_crawl`, which put them before every later crawl.
CURRENT_IN_FORMAT_1, LEFT_OUT_IN_FORMAT_1, PAST_IN_FORMAT_1 = -2, -1, 0

# A source that the last finished crawl passed over had left the settings, and so the dataset.
_MARK_AS_FORMAT_1 = f"""
    UPDATE entries SET since_crawl = iif(
        source IN (SELECT source FROM crawls WHERE id >= coalesce((
            SELECT id FROM crawls GROUP BY id HAVING count(finished_at) = count(*)
            ORDER BY id DESC LIMIT 1
        ), 0)),
        {CURRENT_IN_FORMAT_1}, {LEFT_OUT_IN_FORMAT_1}
    ) WHERE segment IS NOT NULL
"""


def create_tables(database: sqlite3.Connection) -> None:
    database.executescript(f"BEGIN; {_schema()} COMMIT;")


def upgrade(database: sqlite3.Connection, dataset: Path | None = None) -> None:
    """In one transaction, so that a kill leaves format 1. It notes what `dataset` holds."""
    renames = (f"ALTER TABLE {table} RENAME TO old_{table};" for table in _TABLES_OF_FORMAT_1)
    database.executescript(f"BEGIN IMMEDIATE; {''.join(renames)} {_schema()}")
    # The counter, and not the rows, knows the ids of segments that were compacted away.
    database.execute("UPDATE sqlite_sequence SET name = 'segments' WHERE name = 'old_segments'")
    for table in _TABLES_OF_FORMAT_1:
        columns = ", ".join(row[1] for row in database.execute(f"PRAGMA table_info(old_{table})"))
        database.execute(f"INSERT INTO {table} ({columns}) SELECT * FROM old_{table}")
        database.execute(f"DROP TABLE old_{table}")
    database.execute(_MARK_AS_FORMAT_1)
    database.execute("INSERT INTO unrecalled SELECT id FROM segments WHERE length")
    if dataset:
        _note_released(database, dataset / RELEASE_FOLDER)
    database.commit()


def _schema() -> str:
    tables = files(__package__).joinpath("ledger.sql").read_text("utf-8")
    return f"{tables} PRAGMA user_version = {FORMAT_VERSION};"


def _note_released(database: sqlite3.Connection, lists: Path) -> None:
    with suppress(KpcorpusError):  # without a dataset, the build works out what it held
        for split in read_release(lists).splits:
            lines = ((line.document, line.locator, split) for line in read_list(lists, split))
            database.executemany("INSERT INTO released VALUES (?, ?, ?)", lines)
