"""Intervals and the paired test, by resampling documents (Koehn 2004)."""

import numpy as np

from kpcorpus.train.evaluation.metrics import Table, corpus_scores
from kpcorpus.train.evaluation.protocols import Protocol

RESAMPLES = 1000
_PERCENTILES = (2.5, 97.5)
_AT_ONCE = 50  # resamples, which bounds the memory
_ROUNDING = 1e-12


def resampled_scores(documents: Table, protocol: Protocol, seed: int) -> Table:
    """The scores of each resample. One seed draws the same documents for any system."""
    count = len(documents)
    # Unlike the newer generators, this one's stream is the same in every version of NumPy.
    random = np.random.RandomState(seed)
    means = []
    for _ in range(RESAMPLES // _AT_ONCE):
        draws = random.randint(count, size=(_AT_ONCE, count), dtype=np.int32)
        weights = np.array([np.bincount(draw, minlength=count) for draw in draws]) / count
        means.append(np.tensordot(weights, documents, axes=1))
    return corpus_scores(np.concatenate(means), protocol)


def interval(resampled: Table) -> Table:
    """The 95% interval, with its two ends on a new last axis."""
    return np.moveaxis(np.percentile(resampled, _PERCENTILES, axis=0), 0, -1)


def p_value(difference: Table, resampled: Table) -> Table:
    """How often a difference this large, either way, arises once the true one is set to 0."""
    as_large = np.abs(resampled - difference) >= np.abs(difference) - _ROUNDING
    return np.asarray((as_large.sum(axis=0) + 1) / (len(resampled) + 1))
