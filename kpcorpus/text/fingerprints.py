"""Numbers that stand for texts, so that a build can decide without the texts.

Corpora and runs store them. The way that they are made must never change.
"""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

SHINGLE_WORDS = 5
NEAR_DUPLICATE_JACCARD = 0.8


def fingerprint(content: str | bytes) -> int:
    encoded = content.encode() if isinstance(content, str) else content
    return int.from_bytes(hashlib.sha256(encoded).digest()[:8])


@lru_cache(maxsize=2**16)
def label_fingerprint(keyphrase: str) -> int:
    """Hash a keyphrase whatever its case and white space."""
    return fingerprint(" ".join(keyphrase.casefold().split()))


def shingles(words: Sequence[str]) -> list[str]:
    runs = zip(*(words[start:] for start in range(SHINGLE_WORDS)), strict=False)
    return list(map(" ".join, runs)) or [" ".join(words)]


def jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


_ODD_NUMBERS = np.array([fingerprint(str(n)) | 1 for n in range(SHINGLE_WORDS)], np.uint64)
_SPACE, _HALF = np.uint8(ord(" ")), np.uint64(32)
_BASE = 0x9E3779B97F4A7C15


def word_hashes(spaced: str) -> Hashes:
    """Hash each word between spaces: its bytes are the digits of a number, modulo 2⁶⁴.

    All are made at once, several times as fast as the text could be split and each word hashed.
    """
    digits = np.frombuffer(b" " + spaced.encode(), np.uint8) ^ _SPACE
    in_word = digits.astype(bool)
    [starts] = (in_word[1:] > in_word[:-1]).nonzero()
    powers, inverses = _powers_of_base(len(digits).bit_length())
    terms = digits.astype(np.uint64)
    terms *= powers[: len(digits)]
    numbers: Hashes = np.add.reduceat(terms, starts)
    numbers *= inverses.take(starts)
    return numbers ^ (numbers >> _HALF)


@cache
def _powers_of_base(bits: int) -> tuple[Hashes, Hashes]:
    bases = np.array([_BASE, pow(_BASE, -1, 2**64)], np.uint64)
    powers, inverses = bases[:, None].repeat(2**bits, axis=1).cumprod(axis=1)
    return powers, inverses


def shingle_hashes(words: Hashes, length: int = SHINGLE_WORDS) -> Hashes:
    """Hash each run of `length` words. A shorter text is one run."""
    return np.correlate(words, _ODD_NUMBERS[: min(length, len(words))]) if len(words) else words
