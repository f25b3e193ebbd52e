"""From a capture to candidates: parsed and cleaned records, which the reduce may still drop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import datetime
from traceback import format_exception
from typing import Any

import msgspec

from kpcorpus.builders.cleaning import CLEANERS
from kpcorpus.builders.cleaning.documents import KEYWORD_LIST_RULE, Cleaned, Row
from kpcorpus.builders.parsers import parse
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import BaseSource
from kpcorpus.dataset.schema import RECORD_COLUMNS
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Capture, Drop, Reason, Record
from kpcorpus.text.presence import Absence, SearchedText

_RECORD_ENCODER = msgspec.msgpack.Encoder(enc_hook=str.__str__)  # lxml gives subclasses of str
_RECORD_DECODER = msgspec.msgpack.Decoder(Record)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One record of a capture, as far as it got."""

    locator: str
    record: Record | None = None
    cleaned: Cleaned | None = None
    drop: Drop | None = None
    traceback: str | None = None  # of an `internal_error`

    def failed(self, step: str, error: Exception) -> "Outcome":
        """An error costs this record alone, unless it says something about the machine."""
        is_system_error = isinstance(error, OSError) and error.errno is not None
        if is_system_error or isinstance(error, KpcorpusError | ImportError | MemoryError):
            raise error
        # The error's own message may hold a local path, so only the log gets it.
        drop = Drop(Reason.INTERNAL_ERROR, f"{type(error).__name__} in {step}")
        return replace(self, drop=drop, traceback=_encodable("".join(format_exception(error))))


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
    metadata: dict[str, Any]  # the record's fields that are columns
    captured_at: datetime


def parse_capture(capture: Capture, recipe: Recipe, source: BaseSource) -> Iterator[Outcome]:
    try:
        for locator, found in parse(capture, recipe.genre, source):
            yield _parsed(Outcome(_encodable(locator)), found)
    except Exception as error:
        yield Outcome(capture.locator).failed("parsing", error)


def _parsed(outcome: Outcome, found: Record | Drop | Exception) -> Outcome:
    if isinstance(found, Exception):
        return outcome.failed("parsing", found)
    if isinstance(found, Drop):
        return Outcome(outcome.locator, drop=Drop(found.reason, _encodable(found.detail)))
    try:
        return Outcome(outcome.locator, _storable(found))
    except (TypeError, ValueError) as error:
        return outcome.failed("parsing", error)


def _storable(record: Record) -> Record:
    """The record with its types checked, since any package can bring a parser."""
    try:
        encoded = _RECORD_ENCODER.encode(record)
    except UnicodeEncodeError:
        encoded = _RECORD_ENCODER.encode(with_strings(_encodable, record))
    return _RECORD_DECODER.decode(encoded)


def _encodable(text: str) -> str:
    """With U+FFFD for each lone surrogate, which JSON can escape but UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def with_strings(change: Callable[[str], str], value: Any) -> Any:
    """A copy of a record or a candidate in which every string is changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, tuple | list):
        return type(value)(with_strings(change, part) for part in value)
    if isinstance(value, dict):
        return {key: with_strings(change, part) for key, part in value.items()}
    if isinstance(value, msgspec.Struct):
        return type(value)(*with_strings(change, msgspec.structs.astuple(value)))
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **with_strings(change, parts))
    return value


def clean_record(parsed: Outcome, recipe: Recipe, source: BaseSource) -> Outcome:
    if (record := parsed.record) is None:
        return parsed
    try:
        cleaned = CLEANERS[recipe.name](record, source.separator)
        return Outcome(parsed.locator, record, cleaned, cleaned.drop or _unusable(record, cleaned))
    except Exception as error:
        return parsed.failed("cleaning", error)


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
        metadata={name: getattr(record, name) for name in RECORD_COLUMNS},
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
