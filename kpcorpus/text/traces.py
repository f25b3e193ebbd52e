"""A text's trace: a hash of its words and a sample of its shingles, by which the register knows it.

Traces are taken before cleaning, which changes with releases and habits. Corpora keep them for
good, so the way that they are computed must never change.
"""

import html
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from kpcorpus.text.fingerprints import SHINGLE_WORDS, shingle_hashes, word_hashes
from kpcorpus.text.matching import spaced_tokens

SAMPLE_SIZE = 32
BOILERPLATE_TEXTS = 5  # a shingle that so many texts have is likely from a note or a template
_FEWEST_SHINGLES = 4  # from which a share of them means anything

_ENTITY = re.compile(r"&#?\w{1,32};")
_TAG = re.compile(r"</?[A-Za-z][^<>]*+>")


def words_of(texts: Iterable[str]) -> str:
    """Join the texts' words by spaces, alike whatever their markup and encoding of accents."""
    text = " ".join(texts)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text:
        text = _TAG.sub(" ", text)
    return spaced_tokens(unicodedata.normalize("NFKC", text))


def shingle_sample(words: str) -> list[int]:
    """Give the lowest hashes of a text's shingles, in order. They are a fair sample of all."""
    if len(hashes := word_hashes(words)) < SHINGLE_WORDS:
        return []
    (shingles := shingle_hashes(hashes)).sort()
    return list(dict.fromkeys(shingles[: 2 * SAMPLE_SIZE].tolist()))[:SAMPLE_SIZE]


def share_of_longer(one: Sequence[int], other: Sequence[int]) -> float:
    """Estimate from two samples how much of the longer text is in the shorter."""
    return len(set(one).intersection(other)) / max(len(one), len(other), 1)


def share_of_shorter(
    one: Sequence[int], other: Sequence[int], boilerplate: Collection[int] = ()
) -> float:
    """Estimate from two samples how much of the shorter text is in the longer.

    The shingles in `boilerplate` do not count, unless a text has hardly any others.
    """
    # A full sample speaks only for the hashes up to its largest.
    limit = min((each[-1] for each in (one, other) if len(each) == SAMPLE_SIZE), default=2**64)
    for ignored in (boilerplate, ()):
        first, second = (
            {h for h in each if h <= limit and h not in ignored} for each in (one, other)
        )
        if (fewer := min(len(first), len(second))) >= _FEWEST_SHINGLES:
            return len(first & second) / fewer
    return 0
