"""Upkeep of the raw store: repair after a crash or damage, compaction, and erasure."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.records import Capture, Reason
from kpcorpus.store.appender import Appender
from kpcorpus.store.contents import without_withdrawn
from kpcorpus.store.ledger import EDITS_BOOKMARK, Ledger
from kpcorpus.store.recovery import recover
from kpcorpus.store.segments import DamagedSegmentError, Segment, StoredCapture, is_full

_log = get_logger(__name__)


@dataclass(frozen=True)
class _SegmentUse:
    segment: Segment
    superseded: int  # captures that are no longer current
    is_small: bool


def repair(ledger: Ledger, *, read_all: bool = False) -> list[Path]:
    """Make ledger and segments agree, and list the damaged segments, whose captures are lost.

    Only segments whose size or time has changed are verified, unless `read_all`.
    """
    recover(ledger)
    damaged = []
    for segment in ledger.segments():
        if segment.length == 0:
            segment.path.unlink(missing_ok=True)
            ledger.database.execute("DELETE FROM segments WHERE id = ?", (segment.id,))
        elif segment.looks_untouched() and not read_all:
            continue
        elif segment.is_intact():
            if segment.path.stat().st_size > segment.length:
                _log.info("%s: cutting off a torn write", segment.path)
                os.truncate(segment.path, segment.length)
            _set_verified_mtime(ledger, segment, segment.path.stat().st_mtime_ns)
        else:
            _log.warning("%s is damaged or missing, and is set aside", segment.path)
            _set_aside(ledger, segment)
            damaged.append(segment.path)
    _delete_withdrawn(ledger)
    ledger.database.commit()
    return damaged


def repair_undamaged(ledger: Ledger) -> None:
    """Repair for a command that cannot fetch again: a damaged segment stops it, and stays."""
    recover(ledger)
    for segment in ledger.segments():
        if segment.length and not segment.looks_untouched():
            segment.require_intact()
    repair(ledger)


def _delete_withdrawn(ledger: Ledger) -> None:
    """Delete the entries of withdrawn records. Their captures stay for `erase_withdrawn`."""
    for line in ledger.withdrawals.lines:
        known = ledger.entry(line.source, line.locator)
        if known and ledger.withdrawals.covers(known.source, known.locator, known.digest):
            ledger.delete_entry(known.source, known.locator)


def distrust(ledger: Ledger, segment: Segment) -> None:
    """Make the next `repair` read this segment, even if it looks untouched."""
    _set_verified_mtime(ledger, segment, None)
    ledger.database.commit()


def _set_verified_mtime(ledger: Ledger, segment: Segment, mtime: int | None) -> None:
    query = "UPDATE segments SET verified_mtime = ? WHERE id = ?"
    ledger.database.execute(query, (mtime, segment.id))


def _set_aside(ledger: Ledger, segment: Segment) -> None:
    if segment.path.exists():
        segment.path.replace(segment.path.with_name(f"{segment.path.name}.damaged"))
    # Without its bookmarks, a source is listed again from the start.
    ledger.database.execute(
        """DELETE FROM bookmarks
           WHERE name != ? AND source IN (SELECT source FROM entries WHERE segment = ?)""",
        (EDITS_BOOKMARK, segment.id),
    )
    ledger.database.execute(
        """UPDATE entries SET segment = NULL, position = NULL, digest = NULL, etag = NULL,
               last_modified = NULL, failures = 0, reason = ?, error = ?
           WHERE segment = ?""",
        (Reason.UNAVAILABLE, f"its segment {segment.path.name} was damaged", segment.id),
    )
    ledger.database.execute("DELETE FROM segments WHERE id = ?", (segment.id,))


def compact_segments(ledger: Ledger, progress: Progress) -> int:
    """Rewrite segments without their old captures, and count those. Call it locked and repaired."""
    _index_positions(ledger)
    segments, uses = ledger.segments(), []
    for segment in segments:
        uses.append(_use_of(ledger, segment))
        progress.update("Checking segments", len(uses), len(segments))
    chosen = [use for use in uses if use.superseded or use.is_small]
    _log.info("%d of %d segments are small or hold old captures", len(chosen), len(segments))
    if len(chosen) > 1 or any(use.superseded for use in chosen):
        _rewrite(ledger, [use.segment for use in chosen], progress, only_current=True)
    return sum(use.superseded for use in chosen)


def erase_withdrawn(ledger: Ledger, progress: Progress) -> int:
    """Rewrite the segments that hold something withdrawn, and count them. Call it locked.

    It reads them all: a reply that was stored for one record holds copies of unchanged others.
    """
    _index_positions(ledger)
    segments, chosen = ledger.segments(), []
    for done, segment in enumerate(segments, start=1):
        if any(_erased(ledger, stored) is not stored.capture for stored in segment.captures()):
            chosen.append(segment)
        progress.update("Searching segments", done, len(segments))
    if chosen:
        _rewrite(ledger, chosen, progress, only_current=False)
    return len(chosen)


def _erased(ledger: Ledger, stored: StoredCapture) -> Capture | None:
    return without_withdrawn(stored.source, stored.capture, ledger.withdrawals)


def _index_positions(ledger: Ledger) -> None:
    ledger.database.executescript(
        """DROP TABLE IF EXISTS temp.positions;
           CREATE TEMP TABLE positions AS
               SELECT segment, position, source, locator FROM entries WHERE segment IS NOT NULL;
           CREATE INDEX temp.positions_by_segment ON positions (segment);"""
    )


def _rewrite(
    ledger: Ledger, segments: list[Segment], progress: Progress, *, only_current: bool
) -> None:
    with Appender(ledger) as appender:
        for done, segment in enumerate(segments, start=1):
            _move_captures(segment, appender, only_current=only_current)
            progress.update("Rewriting segments", done, len(segments))
    repair(ledger)  # which removes the retired segments' rows
    ledger.database.execute("VACUUM")


def _use_of(ledger: Ledger, segment: Segment) -> _SegmentUse:
    locators = _locators_by_position(ledger, segment)
    try:
        sizes = [len(stored.capture.body) for stored in segment.captures()]
    except DamagedSegmentError:
        distrust(ledger, segment)
        raise
    records = sum(map(len, locators.values()))
    return _SegmentUse(segment, len(sizes) - len(locators), not is_full(sum(sizes), records))


def _move_captures(segment: Segment, appender: Appender, *, only_current: bool) -> None:
    ledger, database = appender.ledger, appender.ledger.database
    locators = _locators_by_position(ledger, segment)
    for stored in segment.captures():
        current = locators.get(stored.position, [])
        if (current or not only_current) and (capture := _erased(ledger, stored)):
            moved_to = appender.append(stored.source, capture, len(current), stored.stamp)
            database.executemany(
                "UPDATE entries SET segment = ?, position = ? WHERE source = ? AND locator = ?",
                [(*moved_to, stored.source, locator) for locator in current],
            )
        else:
            for locator in current:
                ledger.delete_entry(stored.source, locator)
    # One commit secures the copies and retires the original, which `repair` deletes after a kill.
    database.execute("UPDATE segments SET length = 0 WHERE id = ?", (segment.id,))
    appender.commit()
    segment.path.unlink()


def _locators_by_position(ledger: Ledger, segment: Segment) -> dict[int, list[str]]:
    locators = defaultdict(list)
    query = "SELECT position, locator FROM positions WHERE segment = ?"
    for position, locator in ledger.database.execute(query, (segment.id,)):
        locators[position].append(locator)
    return locators
