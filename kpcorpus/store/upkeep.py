"""Upkeep of the raw store: repair after a crash or damage, and compaction."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.records import Reason
from kpcorpus.store.ledger import Ledger
from kpcorpus.store.recorder import Appender
from kpcorpus.store.segments import DamagedSegmentError, Segment, is_full

log = get_logger(__name__)


@dataclass(frozen=True)
class _SegmentUse:
    segment: Segment
    superseded: int  # captures that are no longer current
    is_small: bool


def repair(ledger: Ledger, *, read_all: bool = False) -> list[Path]:
    """Cut off torn writes, and forget the captures of damaged segments, which are returned."""
    damaged = []
    for segment in ledger.segments():
        if segment.length == 0:
            segment.path.unlink(missing_ok=True)
            ledger.database.execute("DELETE FROM segments WHERE id = ?", (segment.id,))
        elif segment.looks_untouched() and not read_all:
            continue
        elif segment.is_intact():
            if segment.path.stat().st_size > segment.length:
                log.info("%s: cutting off a torn write", segment.path)
                os.truncate(segment.path, segment.length)
            _set_verified_mtime(ledger, segment, segment.path.stat().st_mtime_ns)
        else:
            log.warning("%s is damaged or missing, and is set aside", segment.path)
            _set_aside(ledger, segment)
            damaged.append(segment.path)
    ledger.database.commit()
    return damaged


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
        "DELETE FROM bookmarks WHERE source IN (SELECT source FROM entries WHERE segment = ?)",
        (segment.id,),
    )
    ledger.database.execute(
        """UPDATE entries SET segment = NULL, position = NULL, digest = NULL, etag = NULL,
               last_modified = NULL, failures = 0, reason = ?, error = ?
           WHERE segment = ?""",
        (Reason.UNAVAILABLE, f"its segment {segment.path.name} was damaged", segment.id),
    )
    ledger.database.execute("DELETE FROM segments WHERE id = ?", (segment.id,))


def compact_segments(ledger: Ledger, progress: Progress) -> int:
    """Give the number of captures dropped. Call it under the corpus's lock, after `repair`."""
    ledger.database.executescript(
        """CREATE TEMP TABLE positions AS
               SELECT segment, position, source, locator FROM entries WHERE segment IS NOT NULL;
           CREATE INDEX temp.positions_by_segment ON positions (segment);"""
    )
    segments, uses = ledger.segments(), []
    for segment in segments:
        uses.append(_use_of(ledger, segment))
        progress.update("Checking segments", len(uses), len(segments))
    chosen = [use for use in uses if use.superseded or use.is_small]
    log.info("%d of %d segments are small or hold old captures", len(chosen), len(segments))
    if len(chosen) > 1 or any(use.superseded for use in chosen):
        with Appender(ledger) as appender:
            for done, use in enumerate(chosen, start=1):
                _move_current_captures(use.segment, appender)
                progress.update("Rewriting segments", done, len(chosen))
        repair(ledger)  # which removes the retired segments' rows
        ledger.database.execute("VACUUM")
    return sum(use.superseded for use in chosen)


def _use_of(ledger: Ledger, segment: Segment) -> _SegmentUse:
    locators = _locators_by_position(ledger, segment)
    try:
        sizes = [len(stored.capture.body) for stored in segment.captures()]
    except DamagedSegmentError:
        distrust(ledger, segment)
        raise
    records = sum(map(len, locators.values()))
    return _SegmentUse(segment, len(sizes) - len(locators), not is_full(sum(sizes), records))


def _move_current_captures(segment: Segment, appender: Appender) -> None:
    database = appender.ledger.database
    locators = _locators_by_position(appender.ledger, segment)
    for stored in segment.captures():
        if current := locators.get(stored.position):
            moved_to = appender.append(stored.source, stored.capture, len(current))
            database.executemany(
                "UPDATE entries SET segment = ?, position = ? WHERE source = ? AND locator = ?",
                [(*moved_to, stored.source, locator) for locator in current],
            )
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
