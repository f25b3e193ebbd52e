"""The ranker: trees that learn from the training rows' candidates, and rank those of a text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self
from zipfile import BadZipFile

import lightgbm
import msgspec
import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.models.interface import TrainableModel
from kpcorpus.train.models.ranker.features import Columns, featurize
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Index, Lexicon, Phrase, Text
from kpcorpus.train.runs import read_run

_TREES_FILE = "trees.txt"
_MIN_PRESENT = 5
_ABSENT = 10
_BOOSTING: dict[str, str | float] = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 63,
    "feature_fraction": 0.4,
    "lambda_l2": 20.0,
    "max_bin": 63,
}
_REPEATABLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}
_FOLDS = 8
_MAX_DOCUMENTS = 6_000  # that the trees learn from; all documents are indexed
_WRONG_PER_DOCUMENT = 80  # a sample of the wrong candidates, weighted to stand for all


@dataclass(frozen=True)
class Ranker(TrainableModel):
    options = ("top",)
    defaults: ClassVar[Mapping[str, Any]] = {"title": True, "trees": 300, **_BOOSTING}
    description = (
        "Gradient-boosted trees that rank phrases of the text and keyphrases of similar training "
        "documents.\nThe files hold the training set's keyphrases and word counts."
    )

    index: Index
    trees: lightgbm.Booster
    title: bool
    top: int | None = None  # None lets it choose how many keyphrases each text gets

    @classmethod
    def fit(
        cls, examples: Sequence[Example], settings: Mapping[str, Any], progress: Progress
    ) -> Self:
        title, seed, count = settings["title"], settings["seed"], settings["trees"]
        index = Index.of(examples, title, progress)
        trees = lightgbm.train(
            {name: settings[name] for name in _BOOSTING} | _REPEATABLE | {"seed": seed % 2**31},
            _labelled_candidates(examples, index, title, seed, progress),
            count,
            callbacks=[lambda state: progress.update("Trees", state.iteration + 1, count)],
        )
        return cls(index, trees, title)

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        frequencies = Frequencies(self.index, slice(None))
        rankings = []
        for example in examples:
            rankings.append(self._rank(Text.of(example, self.title), frequencies))
            progress.update("Predicting", len(rankings), len(examples))
        return rankings

    def save(self, folder: Path) -> None:
        self.index.save(folder)
        (folder / _TREES_FILE).write_text(self.trees.model_to_string(), "utf-8")

    @classmethod
    def load(cls, folder: Path, top: int | None = None) -> Self:
        title = bool(read_run(folder).settings.get("title"))
        try:
            trees = (folder / _TREES_FILE).read_text("utf-8")
            if "\nend of parameters\n" not in trees:  # LightGBM would crash the process
                raise ValueError(f"{_TREES_FILE} is cut short")
            return cls(Index.load(folder), lightgbm.Booster(model_str=trees), title, top)
        except (
            OSError,
            ValueError,
            KeyError,
            EOFError,
            BadZipFile,
            msgspec.DecodeError,
            lightgbm.basic.LightGBMError,
        ) as error:
            raise UsageError(f"The ranker in {folder} is damaged: {error}") from None

    def _rank(self, text: Text, frequencies: Frequencies) -> list[str]:
        candidates, columns = featurize(text, frequencies)
        if not candidates:
            return []
        chances = np.asarray(self.trees.predict(_as_matrix(columns), num_threads=1))
        order = np.argsort(-chances, kind="stable")
        if self.top is None:
            order = order[worth_giving(chances[order], columns["count"][order] > 0)]
        phrases = list(candidates)
        best = (phrases[row] for row in order[: self.top])
        return [_spelling(phrase, candidates[phrase], text, frequencies.lexicon) for phrase in best]


def _as_matrix(columns: Columns) -> Floats:
    return np.array(list(columns.values()), dtype=np.float32).T


def worth_giving(chances: Floats, present: NDArray[np.bool]) -> Numbers:
    """Of a ranking, the present phrases that give the best expected F1, and the best absent."""
    rows = np.flatnonzero(present)
    expected_hits = np.cumsum(chances[rows])
    expected_f1 = expected_hits / (np.arange(1, len(rows) + 1) + chances[rows].sum())
    count = max(int(expected_f1.argmax()) + 1, _MIN_PRESENT) if len(rows) else 0
    return np.sort(np.concatenate([rows[:count], np.flatnonzero(~present)[:_ABSENT]]))


def _spelling(phrase: Phrase, positions: list[int], text: Text, lexicon: Lexicon) -> str:
    if positions:
        return text.spelling(positions[0], len(phrase))
    return lexicon.keyphrases[lexicon.phrase_numbers[phrase]]


def _labelled_candidates(
    examples: Sequence[Example], index: Index, title: bool, seed: int, progress: Progress
) -> lightgbm.Dataset:
    """Each document is described from the other folds, as unseen as a test document will be."""
    random = np.random.default_rng(seed)
    folds = _folds(examples, random)
    chosen = random.permutation(len(examples)) < _MAX_DOCUMENTS
    matrices, labels, weights = [], [], []
    for fold in np.unique(folds):
        frequencies = Frequencies(index, np.flatnonzero(folds != fold))
        for row in np.flatnonzero(chosen & (folds == fold)).tolist():
            candidates, columns = featurize(Text.of(examples[row], title), frequencies)
            if not candidates:
                continue
            gold = {tuple(tokens(form)) for forms in examples[row].variants for form in forms}
            right = np.array([phrase in gold for phrase in candidates])
            share = min(1, _WRONG_PER_DOCUMENT / len(right))
            kept = right | (random.random(len(right)) < share)
            matrices.append(_as_matrix(columns)[kept])
            labels.append(right[kept])
            weights.append(np.where(right[kept], 1, 1 / share))
            names = list(columns)
            progress.update("Candidates", len(labels), min(len(examples), _MAX_DOCUMENTS))
    if not any(map(np.any, labels)):
        raise UsageError(
            "The ranker has nothing to learn from: no keyphrase is in its own text, "
            "or shared with a similar document."
        )
    return lightgbm.Dataset(
        np.concatenate(matrices),
        np.concatenate(labels),
        weight=np.concatenate(weights),
        feature_name=names,
    )


def _folds(examples: Sequence[Example], random: np.random.Generator) -> Numbers:
    """A document's rows in several languages share keyphrases, so they share a fold."""
    keys = [example.document or example.abstract for example in examples]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    if len(numbers) < 2:
        raise UsageError("The ranker needs at least two documents to learn from.")
    return random.permutation(len(numbers))[[numbers[key] for key in keys]] % _FOLDS
