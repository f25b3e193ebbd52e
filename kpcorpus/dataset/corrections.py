"""A correction: a row as its curator wants it, told as pieces of the row as it was built.

So a URL-only release can carry it, and holds no more of the text than the curator typed.
"""

import re
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple, Self

from pydantic import NonNegativeInt

from kpcorpus.config.validation import Table

# Typed text, or the start and end of a stretch of the built row's text.
Piece = str | tuple[NonNegativeInt, NonNegativeInt]

_WORD = re.compile(r"\w+\W*|\W+")


class RowText(NamedTuple):
    """What a curator can correct."""

    language: str
    title: str
    abstract: str
    keyphrases: tuple[str, ...]

    @property
    def whole(self) -> str:
        return "\n".join((self.title, self.abstract, *self.keyphrases))


class Correction(Table):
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
