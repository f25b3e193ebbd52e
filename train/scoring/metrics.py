"""Each document's precision, recall, F1, MAP and NDCG, and KPEval's semantic scores."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kpcorpus.errors import needs_extra
from kpcorpus.progress import Progress
from kpcorpus.train.scoring.alignment import Alignment
from kpcorpus.train.scoring.protocols import KINDS, Protocol

Floats = NDArray[np.float64]  # scores, whose last two axes are KINDS and METRICS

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

_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PHRASES_AT_ONCE = 4096


class PhraseVectors:
    """Embeds each phrase once, for KPEval's semantic scores (Wu, Yin and Chang 2024).

    KPEval's own code also gives 1 where the stems match, so its precision is slightly higher.
    """

    def __init__(self, embedder: str | None, progress: Progress) -> None:
        with needs_extra("baselines"):
            from kpcorpus.train.models.torch_setup import load_embedder, note_slowness

        name = str(embedder or _EMBEDDER)
        self.name = Path(name).resolve().name if Path(name).is_dir() else name
        self._embedder = load_embedder(name)
        self._progress = progress
        self._vectors: dict[str, NDArray[np.float32]] = {}
        note_slowness(progress)

    def add(self, documents: Sequence[Alignment]) -> None:
        gold = {form for each in documents for gold in each.gold for form in gold.forms}
        predicted = {prediction.text for each in documents for prediction in each.predictions}
        new = sorted((gold | predicted) - self._vectors.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _PHRASES_AT_ONCE):
            phrases = new[start : start + _PHRASES_AT_ONCE]
            found = self._embedder.encode(
                phrases, normalize_embeddings=True, show_progress_bar=False
            )
            self._vectors.update(zip(phrases, found, strict=True))
            self._progress.update("Embedding", start + len(phrases), len(new))

    def scores(self, document: Alignment) -> tuple[float, float, float]:
        """Give precision, recall and F1, where a phrase earns its best positive cosine."""
        if not (document.gold and document.predictions):
            return 0, 0, 0
        predicted = np.array([self._vectors[each.text] for each in document.predictions])
        cosines = np.array(
            [
                np.max([predicted @ self._vectors[form] for form in gold.forms], axis=0)
                for gold in document.gold
            ]
        ).clip(0, 1)
        precision, recall = float(cosines.max(axis=0).mean()), float(cosines.max(axis=1).mean())
        return precision, recall, 2 * precision * recall / ((precision + recall) or 1)


def document_scores(
    documents: Sequence[Alignment], protocol: Protocol, vectors: PhraseVectors | None = None
) -> Floats:
    """Compute each document's metrics. A document with no gold of a kind scores 0 on that kind."""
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
    vectors.add(documents)
    return np.concatenate([table, [list(map(vectors.scores, each)) for each in kinds]], axis=-1)


def corpus_scores(means: Floats, protocol: Protocol) -> Floats:
    """Turn the means of some documents' scores into the scores of the whole set."""
    scores = means.copy()
    if protocol.f1 == "of-means":
        scores[..., _F1] = _f1(means)
    return scores


def _counts(alignment: Alignment) -> tuple[float, ...]:
    """Count gold and predictions, sum the precisions at hits, and give hits and NDCG by cut-off."""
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


def _f1(table: Floats) -> Floats:
    precision, recall = table[..., _PRECISION], table[..., _RECALL]
    return _ratio(2 * precision * recall, precision + recall)


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    ratio = np.zeros_like(numerator)
    np.divide(numerator, denominator, out=ratio, where=denominator > 0)
    return ratio
