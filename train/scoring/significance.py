"""Intervals, and tests of whether systems differ by more than chance.

`evaluate` resamples the documents: a paired bootstrap (Koehn 2004). `benchmark` makes many
comparisons, so it gives each pair of systems a randomisation test, in which every document's two
scores are swapped or not by chance, and judges a difference against the largest that chance gives
anywhere in the table (Westfall and Young 1993). Unlike Holm's, that correction never asks for a
smaller p-value than the number of draws can give.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from kpcorpus.train.scoring.metrics import Floats, corpus_scores
from kpcorpus.train.scoring.protocols import Protocol

RESAMPLES, _RESAMPLES_AT_ONCE = 1000, 50  # the batches bound the memory
DRAWS, _DRAWS_AT_ONCE = 2000, 100
LEVEL = 0.05


def resampled_scores(documents: Floats, protocol: Protocol, seed: int) -> Floats:
    """Score each resample of the documents. One seed draws the same documents for any system."""
    count = len(documents)
    # Unlike the newer generators, this one's stream is the same in every version of NumPy.
    random = np.random.RandomState(seed)
    means = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.randint(count, size=(_RESAMPLES_AT_ONCE, count), dtype=np.int32)
        weights = np.array([np.bincount(draw, minlength=count) for draw in draws]) / count
        means.append(np.tensordot(weights, documents, axes=1))
    return corpus_scores(np.concatenate(means), protocol)


def interval(resampled: Floats) -> Floats:
    """Give the 95% interval of resampled scores, with its two ends on a new last axis."""
    return np.moveaxis(np.percentile(resampled, (2.5, 97.5), axis=0), 0, -1)


def p_value(difference: Floats, resampled: Floats) -> Floats:
    """Tell how often so large a difference, either way, arises where the true one is 0."""
    as_large = np.abs(resampled - difference) >= np.abs(difference) - 1e-12
    return np.asarray((as_large.sum(axis=0) + 1) / (len(resampled) + 1))


def corrected_p_values(
    tests: Mapping[str, Mapping[str, Floats]],
    figures: tuple[Sequence[int], Sequence[int]],
    protocol: Protocol,
) -> dict[tuple[str, frozenset[str]], Floats]:
    """Turn documents' scores, by test set and system, into p-values by test set and pair.

    `figures` has the places in `KINDS` and in `METRICS` of the scores to compare.
    """
    random = np.random.RandomState(0)
    observed = {}
    largest = np.zeros(DRAWS)
    for test, systems in tests.items():
        for pair, differences in _differences(systems, protocol, random):
            real, *by_chance = np.abs(differences[:, *figures])
            spread = np.sqrt(np.square(by_chance).mean(axis=0)).clip(min=1e-9)
            observed[test, pair] = real / spread
            largest = np.maximum(largest, (by_chance / spread).max(axis=1))
    return {
        key: ((largest[:, None] >= sizes - 1e-9).sum(axis=0) + 1) / (DRAWS + 1)
        for key, sizes in observed.items()
    }


def _differences(
    systems: Mapping[str, Floats], protocol: Protocol, random: np.random.RandomState
) -> Iterator[tuple[frozenset[str], Floats]]:
    """Give each pair of systems its real difference, followed by the difference in each draw."""
    if len(systems) < 2:
        return
    documents = np.stack(list(systems.values()), axis=1)
    count = len(documents)
    means = documents.mean(axis=0)
    signed = [means[None]]
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        signs = random.choice([-1.0, 1.0], size=(_DRAWS_AT_ONCE, count))
        signed.append(np.tensordot(signs / count, documents, axes=1))
    draws = np.concatenate(signed)
    for (one, first), (other, second) in combinations(enumerate(systems), 2):
        middle, half = (means[one] + means[other]) / 2, (draws[:, one] - draws[:, other]) / 2
        ours, theirs = (corpus_scores(middle + sign * half, protocol) for sign in (1, -1))
        yield frozenset((first, second)), ours - theirs
