"""The stages that give each candidate of a text its chance of being a keyphrase."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
from scipy.special import expit, logit

from kpcorpus.train.models.ranker.contexts import CONTEXTS_FILE, Contexts
from kpcorpus.train.models.ranker.encoder import Encoder
from kpcorpus.train.models.ranker.features import Columns, as_matrix
from kpcorpus.train.models.ranker.frequencies import Floats
from kpcorpus.train.models.ranker.meanings import ENCODER_COLUMN
from kpcorpus.train.models.ranker.network import Network
from kpcorpus.train.models.ranker.reading import Reading
from kpcorpus.train.models.ranker.shortlist import shortlist

_TREES_FILE, _SECOND_TREES_FILE = "trees.txt", "second-trees.txt"


@dataclass(frozen=True)
class Judge:
    """One that learned from few rows, or is of format 1, has only the first trees."""

    trees: lightgbm.Booster
    contexts: Contexts | None = None
    second_trees: lightgbm.Booster | None = None
    encoder: Encoder | None = None
    network: Network | None = None

    def chances(self, reading: Reading, in_training: bool = False) -> Floats:
        chances = chances_by(self.trees, reading.columns)
        if self.second_trees and self.contexts:
            words = self.contexts.describe(reading.text, reading.frequencies.lexicon, in_training)
            rows, columns = shortlist(reading, chances, words)
            chances[rows] = chances_by(self.second_trees, columns)
            if self.network and reading.meanings:
                matrix = _matrix_for(self.second_trees, columns)
                odds = self.network.odds(matrix, reading.meanings.vectors(rows))
                chances[rows] = expit((logit(chances[rows]) + odds) / 2)
        return chances

    def save(self, folder: Path) -> None:
        for name, trees in ((_TREES_FILE, self.trees), (_SECOND_TREES_FILE, self.second_trees)):
            if trees:
                (folder / name).write_text(trees.model_to_string(), "utf-8")
        for part in (self.contexts, self.encoder, self.network):
            if part:
                part.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        trees = _read(folder / _TREES_FILE)
        if not any((folder / name).exists() for name in (_SECOND_TREES_FILE, CONTEXTS_FILE)):
            return cls(trees)
        contexts, second_trees = Contexts.load(folder), _read(folder / _SECOND_TREES_FILE)
        if ENCODER_COLUMN not in trees.feature_name():
            return cls(trees, contexts, second_trees)
        return cls(trees, contexts, second_trees, Encoder.load(folder), Network.load(folder))


def chances_by(trees: lightgbm.Booster, columns: Columns) -> Floats:
    return np.asarray(trees.predict(_matrix_for(trees, columns), num_threads=1))


def _matrix_for(trees: lightgbm.Booster, columns: Columns) -> Floats:
    """Trees read only the columns that they were grown on, so stored ones outlive new features."""
    return as_matrix({name: columns[name] for name in trees.feature_name()})


def _read(path: Path) -> lightgbm.Booster:
    trees = path.read_text("utf-8")
    if "\nend of parameters\n" not in trees:  # LightGBM would crash the process
        raise ValueError(f"{path.name} is cut short")
    return lightgbm.Booster(model_str=trees)
