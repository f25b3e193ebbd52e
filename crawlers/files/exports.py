"""Keeping an export's records one by one, as the members of its file."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from kpcorpus.config.sources import Columns
from kpcorpus.crawlers.context import CrawlContext, LimitReachedError
from kpcorpus.crawlers.files.streams import READ_ERRORS, Export
from kpcorpus.exports import batches
from kpcorpus.exports.citations import UNREADABLE, Citation, Citations
from kpcorpus.exports.identity import key_of
from kpcorpus.exports.xml_articles import parse_article
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Drop, Reason
from kpcorpus.store.ledger import CAPTURED, Entry
from kpcorpus.store.recorder import Recorder
from kpcorpus.tables import BadRow, TableError

_log = get_logger(__name__)

_BATCH_RECORDS, _BATCH_BYTES = 250, 2 * 2**20
_KEY_CHARACTERS = 200  # in a locator
_UNLISTED = f"""{CAPTURED} AND last_crawl < :crawl
                AND locator BETWEEN :prefix AND :prefix || char(0x10FFFF)"""
_CUT = "seems cut short, as the file had more. If it is whole, add a line end"


def keep_export(export: Export, columns: Columns, context: CrawlContext, stamp: str | None) -> None:
    """Record what an export holds, unless it was all read when it had this very `stamp`."""
    recorder, members = context.recorder, f"{export.locator}/"
    bookmark, failed = f"export {export.locator}", recorder.outcomes["failed"]
    is_known = stamp and stamp == recorder.bookmark(bookmark) and not context.full
    if is_known and recorder.has_unlisted_under(members):
        recorder.still_listed_under(members)
        return
    if stamp:
        recorder.set_bookmark(bookmark, None)
    for _ in ExportedFile(export, columns, context).keep_batches():
        context.advance(recorder.outcomes.total(), None)
    if stamp and recorder.outcomes["failed"] == failed and not recorder.has_unlisted_under(members):
        recorder.set_bookmark(bookmark, stamp)


@dataclass
class ExportedFile:
    export: Export
    columns: Columns
    context: CrawlContext
    records: int = 0
    arrivals: int = 0  # records that the file did not have before
    damage: str | None = None
    bad: dict[str, BadRow] = field(default_factory=dict)  # by locator
    digests: dict[str, str] = field(default_factory=dict)  # of the batch, by locator
    known: dict[str, Entry | None] = field(default_factory=dict)  # their entries in the ledger
    lines: list[bytes] = field(default_factory=list)  # of those in it that are new or changed
    size: int = 0
    repeats: Counter[tuple[str, str]] = field(default_factory=Counter)  # by key and digest

    @property
    def recorder(self) -> Recorder:
        return self.context.recorder

    def keep_batches(self) -> Iterator[None]:
        """Record the whole file, pausing after each batch."""
        try:
            for found in self._until_damage():
                self._add(found)
                if len(self.digests) >= _BATCH_RECORDS or self.size >= _BATCH_BYTES:
                    self._flush()
                    yield
        except LimitReachedError:
            self._flush()
            raise
        self._flush()
        self._settle(self.damage)

    def _until_damage(self) -> Citations:
        try:
            yield from self.export.citations
        except TableError as error:
            self.damage = f"it {error}"
        except (UnicodeError, *READ_ERRORS) as error:
            self.damage = f"damaged or cut short: {error}"

    def _add(self, found: Citation | BadRow) -> None:
        if isinstance(found, BadRow):
            self._add_bad(found)
            return
        digest = batches.digest_of(found)
        locator, known = self._place(key_of(found, self.columns)[:_KEY_CHARACTERS], digest)
        if not known or known.digest != digest:
            if known and known.captured and (broken := _broken_xml(found)):
                self._add_bad(broken)
                return
            if found.may_be_cut and self._is_cut(found):
                self.damage = f"{found.place} {_CUT}"
                return
            self.context.require_room(pending=len(self.lines))
            self.lines.append(batches.line_of(batches.Member(locator, digest, found)))
            self.size += len(self.lines[-1])
        self.digests[locator], self.known[locator] = digest, known
        self.records += 1
        self.arrivals += not _is_live(known)

    def _is_cut(self, last: Citation) -> bool:
        """True if the file has shrunk, or had a record of which `last` is only the beginning.

        This is asked of a last record with no line end. A cut exactly between records looks whole.
        """
        self._flush()
        room, members = self.arrivals + 1, f"{self.export.locator}/"
        missing = self.recorder.draw(_UNLISTED, room + 1, prefix=members, crawl=self.recorder.crawl)
        if len(missing) > room:
            return True
        one_per_batch = {(entry.segment, entry.position): entry for entry in missing}.values()
        captures = filter(None, map(self.recorder.capture_of, one_per_batch))
        locators = {entry.locator for entry in missing}
        return any(
            member.locator in locators and _goes_on(member.citation, last)
            for capture in captures
            for member in batches.members(capture.body)
        )

    def _flush(self) -> None:
        body = batches.batch_of(self.lines)
        batch = Capture(self.export.locator, body, self.export.modified, harvested=True)
        self.recorder.keep_records(batch, self.digests, known=self.known)
        self.digests, self.known, self.lines, self.size = {}, {}, [], 0

    def _settle(self, damage: str | None) -> None:
        """Record the file's faults. Missing records are kept unless it was read whole."""
        name, recorder = self.export.locator, self.recorder
        _log.info("%s: %d records, and %d that cannot be read", name, self.records, len(self.bad))
        newly_bad = (
            bad for locator, bad in self.bad.items() if not _is_live(recorder.entry(locator))
        )
        cause = damage or str(next(newly_bad, "")) or (not self.records and "it holds no records")
        if cause and keep_former_records(recorder, name, cause):
            return
        for locator, bad in self.bad.items():
            reason = Reason.TOO_LARGE if bad.too_large else Reason.UNREADABLE
            recorder.refuse(locator, reason, f"{name}, {bad}")
        if damage and self.records:
            recorder.fail(name, damage)
        elif damage:
            recorder.refuse(f"{name}/{UNREADABLE}file", Reason.UNREADABLE, f"{name}: {damage}")
        elif not self.records and not self.bad:
            recorder.refuse(name, Reason.NO_TEXT, "it holds no records")

    def _place(self, key: str, digest: str) -> tuple[str, Entry | None]:
        """Find a locator that is not yet taken in this crawl, since a file may hold a key twice."""
        first = locator = f"{self.export.locator}/{key}"
        while True:
            known = self.recorder.entry(locator)
            is_seen = known and known.last_crawl == self.recorder.crawl
            if locator not in self.digests and not is_seen:
                return locator, known
            self.repeats[key, digest] += 1
            locator = f"{first} ({digest[:8]}, {self.repeats[key, digest]})"

    def _add_bad(self, bad: BadRow) -> None:
        digest = hashlib.sha256(bad.text.encode(errors="replace")).hexdigest()[:16]
        self.repeats["", digest] += 1
        locator = f"{self.export.locator}/{UNREADABLE}{digest}-{self.repeats['', digest]}"
        self.bad[locator] = replace(bad, text="")


