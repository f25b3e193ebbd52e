"""The ranker: trees that give each candidate of a text its chance of being a keyphrase."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self
from zipfile import BadZipFile

import lightgbm
import msgspec
import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.train.models.interface import TrainableModel
from kpcorpus.train.models.ranker.contexts import CONTEXTS_FILE, Contexts
from kpcorpus.train.models.ranker.features import featurize
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Index, Lexicon, Phrase, Text
from kpcorpus.train.models.ranker.learning import BOOSTING, Teacher, chances_of
from kpcorpus.train.models.ranker.shortlist import shortlist
from kpcorpus.train.runs import read_run

_TREES_FILE, _SECOND_TREES_FILE = "trees.txt", "second-trees.txt"
_ABSENT = 10


class Cut(NamedTuple):
    """Where a ranking of present phrases ends."""

    least: int = 3
    gold_per_expected: float = 1.35  # since some present keyphrases are no candidates


_CUT_OF_FORMAT_1 = Cut(5, 1)


class _SecondStage(NamedTuple):
    trees: lightgbm.Booster
    contexts: Contexts


@dataclass
class Ranker(TrainableModel):
    options = ("top",)
    defaults: ClassVar[Mapping[str, Any]] = {"title": True, "trees": 300, **BOOSTING}
    description = (
        "Gradient-boosted trees that rank phrases of the text and keyphrases of similar training "
        "documents.\nThe files hold the training set's keyphrases, and counts of words and pairs."
    )

    index: Index
    trees: lightgbm.Booster
    second: _SecondStage | None  # which small training sets and runs of format 1 lack
    title: bool
    cut: Cut = field(default_factory=Cut)
    top: int | None = None  # None lets it choose how many keyphrases each text gets

    def __post_init__(self) -> None:
        self._frequencies = Frequencies(self.index, slice(None))

    @classmethod
    def fit(
        cls, examples: Sequence[Example], settings: Mapping[str, Any], progress: Progress
    ) -> Self:
        title = settings["title"]
        index = Index.of(examples, title, progress)
        teacher = Teacher(examples, index, settings, progress)
        trees, second = teacher.first_trees(), None
        if teacher.has_two_stages:
            contexts = Contexts.of((Text.of(row, title) for row in examples), index.lexicon)
            second = _SecondStage(teacher.second_trees(trees, contexts), contexts)
        return cls(index, trees, second, title)

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        rankings = []
        for example in examples:
            rankings.append(self._rank(Text.of(example, self.title)))
            progress.update("Predicting", len(rankings), len(examples))
        return rankings

    def save(self, folder: Path) -> None:
        self.index.save(folder)
        (folder / _TREES_FILE).write_text(self.trees.model_to_string(), "utf-8")
        if self.second:
            (folder / _SECOND_TREES_FILE).write_text(self.second.trees.model_to_string(), "utf-8")
            self.second.contexts.save(folder)

    @classmethod
    def load(cls, folder: Path, top: int | None = None) -> Self:
        run = read_run(folder)
        title = bool(run.settings.get("title"))
        cut = _CUT_OF_FORMAT_1 if run.format_version == 1 else Cut()
        try:
            second = None
            if any((folder / name).exists() for name in (_SECOND_TREES_FILE, CONTEXTS_FILE)):
                second = _SecondStage(_read(folder / _SECOND_TREES_FILE), Contexts.load(folder))
            return cls(Index.load(folder), _read(folder / _TREES_FILE), second, title, cut, top)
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

    def _rank(self, text: Text) -> list[str]:
        lexicon = self.index.lexicon
        candidates, columns = featurize(text, self._frequencies)
        if not candidates:
            return []
        chances = chances_of(columns, self.trees)
        if self.second:
            words = self.second.contexts.describe(text, lexicon, in_training=False)
            rows, wider = shortlist(candidates, columns, chances, text, words)
            chances[rows] = chances_of(wider, self.second.trees)
        order = np.argsort(-chances, kind="stable")
        if self.top is None:
            order = order[worth_giving(chances[order], columns["count"][order] > 0, self.cut)]
        phrases = list(candidates)
        best = (phrases[row] for row in order[: self.top])
        return [_spelling(phrase, candidates[phrase], text, lexicon) for phrase in best]


def worth_giving(chances: Floats, present: NDArray[np.bool], cut: Cut) -> Numbers:
    """Of a ranking, the present phrases that give the best expected F1, and the best absent."""
    rows = np.flatnonzero(present)
    expected_gold = cut.gold_per_expected * chances[rows].sum()
    expected_f1 = np.cumsum(chances[rows]) / (np.arange(1, len(rows) + 1) + expected_gold)
    count = max(int(expected_f1.argmax()) + 1, cut.least) if len(rows) else 0
    return np.sort(np.concatenate([rows[:count], np.flatnonzero(~present)[:_ABSENT]]))


def _read(path: Path) -> lightgbm.Booster:
    trees = path.read_text("utf-8")
    if "\nend of parameters\n" not in trees:  # LightGBM would crash the process
        raise ValueError(f"{path.name} is cut short")
    return lightgbm.Booster(model_str=trees)


def _spelling(phrase: Phrase, positions: list[int], text: Text, lexicon: Lexicon) -> str:
    if positions:
        return text.spelling(positions[0], len(phrase))
    return lexicon.keyphrases[lexicon.phrase_numbers[phrase]]
