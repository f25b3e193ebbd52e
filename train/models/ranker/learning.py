"""Growing the trees, on training rows that are described as if they had never been read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from statistics import fmean
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.models.ranker.confidence import Calibration, Choice, are_right, choices
from kpcorpus.train.models.ranker.contexts import Contexts
from kpcorpus.train.models.ranker.features import Candidates, Columns, as_matrix, featurize
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Index, Text
from kpcorpus.train.models.ranker.judge import Judge, chances_by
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
_MIN_GAIN = 1e-4  # in log loss, for which trees are worth growing
_MIN_SPARED = 400
_TRIALS = 4  # a small training set is cross-validated in so many parts
_MAX_TRIED = 1_000  # rows that the confidences are fitted to


class _Described(NamedTuple):
    row: int
    text: Text
    candidates: Candidates
    columns: Columns
    right: NDArray[np.bool]


@dataclass
class _Lesson:
    """Labelled candidates, by the row that they are of."""

    names: list[str] = field(default_factory=list)
    rows: dict[int, tuple[Floats, NDArray[np.bool], Floats]] = field(default_factory=dict)

    def add(self, row: int, columns: Columns, right: NDArray[np.bool], weights: Floats) -> None:
        kept = weights > 0
        self.names = list(columns)
        self.rows[row] = (as_matrix(columns)[kept], right[kept], weights[kept])

    def teaches(self, chosen: NDArray[np.bool]) -> bool:
        return any(right.any() for row, (_, right, _) in self.rows.items() if chosen[row])

    def dataset(self, chosen: NDArray[np.bool]) -> lightgbm.Dataset:
        parts = zip(*(each for row, each in self.rows.items() if chosen[row]), strict=True)
        matrix, labels, weights = map(np.concatenate, parts)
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
        self._documents = _documents(examples, self._random)

    def teach(self) -> tuple[Judge, Calibration]:
        if len(self._examples) < MIN_ROWS_FOR_TWO_STAGES:
            return self._one_stage()
        return self._two_stages()

    def _one_stage(self) -> tuple[Judge, Calibration]:
        """No row can be spared, so trials on parts of the rows give the size and the odds."""
        lesson = self._first_lesson(np.arange(len(self._examples)))
        judges: dict[int, Judge] = {}
        sizes = []
        for trial in range(_TRIALS):
            spared = self._documents % _TRIALS == trial
            if lesson.teaches(spared) and lesson.teaches(~spared):
                trees = self._grown(lesson, "Trial trees", spared)
                judges |= dict.fromkeys(np.flatnonzero(spared).tolist(), Judge(trees))
                sizes.append(trees.num_trees())
        size = round(fmean(sizes)) if sizes else None
        trees = self._grown(lesson, "Trees", np.zeros(len(self._examples), bool), size)
        return Judge(trees), self._calibration(judges)

    def _two_stages(self) -> tuple[Judge, Calibration]:
        """The second trees learn from other rows, so as to meet the first ones' real mistakes."""
        rows = np.argsort(self._documents, kind="stable")
        first_rows, second_rows = np.split(rows, [min(len(rows) // 3, _MAX_FIRST)])
        second_rows = second_rows[:_MAX_SECOND]
        spared = self._documents // _FOLDS % 10 == 0
        first = self._grown(self._first_lesson(first_rows), "Trees", spared)

        lexicon, title = self._index.lexicon, self._settings["title"]
        contexts = Contexts.of((Text.of(row, title) for row in self._examples), lexicon)
        lesson = _Lesson()
        for row, text, candidates, columns, right in self._described(second_rows, "Shortlists"):
            words = contexts.describe(text, lexicon, in_training=True)
            kept, columns = shortlist(candidates, columns, chances_by(first, columns), text, words)
            lesson.add(row, columns, right[kept], np.ones(len(kept), np.float32))
        # Only the number of trees was chosen on the spared rows.
        spared[second_rows[-min(len(second_rows) // 3, _MIN_SPARED) :]] = True
        judge = Judge(first, contexts, self._grown(lesson, "Second trees", spared))
        tried = second_rows[spared[second_rows]][:_MAX_TRIED]
        return judge, self._calibration(dict.fromkeys(tried.tolist(), judge))

    def _first_lesson(self, rows: Numbers) -> _Lesson:
        lesson = _Lesson()
        for row, _, _, columns, right in self._described(rows, "Candidates"):
            share = min(1, _WRONG_PER_DOCUMENT / len(right))
            sampled = self._random.random(len(right)) < share
            lesson.add(row, columns, right, np.where(right, 1, sampled / share))
        return lesson

    def _calibration(self, judges: Mapping[int, Judge]) -> Calibration:
        """`judges` has, for some rows, one that did not learn from that row."""
        found: list[Choice] = []
        right: list[bool] = []
        rows = np.fromiter(judges, np.intp)
        for row, text, candidates, columns, _ in self._described(rows, "Confidences"):
            example, lexicon = self._examples[row], self._index.lexicon
            chances = judges[row].chances(text, candidates, columns, lexicon, in_training=True)
            own = choices(candidates, columns, chances, example.language)
            found += own
            right += are_right(own, example)
        return Calibration.of(found, right)

    def _described(self, rows: Numbers, task: str) -> Iterator[_Described]:
        """Each row from the other folds, with which of its candidates are right."""
        done, folds = count(1), self._documents % _FOLDS
        for fold in np.unique(folds[rows]):
            frequencies = Frequencies(self._index, np.flatnonzero(folds != fold))
            for row in rows[folds[rows] == fold].tolist():
                example = self._examples[row]
                text = Text.of(example, self._settings["title"])
                candidates, columns = featurize(text, frequencies)
                gold = {tuple(tokens(form)) for forms in example.variants for form in forms}
                if candidates:
                    right = np.array([each in gold for each in candidates])
                    yield _Described(row, text, candidates, columns, right)
                self._progress.update(task, next(done), len(rows))

    def _grown(
        self, lesson: _Lesson, task: str, spared: NDArray[np.bool], size: int | None = None
    ) -> lightgbm.Booster:
        """The `spared` rows, if there are any, say when to stop."""
        if not lesson.teaches(~spared):
            raise UsageError(
                "The ranker has nothing to learn from: no keyphrase is in its own text, "
                "or shared with a similar document."
            )
        stops = lesson.teaches(spared)
        candidates = sum(len(right) for _, right, _ in lesson.rows.values())
        most = size or self._settings["trees"]
        return lightgbm.train(
            {name: self._settings[name] for name in BOOSTING}
            | _REPEATABLE
            | {
                "seed": self._settings["seed"] % 2**31,
                "min_data_in_leaf": max(20, candidates // _CANDIDATES_PER_LEAF),
                "early_stopping_round": _PATIENCE if stops else 0,
                "early_stopping_min_delta": _MIN_GAIN,
            },
            lesson.dataset(~spared),
            most,
            valid_sets=[lesson.dataset(spared)] if stops else None,
            callbacks=[lambda state: self._progress.update(task, state.iteration + 1, most)],
        )


def _documents(examples: Sequence[Example], random: np.random.Generator) -> Numbers:
    """A random number for each row's document, whose rows share keyphrases and so a fold."""
    keys = [example.document or example.abstract for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    if len(numbers) < 2:
        raise UsageError("The ranker needs at least two documents to learn from.")
    return random.permutation(len(numbers))[[numbers[key] for key in keys]]
