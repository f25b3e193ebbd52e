"""A document as the ranker reads it. It uses no tagger, stemmer or list of stop words."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import token_matches

Phrase = tuple[str, ...]  # lower-cased tokens

_INSIDE_A_PHRASE = frozenset(("", " ", "\u00a0", "-", "‐", "‑", "–", "'", "’", "/"))
_ROOT_LETTERS = 6


@dataclass(frozen=True, slots=True)
class Text:
    written: str  # the abstract, then the title
    words: list[str]
    spans: list[tuple[int, int]]
    gaps: list[str]  # what stands before each word, and after the last one
    abstract_words: int

    @classmethod
    def of(cls, example: Example, title: bool) -> Self:
        written = f"{example.abstract} | {example.title if title else ''}"
        matches = token_matches(written)
        spans = [match.span() for match in matches]
        inner = (written[end:start] for (_, end), (start, _) in pairwise(spans))
        gaps = [".", *(" " if gap.isspace() else gap for gap in inner), "."]
        in_abstract = sum(start < len(example.abstract) for start, _ in spans)
        return cls(written, [match[0].lower() for match in matches], spans, gaps, in_abstract)

    def joins(self, position: int) -> bool:
        """Whether a phrase can run from the word before `position` into the word at it."""
        return self.gaps[position] in _INSIDE_A_PHRASE

    def spelling(self, position: int, length: int) -> str:
        start, end = self.spans[position][0], self.spans[position + length - 1][1]
        return " ".join(self.written[start:end].split())


@lru_cache(maxsize=500_000)
def root(word: str) -> str:
    """A rough stem that also links languages: a title may say `éducation` for `educational`."""
    letters = (c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    plain = "".join(letters)
    return (plain.removesuffix("s") if len(plain) > 3 else plain)[:_ROOT_LETTERS]
