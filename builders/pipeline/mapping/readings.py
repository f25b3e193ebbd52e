"""Parsing and cleaning. A fault of ours drops one record, so that it cannot stall a schedule."""

from dataclasses import dataclass

from kpcorpus.builders.cleaning import CLEANERS
from kpcorpus.builders.documents import Cleaned
from kpcorpus.builders.parsers import parse
from kpcorpus.errors import KpcorpusError
from kpcorpus.recipes import Recipe
from kpcorpus.records import Capture, Drop, Reason, Record

FAULT_PREFIX = "internal fault: "
# These say something about the machine, not about a record, so they stop the build.
_NOT_THE_RECORDS_FAULT = (KpcorpusError, ImportError, MemoryError, OSError)


@dataclass(frozen=True, slots=True)
class Reading:
    """One record of a capture, as far as it got."""

    locator: str
    record: Record | None = None
    cleaned: Cleaned | None = None
    drop: Drop | None = None


def parse_capture(capture: Capture, recipe: Recipe) -> list[Reading]:
    try:
        return [
            Reading(locator, drop=found) if isinstance(found, Drop) else Reading(locator, found)
            for locator, found in parse(capture, recipe.genre)
        ]
    except Exception as error:
        return [Reading(capture.locator, drop=_fault(error))]


def clean_reading(reading: Reading, recipe: Recipe, separator: str | None) -> Reading:
    if (record := reading.record) is None:
        return reading
    try:
        cleaned = CLEANERS[recipe.name](record, separator)
    except Exception as error:
        return Reading(reading.locator, record, drop=_fault(error))
    return Reading(reading.locator, record, cleaned, cleaned.drop or _why_unusable(record, cleaned))


def _why_unusable(record: Record, cleaned: Cleaned) -> Drop | None:
    if record.partial:
        return Drop(Reason.PARTIAL_TEXT, record.partial)
    if not cleaned.rows:
        rules = ", ".join(cleaned.removals("abstract"))
        return Drop(
            Reason.NO_TEXT, f"no text is left ({rules})" if rules else "no abstract or body"
        )
    if not cleaned.keyphrases:
        rules = ", ".join(cleaned.removals("keyphrase"))
        return Drop(Reason.NO_KEYPHRASES, f"none is left ({rules})" if rules else "none is given")
    return None


def _fault(error: Exception) -> Drop:
    if isinstance(error, _NOT_THE_RECORDS_FAULT):
        raise error
    return Drop(Reason.UNREADABLE, f"{FAULT_PREFIX}{error!r:.200}")
