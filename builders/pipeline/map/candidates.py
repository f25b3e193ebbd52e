"""From a capture to candidates: parsed and cleaned records, which the reduce may still drop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from traceback import format_exception
from typing import Any

import msgspec

from kpcorpus.builders.cleaning import clean
from kpcorpus.builders.cleaning.documents import KEYWORD_LIST_RULE, Cleaned, Row
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.parsers import parse
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.dataset.schema import RECORD_COLUMNS
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Capture, Drop, Reason, Record
from kpcorpus.text.presence import Absence, SearchedText


@dataclass(frozen=True, slots=True)
class Outcome:
    """One record of a capture, as far as it got."""

    locator: str
    record: Record | None = None
    cleaned: Cleaned | None = None
    drop: Drop | None = None
    traceback: str | None = None  # of an `internal_error`

    @property
    def as_far_as_known(self) -> Record:
        """The record, or what its drop tells of it."""
        if self.record or not self.drop:
            return self.record or Record()
        return Record(identifier=self.drop.identifier, revision=self.drop.revision)

    def subjects_seen(self) -> list[str]:
        """Each subject as given, and every form that it took in cleaning."""
        if not self.cleaned:
            return []
        edits = (change for change in self.cleaned.changes if change.field == "keyphrase")
        return [*self.cleaned.keyphrases, *(change.before for change in edits)]

    def failed(self, step: str, error: Exception) -> "Outcome":
        """An error costs this record alone, unless it says something about the machine."""
        is_system_error = isinstance(error, OSError) and error.errno is not None
        if is_system_error or isinstance(error, KpcorpusError | ImportError | MemoryError):
            raise error
        # The error's own message may hold a local path, so only the log gets it.
        drop = Drop(Reason.INTERNAL_ERROR, f"{type(error).__name__} in {step}")
        traceback = "".join(format_exception(error)).encode(errors="backslashreplace").decode()
        return replace(self, drop=drop, traceback=traceback)


class CandidateRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    language: str
    title: str
    abstract: str
    words: int
    variants: list[tuple[str, ...]]  # for each keyphrase, its surface forms, itself first
    absences: dict[str, list[Absence]]  # for each keyphrase, by the language of the row searched
    title_language: str | None = None


class Candidate(msgspec.Struct, array_like=True, frozen=True, gc=False):
    rows: list[CandidateRow]
    subjects: tuple[str, ...]  # every cleaned keyphrase, in a row or not
    removed_keyphrases: dict[str, int]  # by rule
    removed_abstracts: dict[str, int]
    keyword_lists: int
    metadata: dict[str, Any]  # the record's fields that are columns
    captured_at: datetime


def parse_capture(capture: Capture, recipe: Recipe, source: Source) -> Iterator[Outcome]:
    for locator, found in parse(capture, recipe.genre, source, frozen=recipe.follows_paper):
        if isinstance(found, Exception):
            yield Outcome(locator).failed("parsing", found)
        else:
            yield (
                Outcome(locator, drop=found) if isinstance(found, Drop) else Outcome(locator, found)
            )


def clean_record(parsed: Outcome, recipe: Recipe, source: Source, habits: Habits) -> Outcome:
    if (record := parsed.record) is None:
        return parsed
    [cleaned] = clean([record], recipe, source.separator, habits)
    if isinstance(cleaned, Exception):
        return parsed.failed("cleaning", cleaned)
    record = replace(record, rights=cleaned.rights, license=cleaned.license)
    return Outcome(parsed.locator, record, cleaned, cleaned.drop or _unusable(record, cleaned))


def _unusable(record: Record, cleaned: Cleaned) -> Drop | None:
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


def make_candidate(
    record: Record, cleaned: Cleaned, words: list[list[str]], captured_at: datetime
) -> Candidate:
    """`words` holds the tokens of each row's abstract."""
    metadata = {name: getattr(record, name) for name in RECORD_COLUMNS}
    return Candidate(
        candidate_rows(cleaned.rows, words),
        subjects=cleaned.keyphrases + cleaned.headings,
        removed_keyphrases=cleaned.removals("keyphrase"),
        removed_abstracts=cleaned.removals("abstract"),
        keyword_lists=sum(change.rule == KEYWORD_LIST_RULE for change in cleaned.changes),
        metadata=metadata | {"categories": cleaned.categories},
        captured_at=captured_at,
    )


def candidate_rows(rows: Sequence[Row], words: list[list[str]]) -> list[CandidateRow]:
    """All the rows of one document, with where each keyphrase is absent."""
    texts = {
        row.language: SearchedText(row.language, row.title, row.abstract, own)
        for row, own in zip(rows, words, strict=True)
    }
    return [_candidate_row(row, texts) for row in rows]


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
    return CandidateRow(
        row.language, row.title, row.abstract, words, variants, absences, row.title_language
    )
