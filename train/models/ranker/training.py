"""Training the cascade, on rows that are featurized with the statistics of the other folds."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress, count
from statistics import fmean, median
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from httpx2 import HTTPError
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.models.ranker.cascade import Cascade
from kpcorpus.train.models.ranker.confidence import Calibration, distinct, familiarity
from kpcorpus.train.models.ranker.contexts import Contexts
from kpcorpus.train.models.ranker.embeddings import ENCODER, Embeddings
from kpcorpus.train.models.ranker.features import Features, as_matrix
from kpcorpus.train.models.ranker.index import Floats, Frequencies, Index, Numbers, Phrase, Text
from kpcorpus.train.models.ranker.network import Network, Sample, targets_of
from kpcorpus.train.models.ranker.shortlist import Featurized, shortlist

BOOSTING: dict[str, str | float] = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 63,
    "feature_fraction": 0.25,
    "lambda_l2": 20.0,
    "max_bin": 63,
}
MIN_ROWS_FOR_RERANKER = 1_000
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
_FOLDS = 8
_MAX_FIRST_ROWS, _MAX_RERANKER_ROWS = 2_000, 20_000  # all rows are indexed; each of these is 0.2 MB
_MAX_HELD_OUT = 800  # rows that stop the reranker's trees, and that the confidences are fitted to
_CROSS_VALIDATION_PARTS = 4
_NEGATIVES_PER_ROW = 80  # a sample of the wrong candidates, weighted to stand for all
_PATIENCE = 20  # trees
_CANDIDATES_PER_LEAF = 1_500  # a leaf holds at least one in so many
_MIN_GAIN, _MIN_GAIN_OF_FEW = 1e-5, 1e-4  # in log loss; few rows cannot show a smaller one
_MASKED_ROWS = 0.08
_MASKED_WORDS = (0.4, 1.2)  # the share of such a row's words, drawn evenly; often all
_MASKED_LANGUAGES = 0.25  # the share of such rows that get no word frequencies either


class _Labelled(NamedTuple):
    """One row's candidates, as trees learn from them."""

    names: list[str]
    matrix: Floats
    right: NDArray[np.bool]
    weights: NDArray[Any]

    @classmethod
    def of(cls, features: Features, right: NDArray[np.bool], weights: NDArray[Any]) -> "_Labelled":
        names = list(features)
        return cls(names, np.ascontiguousarray(as_matrix(features, names)), right, weights)


