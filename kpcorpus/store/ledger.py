"""The ledger: a SQLite file that tracks every capture by source and locator."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import cast

from kpcorpus.config.sources import Source, of_its_kind
from kpcorpus.errors import KpcorpusError, refuse_newer_format
from kpcorpus.logs import get_logger
from kpcorpus.store.migrate import FORMAT_VERSION, upgrade_ledger
from kpcorpus.store.segments import Segment
from kpcorpus.store.withdrawals import Withdrawals

_log = get_logger(__name__)

LEDGER_FILE = "ledger.sqlite"
MAX_FAILURES = 3  # crawls, after which a locator waits for the next sweep
EDITS_BOOKMARK = "edits"  # the one that is no place in a list, and so outlasts a damaged segment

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
    since_crawl: int | None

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
        """Give a source's entries that are not deleted, by locator."""
        query = f"{_SELECT_ENTRIES} WHERE source = ? AND NOT deleted ORDER BY locator"
        return (Entry(*row) for row in self.database.execute(query, (source,)))

    def select(self, source: str, condition: str, limit: int) -> list[Entry]:
        """Give the first few of a source's entries that are not deleted and meet a condition."""
        query = f"{_SELECT_ENTRIES} WHERE source = ? AND NOT deleted AND {condition} LIMIT ?"
        return [Entry(*row) for row in self.database.execute(query, (source, limit))]

    def count(self, source: str, condition: str) -> int:
        """Count a source's entries that are not deleted and meet an SQL condition."""
        query = f"SELECT count(*) FROM entries WHERE source = ? AND NOT deleted AND {condition}"
        return int(self.database.execute(query, (source,)).fetchone()[0])

    def last_crawl(self, source: str) -> CrawlRecord | None:
        query = """SELECT started_at, finished_at, problem FROM crawls WHERE source = ?
                   ORDER BY id DESC LIMIT 1"""
        for started, finished, problem in self.database.execute(query, (source,)):
            times = datetime.fromisoformat(started), finished and datetime.fromisoformat(finished)
            return CrawlRecord(*times, problem)
        return None

    def last_complete_crawl(self, source: str) -> int:
        query = """SELECT coalesce(max(id), 0) FROM crawls
                   WHERE source = ? AND finished_at NOT NULL AND problem IS NULL"""
        return int(self.database.execute(query, (source,)).fetchone()[0])

    def segments(self) -> list[Segment]:
        query = "SELECT id, length, sha256, verified_mtime FROM segments ORDER BY id"
        return [Segment(self.folder, *row) for row in self.database.execute(query)]

    def next_crawl(self) -> int:
        """Number the next crawl. Recovered entries can be of crawls that the ledger never saw."""
        query = "SELECT max(id) FROM crawls UNION SELECT max(last_crawl) FROM entries"
        return max(int(latest or 0) for (latest,) in self.database.execute(query)) + 1

    def delete(self, condition: str, values: Mapping[str, object]) -> int:
        """Mark the entries that meet an SQL condition as deleted, and give their number."""
        statement = f"""
            UPDATE entries SET deleted = 1, first_crawl = NULL, segment = NULL, position = NULL,
                digest = NULL, etag = NULL, last_modified = NULL, failures = 0
            WHERE NOT deleted AND {condition}"""
        return self.database.execute(statement, values).rowcount

    def delete_entry(self, source: str, locator: str) -> None:
        self.delete(
            "source = :source AND locator = :locator", {"source": source, "locator": locator}
        )

    def remember_source(self, source: Source) -> None:
        settings = source.model_dump_json(by_alias=True, exclude_unset=True)
        self.database.execute("REPLACE INTO sources VALUES (?, ?)", (source.name, settings))

    def source_as_crawled(self, name: str) -> Source:
        """Give a source with the settings of its last crawl, or with no kind if none are known."""
        query = "SELECT settings FROM sources WHERE source = ?"
        for (settings,) in self.database.execute(query, (name,)):
            with suppress(ValueError, KpcorpusError):
                return cast("Source", of_its_kind(json.loads(settings)))
        return Source(name=name, kind="")

    @cached_property
    def withdrawals(self) -> Withdrawals:
        return Withdrawals.read(self.folder)

    def copy(self) -> "Ledger":
        """Copy the ledger to a temporary file, which goes when its database is closed."""
        database = sqlite3.connect("", check_same_thread=False)
        self.database.backup(database)
        return Ledger(self.folder, database)


def has_ledger(folder: Path) -> bool:
    path = folder / LEDGER_FILE
    return path.exists() and path.stat().st_size > 0  # a kill can leave it empty


@contextmanager
def open_ledger(
    folder: Path, *, create: bool = False, writing: bool = False, even_if_lost: bool = False
) -> Iterator[Ledger]:
    """Open the ledger in `folder`. Changes that the caller has not committed are discarded.

    An older format is upgraded for `create` or `writing`, which need the corpus's lock. Anyone
    else gets an upgraded copy. `even_if_lost` creates one beside segments, for `recover` to fill.
    """
    path = folder / LEDGER_FILE
    if create:
        folder.mkdir(exist_ok=True)
    elif not path.exists():
        raise _no_ledger(folder)
    try:
        with ExitStack() as stack:
            ledger = Ledger(folder, sqlite3.connect(path, timeout=60, check_same_thread=False))
            stack.callback(ledger.database.close)
            version = _version(ledger)
            refuse_newer_format(path, version, FORMAT_VERSION)
            is_lost = any(folder.glob("*.warc.gz")) if version == 0 else False
            if version == 0 and (not create or (is_lost and not even_if_lost)):
                raise _no_ledger(folder)
            if version < FORMAT_VERSION and not (create or writing):
                ledger = ledger.copy()
                stack.callback(ledger.database.close)
            if (version := _version(ledger)) < FORMAT_VERSION:  # a crawl may have upgraded it since
                _log.info("%s is brought from format %d to %d", path, version, FORMAT_VERSION)
                upgrade_ledger(ledger.database, version)
            yield ledger
    except sqlite3.DatabaseError as error:
        raise KpcorpusError(f"The ledger {path} cannot be used: {error}.") from error


def _version(ledger: Ledger) -> int:
    return int(ledger.database.execute("PRAGMA user_version").fetchone()[0])


def _no_ledger(folder: Path) -> KpcorpusError:
    if any(folder.glob("*.warc.gz")):
        return KpcorpusError(
            f"{folder} holds segments but no ledger. Restore {LEDGER_FILE} from a backup, "
            f"however old, or make one from them with: kpcorpus crawl --full {folder.parent}"
        )
    return KpcorpusError(f"Nothing has been crawled yet. Run: kpcorpus crawl {folder.parent}")
