"""Growing the trees, on training rows that are described as if they had never been read."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from statistics import fmean, median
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
from kpcorpus.train.models.ranker.encoder import Encoder, taught_encoder
from kpcorpus.train.models.ranker.features import Columns, as_matrix
from kpcorpus.train.models.ranker.frequencies import Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Index, Phrase, Text
from kpcorpus.train.models.ranker.judge import Judge, chances_by
from kpcorpus.train.models.ranker.network import Network, overlaps
from kpcorpus.train.models.ranker.reading import Reading
from kpcorpus.train.models.ranker.shortlist import shortlist
from kpcorpus.train.models.ranker.strangeness import familiarity

BOOSTING: dict[str, str | float] = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 63,
    "feature_fraction": 0.25,
    "lambda_l2": 20.0,
    "max_bin": 63,
}
MIN_ROWS_FOR_TWO_STAGES = 1_000
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
_FOLDS = 8
_MAX_FIRST, _MAX_SECOND = 2_000, 13_000  # rows that each stage learns from; all are indexed
_WRONG_PER_DOCUMENT = 80  # a sample of the wrong candidates, weighted to stand for all
_PATIENCE = 20  # trees
_CANDIDATES_PER_LEAF = 1_500  # a leaf holds at least one in so many
_MIN_GAIN, _MIN_GAIN_OF_FEW = 1e-5, 1e-4  # in log loss; few rows cannot show a smaller one
_DISGUISED_SHARE = 0.08  # of the rows
_DISGUISED_WORDS = (0.4, 1.2)  # the share of such a row's words, drawn evenly; often all
_TRIALS = 4  # a small training set is cross-validated in so many parts
_MAX_TRIED = 800  # rows that stop the second trees, and that the confidences are fitted to


class _Labelled(NamedTuple):
    row: int
    reading: Reading
    right: NDArray[np.bool]
    gold: set[Phrase]


@dataclass
class _Lesson:
    """Arrays with an entry for each labelled candidate, by the row that they are of."""

    names: list[str] = field(default_factory=list)
    rows: dict[int, dict[str, NDArray[Any]]] = field(default_factory=dict)

    def add(self, row: int, columns: Columns, **arrays: NDArray[Any]) -> None:
        self.names = list(columns)
        self.rows[row] = {"matrix": as_matrix(columns), **arrays}

    def joined(self, name: str, chosen: NDArray[np.bool]) -> NDArray[Any]:
        return np.concatenate([arrays[name] for row, arrays in self.rows.items() if chosen[row]])

    def teaches(self, chosen: NDArray[np.bool]) -> bool:
        return any(arrays["right"].any() for row, arrays in self.rows.items() if chosen[row])

    def dataset(self, chosen: NDArray[np.bool]) -> lightgbm.Dataset:
        matrix, right, weights = (self.joined(n, chosen) for n in ("matrix", "right", "weights"))
        return lightgbm.Dataset(matrix, right, weight=weights, feature_name=self.names)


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
        self._encoder: Encoder | None = None
        self._disguised = np.zeros(len(examples), bool)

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
        """The second stage learns from other rows, so as to meet the first one's real mistakes."""
        rows = np.argsort(self._documents, kind="stable")
        first_rows, second_rows = np.split(rows, [min(len(rows) // 3, _MAX_FIRST)])
        second_rows = second_rows[:_MAX_SECOND]
        tried = second_rows[-min(len(second_rows) // 3, _MAX_TRIED) :]
        spared = np.isin(np.arange(len(rows)), [*first_rows[::10], *tried])
        self._disguised = (self._random.random(len(rows)) < _DISGUISED_SHARE) & ~spared
        self._encoder = taught_encoder(self._index, self._progress)

        first = self._grown(self._first_lesson(first_rows), "Trees", spared)
        texts = (Text.of(example, self._settings["title"]) for example in self._examples)
        contexts = Contexts.of(texts, self._index.lexicon)
        lesson = self._second_lesson(second_rows, first, contexts)
        second, network = self._grown(lesson, "Second trees", spared), None
        if self._encoder:
            matrix, vectors = (lesson.joined(name, ~spared) for name in ("matrix", "vectors"))
            targets, seed = lesson.joined("overlaps", ~spared), self._settings["seed"]
            network = Network.trained(matrix, vectors, targets, seed, self._progress)
        judge = Judge(first, contexts, second, self._encoder, network)
        return judge, self._calibration(dict.fromkeys(tried.tolist(), judge))

    def _first_lesson(self, rows: Numbers) -> _Lesson:
        lesson = _Lesson()
        for row, reading, right, _ in self._labelled(rows, "Candidates"):
            share = min(1, _WRONG_PER_DOCUMENT / len(right))
            kept = right | (self._random.random(len(right)) < share)
            columns = {name: values[kept] for name, values in reading.columns.items()}
            lesson.add(row, columns, right=right[kept], weights=np.where(right[kept], 1, 1 / share))
        return lesson

    def _second_lesson(self, rows: Numbers, first: lightgbm.Booster, contexts: Contexts) -> _Lesson:
        lesson = _Lesson()
        for row, reading, right, gold in self._labelled(rows, "Shortlists"):
            words = contexts.describe(reading.text, self._index.lexicon, in_training=True)
            kept, columns = shortlist(reading, chances_by(first, reading.columns), words)
            arrays = {"right": right[kept], "weights": np.ones(len(kept), np.float32)}
            if reading.meanings:
                phrases = list(reading.candidates)
                arrays["vectors"] = reading.meanings.vectors(kept)
                arrays["overlaps"] = overlaps([phrases[place] for place in kept], gold)
            lesson.add(row, columns, **arrays)
        return lesson

    def _calibration(self, judges: Mapping[int, Judge]) -> Calibration:
        """`judges` has, for some rows, one that did not learn from that row."""
        found: list[Choice] = []
        right: list[bool] = []
        familiarities = []
        for row, reading, _, _ in self._labelled(np.fromiter(judges, np.intp), "Confidences"):
            example, chances = self._examples[row], judges[row].chances(reading, in_training=True)
            own = choices(reading, chances, example.language)
            found += own
            right += are_right(own, example)
            if judges[row].second_trees:
                familiarities.append(familiarity(reading, chances))
        return Calibration.of(found, right, round(median(familiarities or [0]), 4))

    def _labelled(self, rows: Numbers, task: str) -> Iterator[_Labelled]:
        """Each row as the other folds see it, with which of its candidates are right."""
        done, folds = count(1), self._documents % _FOLDS
        for fold in np.unique(folds[rows]):
            frequencies = Frequencies(self._index, np.flatnonzero(folds != fold))
            for row in rows[folds[rows] == fold].tolist():
                example = self._examples[row]
                text = Text.of(example, self._settings["title"])
                gold = {tuple(tokens(form)) for forms in example.variants for form in forms}
                if self._disguised[row]:
                    text, gold = _disguised(text, gold, self._random)
                if reading := Reading.of(text, frequencies, self._encoder):
                    right = np.array([phrase in gold for phrase in reading.candidates])
                    yield _Labelled(row, reading, right, gold)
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
        candidates = sum(len(arrays["right"]) for arrays in lesson.rows.values())
        most = size or self._settings["trees"]
        return lightgbm.train(
            {name: self._settings[name] for name in BOOSTING}
            | _REPEATABLE
            | {
                "seed": self._settings["seed"] % 2**31,
                "min_data_in_leaf": max(20, candidates // _CANDIDATES_PER_LEAF),
                "early_stopping_round": _PATIENCE if stops else 0,
                "early_stopping_min_delta": _MIN_GAIN_OF_FEW
                if len(lesson.rows) < _MAX_TRIED
                else _MIN_GAIN,
            },
            lesson.dataset(~spared),
            most,
            valid_sets=[lesson.dataset(spared)] if stops else None,
            callbacks=[lambda state: self._progress.update(task, state.iteration + 1, most)],
        )


def _disguised(
    text: Text, gold: set[Phrase], random: np.random.Generator
) -> tuple[Text, set[Phrase]]:
    """A row as if in a language that training lacks: most of its words are unknown to the index.

    The encoder still reads them as they are written. So the stages learn to do without statistics.
    """
    words = list(dict.fromkeys(text.words))
    hidden = compress(words, random.random(len(words)) < random.uniform(*_DISGUISED_WORDS))
    ciphers = {word: codecs.encode(word, "rot13") for word in hidden}
    return (
        replace(text, words=[ciphers.get(word, word) for word in text.words]),
        {tuple(ciphers.get(word, word) for word in phrase) for phrase in gold},
    )


def _documents(examples: Sequence[Example], random: np.random.Generator) -> Numbers:
    """A random number for each row's document, whose rows share keyphrases and so a fold."""
    keys = [example.document or example.abstract for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    if len(numbers) < 2:
        raise UsageError("The ranker needs at least two documents to learn from.")
    return random.permutation(len(numbers))[[numbers[key] for key in keys]]
