"""Corrections: what the lines of a curator's sheets do to the rows as they are built today."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple, Self

from pydantic import NonNegativeInt

from kpcorpus.config.validation import Table
from kpcorpus.dataset.sheet import RowText, SheetLine

# Typed text, or the start and end of a stretch of the built row's text.
Piece = str | tuple[NonNegativeInt, NonNegativeInt]

_WORD = re.compile(r"\w+\W*|\W+")


class Correction(Table):
    """A row as its curator wants it, told as pieces of the row as it was built.

    So a URL-only release can carry it, and holds no more of the text than the curator typed.
    """

    document: str
    checksum: str  # of the built row, as in the sheet
    language: str
    title: tuple[Piece, ...]
    abstract: tuple[Piece, ...]
    keyphrases: tuple[Piece, ...]  # one for each; with none, the row is removed

    @classmethod
    def between(cls, document: str, checksum: str, built: RowText, wanted: RowText) -> Self:
        return cls(
            document=document,
            checksum=checksum,
            language=wanted.language,
            title=_pieces(built.title, wanted.title, offset=0),
            abstract=_pieces(built.abstract, wanted.abstract, offset=len(built.title) + 1),
            keyphrases=tuple(_piece(built.whole, phrase) for phrase in wanted.keyphrases),
        )

    def applied_to(self, built: RowText) -> RowText:
        whole = built.whole

        def spelt(pieces: tuple[Piece, ...]) -> tuple[str, ...]:
            return tuple(p if isinstance(p, str) else whole[p[0] : p[1]] for p in pieces)

        title, abstract = "".join(spelt(self.title)), "".join(spelt(self.abstract))
        return RowText(self.language, title, abstract, spelt(self.keyphrases))


class Problem(StrEnum):
    """What is wrong with a line. Each value completes "Lines of `corrections` …"."""

    UNKNOWN = "are not applied, since no record has their `id`"
    CHANGED = (
        "are not applied, since their record has changed after the sheet was made, or is cleaned "
        "otherwise now; check those rows again in a new sheet"
    )
    UNUSABLE = "are not applied"
    TWICE = "are not applied, since an earlier line corrects the same row otherwise"
    UNCLEAR = "are not counted as checked, since `correct` is neither yes nor no"
    COMMA = (
        "are applied with a comma inside a new keyphrase; put `|` in its place if it separates "
        "two, or else put the keyphrase in quotation marks"
    )


class BuiltRow(NamedTuple):
    """A row before any correction."""

    id: str
    source: str
    slot: int
    place: int
    text: RowText


class Opinion(NamedTuple):
    """What a line of a sheet says of a row as it was built."""

    row: BuiltRow
    is_right: bool
    wanted: RowText
    line: SheetLine


class Verdict(NamedTuple):
    problem: Problem | None = None
    detail: str = ""
    opinion: Opinion | None = None


class Document(NamedTuple):
    source: str
    slot: int
    versions: list[list[RowText]]  # of each row: as built, then after each line that edits it


def apply_lines(
    lines: Sequence[SheetLine],
    documents: Mapping[str, Document],
    successors: Mapping[str, Collection[str]],
) -> Iterator[Verdict]:
    """Add the lines' edits to the documents' `versions`, and give a verdict on each line.

    `successors` has the names that each removed document, or a copy of it, has in the corpus now.
    """
    for line, is_overruled in zip(lines, _overruled(lines), strict=True):
        if is_overruled:
            yield _opinion_only(line, documents.get(line.document))
        else:
            yield _judge(line, documents, successors.get(line.document, ()))


def _overruled(lines: Sequence[SheetLine]) -> list[bool]:
    """Tell for each line whether a later line settles its row, and so undoes its edits."""
    settled: set[tuple[str, str]] = set()
    found = []
    for line in reversed(lines):
        found.append((line.cells["id"], line.checksum) in settled)
        if line.overrules:
            settled |= {(line.cells["id"], line.checksum), (line.cells["id"], "")}
    return found[::-1]


def _opinion_only(line: SheetLine, document: Document | None) -> Verdict:
    """Give the opinion of an overruled line, which still counts for its checker."""
    if not document:
        return Verdict()
    built = document._replace(versions=[versions[:1] for versions in document.versions])
    return Verdict(opinion=_apply(line, built).opinion)


def _judge(
    line: SheetLine, documents: Mapping[str, Document], successors: Collection[str]
) -> Verdict:
    """Apply the line if it can be. A removal holds even for a row that has changed or moved."""
    document = documents.get(line.document)
    verdict = _apply(line, document) if document else Verdict(problem=Problem.UNKNOWN)
    if not (line.is_removal and successors):
        return verdict
    for versions in (own for name in successors for own in documents[name].versions):
        if versions[-1].language == line.language and versions[-1].keyphrases:
            versions.append(versions[-1]._replace(keyphrases=()))
    return Verdict(opinion=verdict.opinion)


def _apply(line: SheetLine, document: Document) -> Verdict:
    found = [
        (place, version)
        for place, versions in enumerate(document.versions)
        for version in reversed(versions)
        if line.is_about(version)
    ]
    if not found:
        is_moot = line.is_as_written or any(line.agrees_with(v[-1]) for v in document.versions)
        return Verdict(problem=None if is_moot else Problem.CHANGED)
    place, shown = found[0]
    try:
        wanted = line.edited(shown)
    except ValueError as error:
        return Verdict(problem=Problem.UNUSABLE, detail=str(error))
    verdict = _revise(document, place, line, shown, wanted)
    is_right = line.mark if wanted == shown else False
    # A row that an earlier line corrected was judged by that line.
    if is_right is None or shown is not document.versions[place][0]:
        return verdict
    row = BuiltRow(line.cells["id"], document.source, document.slot, place, shown)
    return verdict._replace(opinion=Opinion(row, is_right, wanted, line))


def _revise(
    document: Document, place: int, line: SheetLine, shown: RowText, wanted: RowText
) -> Verdict:
    """Make `wanted` the row's last version, if it can be."""
    versions = document.versions[place]
    if wanted == shown:
        return Verdict(Problem.UNCLEAR if line.cells["correct"] and line.mark is None else None)
    if wanted != versions[-1]:
        if shown is not versions[-1]:
            return Verdict(Problem.TWICE)
        if any(v[-1].language == wanted.language for v in document.versions if v is not versions):
            return Verdict(Problem.UNUSABLE, f"it has a row in {wanted.language} already")
        versions.append(wanted)
    doubtful = line.doubtful_keyphrases(shown, wanted)
    return Verdict(Problem.COMMA if doubtful else None, " | ".join(doubtful))


def _piece(whole: str, phrase: str) -> Piece:
    start = whole.find(phrase)
    return phrase if start < 0 else (start, start + len(phrase))


def _pieces(old: str, new: str, offset: int) -> tuple[Piece, ...]:
    if old == new:
        return ((offset, offset + len(old)),)
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    starts = list(accumulate(map(len, old_words), initial=offset))
    edits = SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
    return tuple(
        (starts[first], starts[last]) if kind == "equal" else "".join(new_words[start:end])
        for kind, first, last, start, end in edits
        if kind != "delete"
    )