class Trainer:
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
        self._documents = _shuffled_documents(examples, self._random)
        self._embeddings: Embeddings | None = None
        self._is_masked = np.zeros(len(examples), bool)

    def train(self) -> tuple[Cascade, Calibration]:
        is_small = len(self._examples) < MIN_ROWS_FOR_RERANKER
        return self._one_stage() if is_small else self._two_stages()

    def _one_stage(self) -> tuple[Cascade, Calibration]:
        """Learn from every row. Cross-validation gives the number of trees and the calibration."""
        labelled = self._label_candidates(np.arange(len(self._examples)))
        cascades: dict[int, Cascade] = {}
        sizes = []
        for part in range(_CROSS_VALIDATION_PARTS):
            held_out = self._documents % _CROSS_VALIDATION_PARTS == part
            training, validation = _split(labelled, held_out)
            if _has_positives(training) and _has_positives(validation):
                trees = self._boost("Cross-validating", training, validation)
                cascades |= dict.fromkeys(np.flatnonzero(held_out).tolist(), Cascade(trees))
                sizes.append(trees.num_trees())
        size = round(fmean(sizes)) if sizes else None
        trees = self._boost("Learning to find keyphrases", list(labelled.values()), [], size)
        return Cascade(trees), self._calibrate(cascades)

    def _two_stages(self) -> tuple[Cascade, Calibration]:
        """Train the reranker on other rows than the first stage, whose real mistakes it meets."""
        rows = np.argsort(self._documents, kind="stable")
        first_rows, later_rows = np.split(rows, [min(len(rows) // 3, _MAX_FIRST_ROWS)])
        later_rows = later_rows[:_MAX_RERANKER_ROWS]
        calibrating = later_rows[-min(len(later_rows) // 3, _MAX_HELD_OUT) :]
        held_out = np.isin(np.arange(len(rows)), [*first_rows[::10], *calibrating])
        self._is_masked = (self._random.random(len(rows)) < _MASKED_ROWS) & ~held_out
        self._embeddings = self._download_embeddings()

        labelled = self._label_candidates(first_rows)
        trees = self._boost("Learning to find keyphrases", *_split(labelled, held_out))
        texts = (Text.of(example, self._settings["title"]) for example in self._examples)
        contexts = Contexts.of(texts, self._index.lexicon)
        labelled, samples = self._label_shortlists(later_rows, Cascade(trees), contexts)
        reranker = self._boost("Learning to rank keyphrases", *_split(labelled, held_out))
        training = [sample for row, sample in samples.items() if not held_out[row]]
        network = Network.fit(training, self._settings["seed"], self._progress) if samples else None
        cascade = Cascade(trees, contexts, reranker, self._embeddings, network)
        return cascade, self._calibrate(dict.fromkeys(calibrating.tolist(), cascade))

    def _download_embeddings(self) -> Embeddings | None:
        try:
            import torch  # noqa: F401  # the network needs it, and Intel Macs have none

            embeddings = Embeddings.download()
        except (ImportError, OSError, HTTPError) as error:
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            self._progress.note(
                f"The ranker learns without the word embeddings of {ENCODER}, and will be a "
                f"little worse. They could not be used: {cause}"
            )
            return None
        return embeddings.with_probe(Frequencies(self._index, slice(None)))

    def _label_candidates(self, rows: Numbers) -> dict[int, _Labelled]:
        labelled = {}
        for row, found, gold in self._featurized(rows, "Listing phrases"):
            right = np.array([phrase in gold for phrase in found.candidates.phrases])
            share = min(1, _NEGATIVES_PER_ROW / len(right))
            kept = right | (self._random.random(len(right)) < share)
            features = {name: values[kept] for name, values in found.features.items()}
            labelled[row] = _Labelled.of(features, right[kept], np.where(right[kept], 1, 1 / share))
        return labelled

    def _label_shortlists(
        self, rows: Numbers, first_stage: Cascade, contexts: Contexts
    ) -> tuple[dict[int, _Labelled], dict[int, Sample]]:
        labelled, samples = {}, {}
        for row, found, gold in self._featurized(rows, "Shortlisting phrases"):
            words = contexts.describe(found.text, self._index.lexicon, in_training=True)
            kept, features = shortlist(found, first_stage.probabilities(found), words)
            targets = targets_of([found.candidates.phrases[place] for place in kept], gold)
            labelled[row] = _Labelled.of(features, targets[:, 0] > 0, np.ones(len(kept)))
            if found.embedded:
                samples[row] = Sample(labelled[row].matrix, found.embedded.vectors(kept), targets)
        return labelled, samples

    def _calibrate(self, cascades: Mapping[int, Cascade]) -> Calibration:
        """Fit the calibration to some rows, each with a cascade that did not learn from it."""
        scored, familiarities = [], []
        rows = np.fromiter(cascades, np.intp)
        for row, found, _ in self._featurized(rows, "Checking confidences"):
            example = self._examples[row]
            probabilities = cascades[row].probabilities(found, in_training=True)
            scored.append((example, distinct(found, probabilities, example.language)))
            if cascades[row].reranker:
                familiarities.append(familiarity(found.features, probabilities))
        return Calibration.fit(scored, round(median(familiarities or [0]), 4))

    def _featurized(
        self, rows: Numbers, task: str
    ) -> Iterator[tuple[int, Featurized, set[Phrase]]]:
        """Yield each row as the other folds see it, with its gold keyphrases."""
        done, folds = count(1), self._documents % _FOLDS
        for fold in np.unique(folds[rows]):
            frequencies = Frequencies(self._index, np.flatnonzero(folds != fold))
            for row in rows[folds[rows] == fold].tolist():
                example = self._examples[row]
                text = Text.of(example, self._settings["title"])
                gold = {tuple(tokens(form)) for forms in example.variants for form in forms}
                if self._is_masked[row]:
                    text, gold = masked(text, gold, self._random)
                if found := Featurized.of(text, frequencies, self._embeddings):
                    yield row, found, gold
                self._progress.update(task, next(done), len(rows))

    def _boost(
        self,
        task: str,
        training: list[_Labelled],
        validation: list[_Labelled],
        size: int | None = None,
    ) -> lightgbm.Booster:
        """Grow trees until there are `size`, or until they gain nothing on `validation`."""
        if not _has_positives(training):
            raise UsageError(
                "The ranker has nothing to learn from: no keyphrase is in its own text, "
                "or shared with a similar document."
            )
        stops, rows = _has_positives(validation), training + validation
        candidates, most = sum(len(row.right) for row in rows), size or self._settings["trees"]
        min_gain = _MIN_GAIN_OF_FEW if len(rows) < _MAX_HELD_OUT else _MIN_GAIN
        return lightgbm.train(
            {name: self._settings[name] for name in BOOSTING}
            | _REPEATABLE
            | {
                "seed": self._settings["seed"] % 2**31,
                "min_data_in_leaf": max(20, candidates // _CANDIDATES_PER_LEAF),
                "early_stopping_round": _PATIENCE if stops else 0,
                "early_stopping_min_delta": min_gain,
            },
            _dataset(training),
            most,
            valid_sets=[_dataset(validation)] if stops else None,
            callbacks=[lambda state: self._progress.update(task, state.iteration + 1, most)],
        )


def masked(text: Text, gold: set[Phrase], random: np.random.Generator) -> tuple[Text, set[Phrase]]:
    """Make a row look as if training lacked its language, by enciphering most of its words.

    Embeddings and word frequencies still see the words as they are written. So the stages learn to
    do without the training set's statistics.
    """
    words = list(dict.fromkeys(text.words))
    hidden = compress(words, random.random(len(words)) < random.uniform(*_MASKED_WORDS))
    ciphers = {word: codecs.encode(word, "rot13") for word in hidden}
    language = "und" if random.random() < _MASKED_LANGUAGES else text.language
    return (
        replace(text, words=[ciphers.get(word, word) for word in text.words], language=language),
        {tuple(ciphers.get(word, word) for word in phrase) for phrase in gold},
    )


def _shuffled_documents(examples: Sequence[Example], random: np.random.Generator) -> Numbers:
    """Number each row's document at random. A document's rows share keyphrases, and so a fold."""
    keys = [example.document or example.abstract for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    if len(numbers) < 2:
        raise UsageError("The ranker needs at least two documents to learn from.")
    return random.permutation(len(numbers))[[numbers[key] for key in keys]]


def _split(
    labelled: Mapping[int, _Labelled], held_out: NDArray[np.bool]
) -> tuple[list[_Labelled], list[_Labelled]]:
    training = [one for row, one in labelled.items() if not held_out[row]]
    return training, [one for row, one in labelled.items() if held_out[row]]


def _has_positives(rows: list[_Labelled]) -> bool:
    return any(row.right.any() for row in rows)


def _dataset(rows: list[_Labelled]) -> lightgbm.Dataset:
    names, matrices, right, weights = zip(*rows, strict=True)
    return lightgbm.Dataset(
        list(matrices), np.concatenate(right), weight=np.concatenate(weights), feature_name=names[0]
    )
