"""Precision, recall, F1, MAP and NDCG, with intervals and a paired bootstrap (Koehn 2004)."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.scoring.alignment import Alignment
from kpcorpus.train.scoring.protocols import KINDS, Protocol
from kpcorpus.train.scoring.semantic import PhraseVectors

Table = NDArray[np.float64]  # its last two axes are KINDS and METRICS

CUTOFFS = ("5", "10", "M", "O")
METRICS = (
    *(f"{name}@{k}" for k in CUTOFFS for name in ("precision", "recall", "f1")),
    "map",
    *(f"ndcg@{k}" for k in CUTOFFS),
)
SEMANTIC_METRICS = ("semantic_precision", "semantic_recall", "semantic_f1")  # last, if asked for
ALL_METRICS = (*METRICS, *SEMANTIC_METRICS)
_MAP = METRICS.index("map")
_PRECISION, _RECALL, _F1 = (slice(start, _MAP, 3) for start in range(3))

RESAMPLES = 1000
_PERCENTILES = (2.5, 97.5)
_RESAMPLES_AT_ONCE = 50  # which bounds the memory
_ROUNDING = 1e-12


def metric_label(metric: str) -> str:
    """As the papers write it: `R@10` for `recall@10`, and `SemF1` for `semantic_f1`."""
    short = metric.replace("precision", "p").replace("recall", "r").upper()
    return short.replace("SEMANTIC_", "Sem")


def document_scores(
    documents: Sequence[Alignment], protocol: Protocol, vectors: PhraseVectors | None = None
) -> Table:
    """Every metric of every document. One with no gold of a kind scores 0 on that kind."""
    kinds = [(each, each.only(True), each.only(False)) for each in documents]
    counts = np.array([list(map(_counts, each)) for each in kinds])
    gold, predicted, precision_sum, hits, ndcg = np.split(counts, [1, 2, 3, 3 + len(CUTOFFS)], -1)
    cutoffs = np.concatenate(np.broadcast_arrays(5, 10, predicted, gold), axis=-1)
    table = np.empty((len(documents), len(KINDS), len(METRICS)))
    table[..., _PRECISION] = _ratio(hits, cutoffs if protocol.pad else cutoffs.clip(max=predicted))
    table[..., _RECALL] = _ratio(hits, gold)
    table[..., _F1] = _f1(table)
    table[..., _MAP:] = np.concatenate([_ratio(precision_sum, gold), ndcg], axis=-1)
    if vectors is None:
        return table
    return np.concatenate([table, [list(map(vectors.scores, each)) for each in kinds]], axis=-1)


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
    """Gold, predictions, the sum of precisions at each hit, and each cut-off's hits and NDCG."""
    gold, predicted = len(alignment.gold), len(alignment.predictions)
    ranks = [rank for rank, match in enumerate(alignment.matches(), start=1) if match]
    precision_sum = sum(hit / rank for hit, rank in enumerate(ranks, start=1))
    hits = [bisect_right(ranks, k) for k in (5, 10, predicted, gold)]
    # At M the ideal list has all the gold, or else one right guess would be a perfect list.
    ideal = (min(5, gold), min(10, gold), gold, gold)
    ndcg = (
        count and _gain(ranks[:count]) / _gain(range(1, best + 1))
        for count, best in zip(hits, ideal, strict=True)
    )
    return gold, predicted, float(precision_sum), *hits, *ndcg


def _gain(ranks: Sequence[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in ranks)


def _f1(table: Table) -> Table:
    precision, recall = table[..., _PRECISION], table[..., _RECALL]
    return _ratio(2 * precision * recall, precision + recall)


def _ratio(numerator: Table, denominator: Table) -> Table:
    ratio = np.zeros_like(numerator)
    np.divide(numerator, denominator, out=ratio, where=denominator > 0)
    return ratio
