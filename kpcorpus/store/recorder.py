"""What one crawl of one source writes down: captures, failures, deletions and bookmarks."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from kpcorpus.credentials import redacted
from kpcorpus.exports.batches import FROM_RELEASE
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Reason
from kpcorpus.sessions import differ_only_in_tokens
from kpcorpus.store.appender import Appender
from kpcorpus.store.contents import capture_digest, without_withdrawn
from kpcorpus.store.ledger import CAPTURED, GIVEN_UP, MAX_FAILURES, TO_RETRY, Entry
from kpcorpus.store.segments import DamagedSegmentError, Segment, Stamp

_log = get_logger(__name__)

_UNDER_PREFIX = "locator BETWEEN :prefix AND :prefix || char(0x10FFFF)"

Outcome = Literal["new", "changed", "unchanged", "deleted", "failed", "refused"]


@dataclass
class Recorder:
    """Writes down one crawl of one source, in order, so that no bookmark precedes a capture."""

    appender: Appender
    source: str
    crawl: int
    outcomes: Counter[Outcome] = field(default_factory=Counter)

    def start(self) -> None:
        self._write(
            "INSERT INTO crawls (id, source, started_at) VALUES (:crawl, :source, :now)", now=_now()
        )
        self.still_listed_under(f"{FROM_RELEASE}/")

    def finish(self, problem: str | None) -> None:
        """End the crawl, with the reason if something is missing that another may get."""
        self._write(
            """UPDATE crawls SET finished_at = :now, problem = :problem
               WHERE id = :crawl AND source = :source""",
            now=_now(),
            problem=problem and redacted(problem),
        )

    def entry(self, locator: str) -> Entry | None:
        return self.appender.ledger.entry(self.source, locator)

    def is_withdrawn(self, locator: str) -> bool:
        """Whether a locator is withdrawn, and so is neither asked for nor kept."""
        return self.appender.ledger.withdrawals.covers(self.source, locator)

    def select(self, condition: str, limit: int = sys.maxsize) -> list[Entry]:
        return self.appender.ledger.select(self.source, condition, limit)

    def count(self, condition: str) -> int:
        return self.appender.ledger.count(self.source, condition)

    def count_captured(self) -> int:
        return self.count(CAPTURED)

    def unlisted(self, since_crawl: int) -> Iterator[Entry]:
        """Yield the entries neither listed nor given up since a crawl, which may write to them."""
        query = f"""SELECT locator FROM entries WHERE source = ?1 AND locator > ?2 AND NOT deleted
                    AND last_crawl < ?3 AND NOT ({GIVEN_UP} AND checked_crawl >= ?3)
                    ORDER BY locator LIMIT 1000"""
        database, last = self.appender.ledger.database, ""
        while batch := database.execute(query, (self.source, last, since_crawl)).fetchall():
            yield from filter(None, (self.entry(locator) for (locator,) in batch))
            [last] = batch[-1]

    def draw(self, condition: str, limit: int, **values: object) -> list[Entry]:
        """Pick a few entries at random, so that one which misleads cannot do so in every crawl."""
        query = f"""SELECT locator FROM entries WHERE source = :source AND NOT deleted
                    AND {condition} ORDER BY random() LIMIT {limit}"""
        rows = self.appender.ledger.database.execute(query, values | {"source": self.source})
        return list(filter(None, (self.entry(locator) for (locator,) in rows.fetchall())))

    def capture_of(self, entry: Entry | None) -> Capture | None:
        """Read an entry's current capture. None if it has none that can be read."""
        if entry is None or entry.segment is None or entry.position is None:
            return None
        if entry.since_crawl == self.crawl:  # it may not have reached the file yet
            self.appender.commit()
        with suppress(DamagedSegmentError, FileNotFoundError):
            return Segment(self.appender.ledger.folder, entry.segment).glance_at(entry.position)
        return None

    def still_missing(self) -> tuple[int, Entry | None]:
        """Count the locators that the next crawl will ask for again, and give the first."""
        first = self.select(TO_RETRY, limit=1)
        return (self.count(TO_RETRY), first[0]) if first else (0, None)

    def has_unlisted_under(self, prefix: str) -> bool:
        """Whether a captured locator with this prefix has not been listed in this crawl."""
        query = f"""SELECT 1 FROM entries WHERE source = :source AND {_UNDER_PREFIX}
                    AND {CAPTURED} AND last_crawl < :crawl LIMIT 1"""
        values = {"source": self.source, "prefix": prefix, "crawl": self.crawl}
        return self.appender.ledger.database.execute(query, values).fetchone() is not None

    def would_replace(self, capture: Capture) -> bool:
        """Whether an earlier crawl stored other content under the capture's locator."""
        known = self.entry(capture.locator)
        if known is None or not known.captured:
            return False
        return known.first_crawl != self.crawl and known.digest != capture_digest(capture)

    def keep(self, capture: Capture, key: str | None = None, version: str | None = None) -> None:
        """Make this the current capture of its locator, unless the content is unchanged."""
        digest, known = capture_digest(capture), self.entry(capture.locator)
        if known and known.digest and known.digest != digest and self._only_tokens_differ(capture):
            digest = known.digest
        self._keep(capture, [(capture.locator, digest, known)], key, version)

    def keep_records(
        self,
        capture: Capture,
        digests: Mapping[str, str],
        key: str | None = None,
        version: str | None = None,
        known: Mapping[str, Entry | None] | None = None,  # their entries, if the caller has them
    ) -> None:
        """Make this the current capture of each locator in it whose digest has changed."""
        entry_of = self.entry if known is None else known.get
        records = [(locator, digest, entry_of(locator)) for locator, digest in digests.items()]
        self._keep(capture, records, key, version)

    def _keep(
        self,
        capture: Capture,
        records: list[tuple[str, str, Entry | None]],
        key: str | None,
        version: str | None,
    ) -> None:
        stored, stamp = None, Stamp(self.crawl, key, version)
        withdrawals = self.appender.ledger.withdrawals
        kept = without_withdrawn(self.source, capture, withdrawals)
        etag, last_modified = capture.header("ETag"), capture.header("Last-Modified")
        for locator, digest, known in records:
            since_crawl = None
            if withdrawals and withdrawals.covers(self.source, locator, digest, capture.locator):
                self._leave_out(locator, key)
                continue
            if known and known.digest == digest:
                since_crawl = known.since_crawl if known.key == key else None
                segment, position = known.segment, known.position
                self.outcomes["unchanged"] += known.checked_crawl < self.crawl  # lists may repeat
            elif kept:
                if known and not known.captured:  # it may have been lost with a damaged segment
                    since_crawl = known.since_crawl
                stored = stored or self.appender.append(self.source, kept, len(records), stamp)
                segment, position = stored
                self.outcomes["changed" if known and known.captured else "new"] += 1
            else:
                self._leave_out(locator, key)
                continue
            self._write(
                """REPLACE INTO entries (source, locator, key, first_crawl, since_crawl, last_crawl,
                       checked_crawl, segment, position, digest, etag, last_modified, version)
                   VALUES (:source, :locator, :key, :first_crawl, :since_crawl, :crawl,
                       :crawl, :segment, :position, :digest, :etag, :last_modified, :version)""",
                locator=locator,
                key=key,
                first_crawl=(known and known.first_crawl) or self.crawl,
                since_crawl=since_crawl or self.crawl,
                segment=segment,
                position=position,
                digest=digest,
                etag=etag,
                last_modified=last_modified,
                version=version,
            )

    def confirm(self, locator: str, key: str | None = None, version: str | None = None) -> None:
        """Note that the source says that a locator's current capture is up to date."""
        self.outcomes["unchanged"] += 1
        self._write(
            """UPDATE entries SET last_crawl = :crawl, checked_crawl = :crawl, key = :key,
                   version = :version, failures = 0, reason = NULL, error = NULL
               WHERE source = :source AND locator = :locator""",
            locator=locator,
            key=key,
            version=version,
        )

    def still_listed(self, locator: str, key: str | None = None) -> None:
        """Note that the source still lists a locator, which was not fetched again."""
        self._write(
            """UPDATE entries SET last_crawl = :crawl, key = :key
               WHERE source = :source AND locator = :locator""",
            locator=locator,
            key=key,
        )

    def still_listed_under(self, prefix: str) -> None:
        """Count the locators with a prefix as listed, since the source could not show them."""
        self._write(
            f"UPDATE entries SET last_crawl = :crawl WHERE source = :source AND {_UNDER_PREFIX}",
            prefix=prefix,
        )

    def still_listed_from(self, origin: str) -> None:
        """Count as listed the URLs that came from a WARC file or folder, or from an unknown one."""
        self._write(
            """UPDATE entries SET last_crawl = :crawl WHERE source = :source
               AND (instr(version || '/', :origin || '/') = 1
                    OR version IS NULL AND locator GLOB 'http*://*')""",
            origin=origin,
        )

    def fail(self, locator: str, error: str, key: str | None = None) -> None:
        """Note a failure that another crawl may not meet. An earlier capture stays current."""
        known = self.entry(locator)
        self.postpone(locator, error, key)
        if known and known.failures:
            self.blame(locator, known.failures + (known.checked_crawl < self.crawl))

    def postpone(
        self, locator: str, error: str, key: str | None = None, *, listed: bool = True
    ) -> None:
        """Note a failure that may be an outage's. Until `blame`, it leads to no giving up."""
        _log.warning("%s: %s failed: %s", self.source, locator, error)
        self.outcomes["failed"] += 1
        self._note_failure(locator, key, Reason.UNAVAILABLE, error, at_least=1, listed=listed)

    def blame(self, locator: str, failures: int) -> None:
        """Count a postponed failure against its locator, now that the source is seen to work."""
        if failures >= MAX_FAILURES:
            _log.info("%s: %s is given up until the next sweep", self.source, locator)
        self._write(
            """UPDATE entries SET failures = :failures, checked_crawl = :crawl
               WHERE source = :source AND locator = :locator AND failures""",
            locator=locator,
            failures=failures,
        )

    def retry(self, condition: str, **values: object) -> int:
        """Make entries due as if they had failed once, and give their number."""
        statement = f"""UPDATE entries SET failures = 1
                        WHERE source = :source AND NOT deleted AND {condition}"""
        return self._write(statement, **values)

    def refuse(self, locator: str, reason: Reason, error: str, key: str | None = None) -> None:
        """Note a final answer that is no capture, such as a ban in robots.txt."""
        _log.info("%s: %s is skipped: %s", self.source, locator, error)
        self.outcomes["refused"] += 1
        self._note_failure(locator, key, reason, error, at_least=MAX_FAILURES)

    def delete(self, locator: str) -> None:
        self._delete("locator = :locator", locator=locator)

    def delete_unlisted_under(self, prefix: str) -> None:
        """Delete the locators with a prefix, except those which this crawl has listed."""
        self._delete(f"last_crawl < :crawl AND {_UNDER_PREFIX}", prefix=prefix)

    def delete_where(self, condition: str) -> None:
        self._delete(f"({condition})")

    def bookmark(self, name: str) -> Any:
        query = "SELECT value FROM bookmarks WHERE source = ? AND name = ?"
        row = self.appender.ledger.database.execute(query, (self.source, name)).fetchone()
        return json.loads(row[0]) if row else None

    def set_bookmark(self, name: str, value: object) -> None:
        query = "REPLACE INTO bookmarks VALUES (:source, :name, :value)"
        self._write(query, name=name, value=json.dumps(value))

    def _only_tokens_differ(self, page: Capture) -> bool:
        old = self.capture_of(self.entry(page.locator)) if page.url else None
        if old is None or old.status != page.status:
            return False
        return differ_only_in_tokens(old.body, page.body)

    def _leave_out(self, locator: str, key: str | None) -> None:
        if not self.is_withdrawn(locator):
            self.refuse(locator, Reason.EXCLUDED, "it is a copy of a withdrawn document", key)

    def _note_failure(
        self,
        locator: str,
        key: str | None,
        reason: Reason,
        error: str,
        at_least: int,
        listed: bool = True,
    ) -> None:
        """Write a failure. A locator that was given up, and is due, stays due until blamed."""
        self._write(
            """INSERT INTO entries (source, locator, key, last_crawl, failures, checked_crawl,
                   reason, error)
               VALUES (:source, :locator, :key, :crawl, :at_least, :crawl, :reason, :error)
               ON CONFLICT DO UPDATE SET key = :key, deleted = 0,
                   last_crawl = iif(:listed, :crawl, last_crawl),
                   failures = max(:at_least, failures), reason = :reason, error = :error,
                   checked_crawl = iif(:at_least < :max AND failures >= :max, checked_crawl, :crawl)
            """,
            max=MAX_FAILURES,
            locator=locator,
            key=key,
            reason=reason,
            error=redacted(error),
            at_least=at_least,
            listed=listed,
        )

    def _delete(self, condition: str, **values: object) -> None:
        values |= {"source": self.source, "crawl": self.crawl}
        self.outcomes["deleted"] += self.appender.ledger.delete(
            f"source = :source AND {condition}", values
        )
        self.appender.commit_if_due()

    def _write(self, statement: str, **values: object) -> int:
        values |= {"source": self.source, "crawl": self.crawl}
        changed = self.appender.ledger.database.execute(statement, values).rowcount
        self.appender.commit_if_due()
        return changed


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
