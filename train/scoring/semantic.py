"""KPEval's semantic precision, recall and F1 (Wu, Yin and Chang 2024), which credit near misses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kpcorpus.progress import Progress
from kpcorpus.train.scoring.alignment import Alignment

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PHRASES_AT_ONCE = 4096


class PhraseVectors:
    """Each phrase is embedded once, for any number of systems."""

    def __init__(self, embedder: str | None, progress: Progress) -> None:
        from kpcorpus.train.models.embedder import load_embedder
        from kpcorpus.train.models.torch_setup import note_slowness

        name = str(embedder or DEFAULT_EMBEDDER)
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
        """Each phrase gets its cosine with the nearest of the other side, if that is positive."""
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
