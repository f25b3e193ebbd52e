"""A candidate is a cleaned record that the reduce step may still drop."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import msgspec

from kpcorpus.builders.cleaning import CLEANERS
from kpcorpus.builders.documents import KEYWORD_LIST_RULE, Cleaned
from kpcorpus.builders.parsers import parse
from kpcorpus.builders.pipeline.mapping.presence import Presence, RowText, presence_by_language
from kpcorpus.errors import KpcorpusError
from kpcorpus.recipes import Recipe
from kpcorpus.records import Capture, Drop, Reason, Record

FAULT_PREFIX = "internal fault: "
# These say something about the machine, not about a record, so they stop the build.
_NOT_THE_RECORDS_FAULT = (KpcorpusError, ImportError, MemoryError, OSError)


class CandidateKeyphrase(msgspec.Struct, array_like=True, frozen=True, gc=False):
    text: str
    variants: tuple[str, ...]
    presence: dict[str, Presence]  # by the language of the row searched


class CandidateRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    language: str
    title: str
    abstract: str
    words: int
    keyphrases: list[CandidateKeyphrase]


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


@dataclass(frozen=True, slots=True)
class Reading:
    """One record of a capture, as far as it got."""

    locator: str
    record: Record | None = None
    cleaned: Cleaned | None = None
    drop: Drop | None = None


def read_records(capture: Capture, recipe: Recipe, separator: str | None) -> Iterator[Reading]:
    """Parse and clean. A fault of ours drops the record, so that it cannot stall a schedule."""
    try:
        parsed = list(parse(capture, recipe.genre))
    except _NOT_THE_RECORDS_FAULT:
        raise
    except Exception as error:
        parsed = [(capture.locator, _fault(error))]
    for locator, record in parsed:
        if isinstance(record, Drop):
            yield Reading(locator, drop=record)
            continue
        try:
            cleaned = CLEANERS[recipe.name](record, separator)
        except _NOT_THE_RECORDS_FAULT:
            raise
        except Exception as error:
            yield Reading(locator, record, drop=_fault(error))
        else:
            yield Reading(locator, record, cleaned, cleaned.drop or _why_unusable(record, cleaned))


def make_candidate(
    record: Record, cleaned: Cleaned, words: list[list[str]], captured_at: datetime
) -> Candidate:
    """`words` holds the tokens of each row's abstract."""
    texts = {row.language: RowText(row, own) for row, own in zip(cleaned.rows, words, strict=True)}
    rows = [
        CandidateRow(
            row.language,
            row.title,
            row.abstract,
            len(row.abstract.split()),
            [
                CandidateKeyphrase(
                    keyphrase.text,
                    keyphrase.variants,
                    presence_by_language(keyphrase, row.language, texts),
                )
                for keyphrase in row.keyphrases
            ],
        )
        for row in cleaned.rows
    ]
    return Candidate(
        rows,
        cleaned.keyphrases + cleaned.headings,
        removed_keyphrases=_removals(cleaned, "keyphrase"),
        removed_abstracts=_removals(cleaned, "abstract"),
        keyword_lists=sum(change.rule == KEYWORD_LIST_RULE for change in cleaned.changes),
        date=record.date,
        authors=record.authors,
        categories=record.categories,
        headline=record.headline,
        rights=record.rights,
        captured_at=captured_at,
    )


def _why_unusable(record: Record, cleaned: Cleaned) -> Drop | None:
    if record.partial:
        return Drop(Reason.PARTIAL_TEXT, record.partial)
    if not cleaned.rows:
        rules = ", ".join(_removals(cleaned, "abstract"))
        return Drop(
            Reason.NO_TEXT, f"no text is left ({rules})" if rules else "no abstract or body"
        )
    if not cleaned.keyphrases:
        rules = ", ".join(_removals(cleaned, "keyphrase"))
        return Drop(Reason.NO_KEYPHRASES, f"none is left ({rules})" if rules else "none is given")
    return None


def _removals(cleaned: Cleaned, field: str) -> dict[str, int]:
    return Counter(
        change.rule for change in cleaned.changes if change.field == field and not change.after
    )


def _fault(error: Exception) -> Drop:
    return Drop(Reason.UNREADABLE, f"{FAULT_PREFIX}{error!r:.200}")
