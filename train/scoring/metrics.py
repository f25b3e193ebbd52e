"""Precision, recall, F1 and MAP, with intervals and a paired test by bootstrap (Koehn 2004)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.scoring.alignment import Alignment
from kpcorpus.train.scoring.protocols import KINDS, Protocol

Table = NDArray[np.float64]  # its last two axes are KINDS and METRICS

CUTOFFS = ("5", "10", "M", "O")
METRICS = (*(f"{name}@{k}" for k in CUTOFFS for name in ("precision", "recall", "f1")), "map")
_PRECISION, _RECALL, _F1 = (slice(start, -1, 3) for start in range(3))

RESAMPLES = 1000
_PERCENTILES = (2.5, 97.5)
_RESAMPLES_AT_ONCE = 50  # which bounds the memory
_ROUNDING = 1e-12


def metric_label(metric: str) -> str:
    """As the papers write it: `R@10` for `recall@10`."""
    return metric.replace("precision", "p").replace("recall", "r").upper()


def document_scores(documents: Sequence[Alignment], protocol: Protocol) -> Table:
    """Every metric of every document. One with no gold of a kind scores 0 on that kind."""
    counts = np.array(
        [
            [_counts(alignment), _counts(alignment.only(True)), _counts(alignment.only(False))]
            for alignment in documents
        ]
    )
    gold, predicted, precision_sum = (counts[..., [column]] for column in range(3))
    hits = counts[..., 3:]
    cutoffs = np.concatenate(np.broadcast_arrays(5, 10, predicted, gold), axis=-1)
    table = np.empty((len(documents), len(KINDS), len(METRICS)))
    table[..., _PRECISION] = _ratio(hits, cutoffs if protocol.pad else cutoffs.clip(max=predicted))
    table[..., _RECALL] = _ratio(hits, gold)
    table[..., _F1] = _f1(table)
    table[..., -1:] = _ratio(precision_sum, gold)
    return table


def corpus_scores(means: Table, protocol: Protocol) -> Table:
    """The scores of a set of documents, from the means of their own."""
    scores = means.copy()
    if protocol.f1 == "of-means":
        scores[..., _F1] = _f1(means)
    return scores


def resampled_scores(documents: Table, protocol: Protocol, seed: int) -> Table:
    """The scores of each resample. One seed draws the same documents for any system."""
    count = len(documents)
    # Unlike the newer generators, this one's stream is the same in every version of NumPy.
    random = np.random.RandomState(seed)
    means = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        draws = random.randint(count, size=(_RESAMPLES_AT_ONCE, count), dtype=np.int32)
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


def _counts(alignment: Alignment) -> tuple[float, ...]:
    """Gold, predictions, the sum of precisions at each hit, and the hits at each cut-off."""
    gold, predicted = len(alignment.gold), len(alignment.predictions)
    ranks = [rank for rank, match in enumerate(alignment.matches(), start=1) if match]
    precision_sum = sum(hit / rank for hit, rank in enumerate(ranks, start=1))
    hits = (sum(rank <= k for rank in ranks) for k in (5, 10, predicted, gold))
    return gold, predicted, float(precision_sum), *hits


def _f1(table: Table) -> Table:
    precision, recall = table[..., _PRECISION], table[..., _RECALL]
    return _ratio(2 * precision * recall, precision + recall)


def _ratio(numerator: Table, denominator: Table) -> Table:
    ratio = np.zeros_like(numerator)
    np.divide(numerator, denominator, out=ratio, where=denominator > 0)
    return ratio
