"""Rewriting the segments that hold superseded captures, and merging the small ones."""

from collections import defaultdict
from dataclasses import dataclass

from kpcorpus.progress import Progress
from kpcorpus.store.appender import Appender
from kpcorpus.store.ledger import Ledger
from kpcorpus.store.repair import distrust, repair
from kpcorpus.store.segments import DamagedSegmentError, Segment, is_full


@dataclass(frozen=True)
class _Survey:
    segment: Segment
    superseded: int
    is_small: bool


def compact_segments(ledger: Ledger, progress: Progress) -> int:
    """Give the number of captures dropped. Call it under the corpus's lock, after `repair`."""
    ledger.database.executescript(
        """CREATE TEMP TABLE places AS
               SELECT segment, position, source, locator FROM entries WHERE segment IS NOT NULL;
           CREATE INDEX temp.places_by_segment ON places (segment);"""
    )
    segments, surveys = ledger.segments(), []
    for segment in segments:
        surveys.append(_survey(ledger, segment))
        progress.update("Checking segments", len(surveys), len(segments))
    chosen = [survey for survey in surveys if survey.superseded or survey.is_small]
    if len(chosen) > 1 or any(survey.superseded for survey in chosen):
        with Appender(ledger) as appender:
            for done, survey in enumerate(chosen, start=1):
                _move_current_captures(survey.segment, appender)
                progress.update("Rewriting segments", done, len(chosen))
        repair(ledger)  # which removes the retired segments' rows
        ledger.database.execute("VACUUM")
    return sum(survey.superseded for survey in chosen)


def _survey(ledger: Ledger, segment: Segment) -> _Survey:
    locators = _locators_by_position(ledger, segment)
    try:
        sizes = [len(stored.capture.body) for stored in segment.captures()]
    except DamagedSegmentError:
        distrust(ledger, segment)
        raise
    records = sum(map(len, locators.values()))
    return _Survey(segment, len(sizes) - len(locators), not is_full(sum(sizes), records))


def _move_current_captures(segment: Segment, appender: Appender) -> None:
    database = appender.ledger.database
    locators = _locators_by_position(appender.ledger, segment)
    for stored in segment.captures():
        if current := locators.get(stored.position):
            place = appender.append(stored.source, stored.capture, len(current))
            database.executemany(
                "UPDATE entries SET segment = ?, position = ? WHERE source = ? AND locator = ?",
                [(*place, stored.source, locator) for locator in current],
            )
    # One commit secures the copies and retires the original, which `repair` deletes after a kill.
    database.execute("UPDATE segments SET length = 0 WHERE id = ?", (segment.id,))
    appender.commit()
    segment.path.unlink()


def _locators_by_position(ledger: Ledger, segment: Segment) -> dict[int, list[str]]:
    locators = defaultdict(list)
    query = "SELECT position, locator FROM places WHERE segment = ?"
    for position, locator in ledger.database.execute(query, (segment.id,)):
        locators[position].append(locator)
    return locators
