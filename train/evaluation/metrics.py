"""From judged documents to precision, recall, F1 and MAP: counts first, then their means."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.evaluation.judging import Judged
from kpcorpus.train.evaluation.protocols import KINDS, Protocol

Table = NDArray[np.float64]  # its last two axes are KINDS and METRICS

CUTOFFS = ("5", "10", "M", "O")
METRICS = (*(f"{name}@{k}" for k in CUTOFFS for name in ("precision", "recall", "f1")), "map")
_PRECISION, _RECALL, _F1 = (slice(start, -1, 3) for start in range(3))


def metric_label(metric: str) -> str:
    """As the papers write it: `R@10` for `recall@10`."""
    return metric.replace("precision", "p").replace("recall", "r").upper()


def document_scores(documents: Sequence[Judged], protocol: Protocol) -> Table:
    """Every metric of every document. One with no gold of a kind scores 0 on that kind."""
    counts = np.array(
        [
            [_counts(judged), _counts(judged.only(True)), _counts(judged.only(False))]
            for judged in documents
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


def _counts(judged: Judged) -> tuple[float, ...]:
    """Gold, predictions, the sum of precisions at each hit, and the hits at each cut-off."""
    gold, predicted = len(judged.gold), len(judged.predictions)
    ranks = [rank for rank, match in enumerate(judged.matches(), start=1) if match]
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
