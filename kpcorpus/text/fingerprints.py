"""Numbers that stand for texts, so that the reduce step can do without the texts."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from rensa import RMinHash

SHINGLE_WORDS = 5
NEAR_DUPLICATE_JACCARD = 0.8
# Texts that agree in one band are compared exactly. At Jaccard 0.8 that misses 1 pair in 2,800,
# and at 0.85 one in 120,000.
_BANDS, _BAND_SIZE = 20, 5


def fingerprint(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


@lru_cache(maxsize=2**16)
def label_fingerprint(keyphrase: str) -> int:
    """The same for spellings that differ only in case or white space."""
    return fingerprint(" ".join(keyphrase.casefold().split()))


def shingles(words: Sequence[str]) -> list[str]:
    runs = zip(*(words[start:] for start in range(SHINGLE_WORDS)), strict=False)
    return list(map(" ".join, runs)) or [" ".join(words)]


def jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


_BAND_WEIGHTS = np.array(
    [fingerprint(str(place)) | 1 for place in range(_BANDS * _BAND_SIZE)], np.uint64
)


def minhash_bands(words: Sequence[str]) -> list[int]:
    sketch = RMinHash(_BANDS * _BAND_SIZE, 0)
    sketch.update(shingles(words))
    weighted = np.array(sketch.digest(), np.uint64) * _BAND_WEIGHTS
    bands: list[int] = weighted.reshape(_BANDS, _BAND_SIZE).sum(axis=1).tolist()
    return bands