def keep_former_records(recorder: Recorder, file: str, cause: str) -> bool:
    """Keep the records that a badly read file once had and now lacks. True if there are any."""
    if not recorder.has_unlisted_under(f"{file}/"):
        return False
    recorder.still_listed_under(f"{file}/")
    recorder.fail(file, f"{cause}; its earlier records are kept")
    return True


def _broken_xml(citation: Citation) -> BadRow | None:
    article = parse_article(citation.xml) if citation.xml else None
    if not isinstance(article, Drop):
        return None
    return BadRow(citation.place, f"begins a record that is {article.detail}", citation.xml)


def _goes_on(former: Citation, last: Citation) -> bool:
    """True if `former` begins as `last` and has more. A quote left open may be part of a cell."""
    if last.syntax != "table":  # its fields are lists, and the last ones may be missing
        return former.fields != last.fields and all(
            "\0".join(former.fields.get(name, ())).startswith("\0".join(values))
            for name, values in last.fields.items()
        )
    whole, part = (
        "\0".join(str(citation.fields.get(name, "")) for name in last.fields)
        for citation in (former, last)
    )
    return whole != part and whole.replace('"', "").startswith(part.replace('"', ""))


def _is_live(entry: Entry | None) -> bool:
    return entry is not None and not entry.deleted
