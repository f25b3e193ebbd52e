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


_WEIGHTS = np.array([fingerprint(str(n)) | 1 for n in range(_BANDS * _BAND_SIZE)], np.uint64)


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


def minhash_bands(words: list[str]) -> list[int]:
    # A weighted sum of its words' hashes stands for a shingle, which spares making the strings.
    hashes = np.array(RMinHash.hash_token_sets([words or [""]])[0], np.uint64)
    runs = np.convolve(hashes, _WEIGHTS[: min(len(hashes), SHINGLE_WORDS)], "valid")
    sketch = RMinHash.digest_matrix_from_flat_token_hashes(runs, [0, len(runs)], len(_WEIGHTS), 0)
    weighted = np.array(sketch.to_rows(), np.uint64) * _WEIGHTS
    bands: list[int] = weighted.reshape(_BANDS, _BAND_SIZE).sum(axis=1).tolist()
    return bands
