"""The ledger: a SQLite file that tracks every capture by source and locator."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from importlib.resources import files
from pathlib import Path

from kpcorpus.errors import KpcorpusError, refuse_newer_format
from kpcorpus.store.segments import Segment

FORMAT_VERSION = 1
LEDGER_FILE = "ledger.sqlite"
MAX_FAILURES = 3  # crawls, after which a locator waits for the next sweep

# Conditions on entries, for `Ledger.count` and `Ledger.select`.
CAPTURED = "segment IS NOT NULL"
TO_RETRY = f"failures < {MAX_FAILURES} AND (failures > 0 OR segment IS NULL)"
GIVEN_UP = f"failures >= {MAX_FAILURES}"


@dataclass(frozen=True, slots=True)
class Entry:
    """What is known of one locator. ledger.sql explains the fields."""

    source: str
    locator: str
    key: str | None
    first_crawl: int | None
    last_crawl: int
    checked_crawl: int
    deleted: bool
    segment: int | None
    position: int | None
    digest: str | None
    etag: str | None
    last_modified: str | None
    version: str | None
    failures: int
    reason: str | None
    error: str | None

    @property
    def captured(self) -> bool:
        return self.segment is not None

    @property
    def given_up(self) -> bool:
        return self.failures >= MAX_FAILURES


ENTRY_COLUMNS = tuple(field.name for field in fields(Entry))
_SELECT_ENTRIES = f"SELECT {', '.join(ENTRY_COLUMNS)} FROM entries"


@dataclass(frozen=True)
class CrawlRecord:
    """One crawl of one source."""

    started_at: datetime
    finished_at: datetime | None  # None while it runs, and if it was killed
    problem: str | None  # why something is still missing


@dataclass(frozen=True)
class Ledger:
    folder: Path
    database: sqlite3.Connection

    def entry(self, source: str, locator: str) -> Entry | None:
        query = f"{_SELECT_ENTRIES} WHERE source = ? AND locator = ?"
        row = self.database.execute(query, (source, locator)).fetchone()
        return Entry(*row) if row else None

    def entries(self, source: str) -> Iterator[Entry]:
        """A source's entries that are not deleted, by locator."""
        query = f"{_SELECT_ENTRIES} WHERE source = ? AND NOT deleted ORDER BY locator"
        return (Entry(*row) for row in self.database.execute(query, (source,)))

    def select(self, source: str, condition: str, limit: int) -> list[Entry]:
        """The first few of a source's entries that are not deleted and meet an SQL condition."""
        query = f"{_SELECT_ENTRIES} WHERE source = ? AND NOT deleted AND {condition} LIMIT ?"
        return [Entry(*row) for row in self.database.execute(query, (source, limit))]

    def count(self, source: str, condition: str) -> int:
        """How many of a source's entries are not deleted and meet an SQL condition."""
        query = f"SELECT count(*) FROM entries WHERE source = ? AND NOT deleted AND {condition}"
        return int(self.database.execute(query, (source,)).fetchone()[0])

    def last_crawl(self, source: str) -> CrawlRecord | None:
        query = """SELECT started_at, finished_at, problem FROM crawls WHERE source = ?
                   ORDER BY id DESC LIMIT 1"""
        for started, finished, problem in self.database.execute(query, (source,)):
            times = datetime.fromisoformat(started), finished and datetime.fromisoformat(finished)
            return CrawlRecord(*times, problem)
        return None

    def segments(self) -> list[Segment]:
        query = "SELECT id, length, sha256, verified_mtime FROM segments ORDER BY id"
        return [Segment(self.folder, *row) for row in self.database.execute(query)]


def has_ledger(folder: Path) -> bool:
    path = folder / LEDGER_FILE
    return path.exists() and path.stat().st_size > 0  # a kill can leave it empty


@contextmanager
def open_ledger(folder: Path, *, create: bool = False) -> Iterator[Ledger]:
    """Open the ledger in `folder`. Changes that the caller has not committed are discarded."""
    path = folder / LEDGER_FILE
    if create:
        folder.mkdir(exist_ok=True)
    elif not path.exists():
        raise _no_ledger(folder)
    try:
        with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            refuse_newer_format(path, version, FORMAT_VERSION)
            if version == 0:
                if not create or any(folder.glob("*.warc.gz")):
                    raise _no_ledger(folder)
                schema = files(__package__).joinpath("ledger.sql").read_text("utf-8")
                database.executescript(
                    f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
                )
            yield Ledger(folder, database)
    except sqlite3.DatabaseError as error:
        raise KpcorpusError(f"The ledger {path} cannot be used: {error}.") from error


def _no_ledger(folder: Path) -> KpcorpusError:
    if any(folder.glob("*.warc.gz")):
        return KpcorpusError(
            f"{folder} holds segments but no ledger. Restore {LEDGER_FILE} from a backup, "
            "or move the folder away and crawl again."
        )
    return KpcorpusError(f"Nothing has been crawled yet. Run: kpcorpus crawl {folder.parent}")
