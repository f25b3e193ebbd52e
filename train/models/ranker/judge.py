"""The stages that give each candidate of a text its chance of being a keyphrase."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np

from kpcorpus.train.models.ranker.contexts import CONTEXTS_FILE, Contexts
from kpcorpus.train.models.ranker.features import Candidates, Columns, as_matrix
from kpcorpus.train.models.ranker.frequencies import Floats
from kpcorpus.train.models.ranker.index import Lexicon, Text
from kpcorpus.train.models.ranker.shortlist import shortlist

_TREES_FILE, _SECOND_TREES_FILE = "trees.txt", "second-trees.txt"


@dataclass(frozen=True)
class Judge:
    """One that learned from few rows, or is of format 1, has only the first trees."""

    trees: lightgbm.Booster
    contexts: Contexts | None = None
    second_trees: lightgbm.Booster | None = None

    def chances(
        self,
        text: Text,
        candidates: Candidates,
        columns: Columns,
        lexicon: Lexicon,
        in_training: bool = False,
    ) -> Floats:
        chances = chances_by(self.trees, columns)
        if self.second_trees and self.contexts:
            words = self.contexts.describe(text, lexicon, in_training)
            rows, wider = shortlist(candidates, columns, chances, text, words)
            chances[rows] = chances_by(self.second_trees, wider)
        return chances

    def save(self, folder: Path) -> None:
        (folder / _TREES_FILE).write_text(self.trees.model_to_string(), "utf-8")
        if self.second_trees and self.contexts:
            (folder / _SECOND_TREES_FILE).write_text(self.second_trees.model_to_string(), "utf-8")
            self.contexts.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        trees = _read(folder / _TREES_FILE)
        if not any((folder / name).exists() for name in (_SECOND_TREES_FILE, CONTEXTS_FILE)):
            return cls(trees)
        return cls(trees, Contexts.load(folder), _read(folder / _SECOND_TREES_FILE))


def chances_by(trees: lightgbm.Booster, columns: Columns) -> Floats:
    """Trees read only the columns that they were grown on, so stored ones outlive new features."""
    own = {name: columns[name] for name in trees.feature_name()}
    return np.asarray(trees.predict(as_matrix(own), num_threads=1))


def _read(path: Path) -> lightgbm.Booster:
    trees = path.read_text("utf-8")
    if "\nend of parameters\n" not in trees:  # LightGBM would crash the process
        raise ValueError(f"{path.name} is cut short")
    return lightgbm.Booster(model_str=trees)
