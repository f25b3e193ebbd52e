"""The two stages that give each candidate of a text its probability of being a keyphrase."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
from scipy.special import expit, logit

from kpcorpus.train.models.ranker.contexts import CONTEXTS_FILE, Contexts
from kpcorpus.train.models.ranker.embeddings import EMBEDDING_FEATURE, Embeddings
from kpcorpus.train.models.ranker.features import Features, as_matrix
from kpcorpus.train.models.ranker.index import Floats
from kpcorpus.train.models.ranker.network import Network
from kpcorpus.train.models.ranker.shortlist import Featurized, shortlist

_TREES_FILE, _RERANKER_FILE = "trees.txt", "second-trees.txt"


@dataclass(frozen=True)
class Cascade:
    """A model that learned from few rows, or is of format 1, has only the first stage's trees."""

    trees: lightgbm.Booster
    contexts: Contexts | None = None
    reranker: lightgbm.Booster | None = None
    embeddings: Embeddings | None = None
    network: Network | None = None

    def probabilities(self, found: Featurized, in_training: bool = False) -> Floats:
        probabilities = _predicted(self.trees, found.features)
        if self.reranker and self.contexts:
            words = self.contexts.describe(found.text, found.frequencies.lexicon, in_training)
            rows, features = shortlist(found, probabilities, words)
            probabilities[rows] = _predicted(self.reranker, features)
            if self.network and found.embedded:
                matrix = as_matrix(features, self.reranker.feature_name())
                logits = self.network.logits(matrix, found.embedded.vectors(rows))
                probabilities[rows] = expit((logit(probabilities[rows]) + logits) / 2)
        return probabilities

    def save(self, folder: Path) -> None:
        for name, trees in ((_TREES_FILE, self.trees), (_RERANKER_FILE, self.reranker)):
            if trees:
                (folder / name).write_text(trees.model_to_string(), "utf-8")
        for part in (self.contexts, self.embeddings, self.network):
            if part:
                part.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        trees = _read(folder / _TREES_FILE)
        if not any((folder / name).exists() for name in (_RERANKER_FILE, CONTEXTS_FILE)):
            return cls(trees)
        contexts, reranker = Contexts.load(folder), _read(folder / _RERANKER_FILE)
        if EMBEDDING_FEATURE not in trees.feature_name():
            return cls(trees, contexts, reranker)
        return cls(trees, contexts, reranker, Embeddings.load(folder), Network.load(folder))


def _predicted(trees: lightgbm.Booster, features: Features) -> Floats:
    """Run trees on the features that they name, so that stored ones outlive new features."""
    return np.asarray(trees.predict(as_matrix(features, trees.feature_name()), num_threads=1))


def _read(path: Path) -> lightgbm.Booster:
    trees = path.read_text("utf-8")
    if "\nend of parameters\n" not in trees:  # LightGBM would crash the process
        raise ValueError(f"{path.name} is cut short")
    return lightgbm.Booster(model_str=trees)
