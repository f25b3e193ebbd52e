"""From a capture to candidates: parsed and cleaned records, which the reduce may still drop."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from kpcorpus.builders.cleaning import CLEANERS
from kpcorpus.builders.cleaning.documents import KEYWORD_LIST_RULE, Cleaned, Row
from kpcorpus.builders.parsers import parse
from kpcorpus.config.recipes import Recipe
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Capture, Drop, Reason, Record
from kpcorpus.text.presence import Absence, SearchedText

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


class CandidateRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    language: str
    title: str
    abstract: str
    words: int
    variants: list[tuple[str, ...]]  # for each keyphrase, its surface forms, itself first
    absences: dict[str, list[Absence]]  # for each keyphrase, by the language of the row searched


class Candidate(msgspec.Struct, array_like=True, frozen=True, gc=False):
    rows: list[CandidateRow]
    subjects: tuple[str, ...]  # every cleaned keyphrase, in a row or not
    removed_keyphrases: dict[str, int]  # by rule
    removed_abstracts: dict[str, int]
    keyword_lists: int
    date: str | None
    authors: tuple[str, ...]
    categories: tuple[str, ...]
    headline: str | None
    rights: str | None
    captured_at: datetime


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


def make_candidate(
    record: Record, cleaned: Cleaned, words: list[list[str]], captured_at: datetime
) -> Candidate:
    """`words` holds the tokens of each row's abstract."""
    texts = {
        row.language: SearchedText(row.language, row.title, row.abstract, own)
        for row, own in zip(cleaned.rows, words, strict=True)
    }
    return Candidate(
        [_candidate_row(row, texts) for row in cleaned.rows],
        subjects=cleaned.keyphrases + cleaned.headings,
        removed_keyphrases=cleaned.removals("keyphrase"),
        removed_abstracts=cleaned.removals("abstract"),
        keyword_lists=sum(change.rule == KEYWORD_LIST_RULE for change in cleaned.changes),
        date=record.date,
        authors=record.authors,
        categories=record.categories,
        headline=record.headline,
        rights=record.rights,
        captured_at=captured_at,
    )


def _candidate_row(row: Row, texts: dict[str, SearchedText]) -> CandidateRow:
    variants = [(keyphrase.text, *keyphrase.variants) for keyphrase in row.keyphrases]
    own = list(map(texts[row.language].absence, variants))
    # The other rows matter only in a joined row, and there only to what its own row lacks.
    absences = {
        language: [
            lacks and text.absence(forms) for lacks, forms in zip(own, variants, strict=True)
        ]
        for language, text in texts.items()
        if language != row.language
    }
    absences[row.language] = own
    words = len(row.abstract.split())
    return CandidateRow(row.language, row.title, row.abstract, words, variants, absences)
