"""A candidate is a cleaned record that the reduce step may still drop."""

from datetime import datetime

import msgspec

from kpcorpus.builders.documents import KEYWORD_LIST_RULE, Cleaned, Row
from kpcorpus.builders.presence import Gaps, SearchedText
from kpcorpus.records import Record


class CandidateRow(msgspec.Struct, array_like=True, frozen=True, gc=False):
    language: str
    title: str
    abstract: str
    words: int
    variants: list[tuple[str, ...]]  # for each keyphrase, its surface forms, itself first
    gaps: dict[str, list[Gaps]]  # for each keyphrase, by the language of the row searched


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
    own = list(map(texts[row.language].gaps, variants))
    # The other rows matter only in a joined row, and there only to what its own row lacks.
    gaps = {
        language: [lacks and text.gaps(forms) for lacks, forms in zip(own, variants, strict=True)]
        for language, text in texts.items()
        if language != row.language
    }
    gaps[row.language] = own
    words = len(row.abstract.split())
    return CandidateRow(row.language, row.title, row.abstract, words, variants, gaps)
