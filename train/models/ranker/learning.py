"""Growing the trees, on training rows that are described as if they had never been read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.models.ranker.contexts import Contexts
from kpcorpus.train.models.ranker.features import Candidates, Columns, featurize
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Index, Text
from kpcorpus.train.models.ranker.shortlist import shortlist

BOOSTING: dict[str, str | float] = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 63,
    "feature_fraction": 0.4,
    "lambda_l2": 20.0,
    "max_bin": 63,
}
MIN_ROWS_FOR_TWO_STAGES = 1_000
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
_FOLDS = 8
_MAX_FIRST, _MAX_SECOND = 2_000, 10_000  # rows that each stage learns from; all are indexed
_WRONG_PER_DOCUMENT = 80  # a sample of the wrong candidates, weighted to stand for all
_PATIENCE = 20  # trees
_CANDIDATES_PER_LEAF = 1_500  # a leaf holds at least one in so many


@dataclass
class _Lesson:
    """Labelled candidates, document by document."""

    names: list[str] = field(default_factory=list)
    documents: list[tuple[Floats, NDArray[np.bool], Floats]] = field(default_factory=list)

    def add(self, columns: Columns, right: NDArray[np.bool], weights: Floats) -> None:
        kept = weights > 0
        self.names = list(columns)
        self.documents.append((as_matrix(columns)[kept], right[kept], weights[kept]))

    def dataset(self, documents: NDArray[np.bool]) -> lightgbm.Dataset:
        chosen = zip(*compress(self.documents, documents), strict=True)
        matrix, labels, weights = map(np.concatenate, chosen)
        return lightgbm.Dataset(matrix, labels, weight=weights, feature_name=self.names)


class Teacher:
    def __init__(
        self,
        examples: Sequence[Example],
        index: Index,
        settings: Mapping[str, Any],
        progress: Progress,
    ) -> None:
        self._examples = examples
        self._index = index
        self._settings = settings
        self._progress = progress
        self._random = np.random.default_rng(settings["seed"])
        self._folds = _folds(examples, self._random)
        self.has_two_stages = len(examples) >= MIN_ROWS_FOR_TWO_STAGES
        first = min(len(examples) // 3, _MAX_FIRST) if self.has_two_stages else len(examples)
        # The second trees learn from other rows, so as to meet the first ones' real mistakes.
        order = self._random.permutation(len(examples))
        self._first_rows, self._second_rows = order[:first], order[first:][:_MAX_SECOND]

    def first_trees(self) -> lightgbm.Booster:
        lesson = _Lesson()
        for _, _, columns, right in self._described(self._first_rows, "Candidates"):
            share = min(1, _WRONG_PER_DOCUMENT / len(right))
            sampled = self._random.random(len(right)) < share
            lesson.add(columns, right, np.where(right, 1, sampled / share))
        return self._grown(lesson, "Trees")

    def second_trees(self, first: lightgbm.Booster, contexts: Contexts) -> lightgbm.Booster:
        lesson = _Lesson()
        for text, candidates, columns, right in self._described(self._second_rows, "Shortlists"):
            words = contexts.describe(text, self._index.lexicon, in_training=True)
            rows, columns = shortlist(candidates, columns, chances_of(columns, first), text, words)
            lesson.add(columns, right[rows], np.ones(len(rows), np.float32))
        return self._grown(lesson, "Second trees")

    def _described(
        self, rows: Numbers, task: str
    ) -> Iterator[tuple[Text, Candidates, Columns, NDArray[np.bool]]]:
        """Each row from the other folds, with which of its candidates are right."""
        done = count(1)
        for fold in np.unique(self._folds[rows]):
            frequencies = Frequencies(self._index, np.flatnonzero(self._folds != fold))
            for row in rows[self._folds[rows] == fold].tolist():
                example = self._examples[row]
                text = Text.of(example, self._settings["title"])
                candidates, columns = featurize(text, frequencies)
                gold = {tuple(tokens(form)) for forms in example.variants for form in forms}
                if candidates:
                    yield text, candidates, columns, np.array([each in gold for each in candidates])
                self._progress.update(task, next(done), len(rows))

    def _grown(self, lesson: _Lesson, task: str) -> lightgbm.Booster:
        """Where there are rows to spare, a tenth of them say when to stop."""
        if not any(right.any() for _, right, _ in lesson.documents):
            raise UsageError(
                "The ranker has nothing to learn from: no keyphrase is in its own text, "
                "or shared with a similar document."
            )
        spared = (np.arange(len(lesson.documents)) % 10 == 9) & self.has_two_stages
        candidates = sum(len(right) for _, right, _ in lesson.documents)
        most = self._settings["trees"]
        return lightgbm.train(
            {name: self._settings[name] for name in BOOSTING}
            | _REPEATABLE
            | {
                "seed": self._settings["seed"] % 2**31,
                "min_data_in_leaf": max(20, candidates // _CANDIDATES_PER_LEAF),
                "early_stopping_round": _PATIENCE if spared.any() else 0,
            },
            lesson.dataset(~spared),
            most,
            valid_sets=[lesson.dataset(spared)] if spared.any() else None,
            callbacks=[lambda state: self._progress.update(task, state.iteration + 1, most)],
        )


def as_matrix(columns: Columns) -> Floats:
    return np.array(list(columns.values()), dtype=np.float32).T


def chances_of(columns: Columns, trees: lightgbm.Booster) -> Floats:
    return np.asarray(trees.predict(as_matrix(columns), num_threads=1))


def _folds(examples: Sequence[Example], random: np.random.Generator) -> Numbers:
    """A document's rows in several languages share keyphrases, so they share a fold."""
    keys = [example.document or example.abstract for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    if len(numbers) < 2:
        raise UsageError("The ranker needs at least two documents to learn from.")
    return random.permutation(len(numbers))[[numbers[key] for key in keys]] % _FOLDS
