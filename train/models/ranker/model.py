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
from kpcorpus.train.models.interface import Confidences, TrainableModel
from kpcorpus.train.models.ranker.confidence import Calibration, Choice, choices, without_guesses
from kpcorpus.train.models.ranker.encoder import ENCODER
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Index, Text
from kpcorpus.train.models.ranker.judge import Judge
from kpcorpus.train.models.ranker.learning import BOOSTING, Teacher
from kpcorpus.train.models.ranker.reading import Reading
from kpcorpus.train.models.ranker.strangeness import cautious, strangeness
from kpcorpus.train.runs import read_run

_ABSENT = 10
_MORE_GOLD_IF_STRANGE = 0.6
_DIGITS = 4


class Cut(NamedTuple):
    """Where a ranking of present phrases ends."""

    least: int = 3
    gold_per_expected: float = 1.35  # since some present keyphrases are no candidates


_CUT_OF_FORMAT_1 = Cut(5, 1)


@dataclass
class Ranker(TrainableModel):
    options = ("top",)
    defaults: ClassVar[Mapping[str, Any]] = {"title": True, "trees": 300, **BOOSTING}
    description = (
        "Gradient-boosted trees that rank phrases of the text and keyphrases of similar training "
        "documents.\nThe files hold the training set's keyphrases, and counts of words and pairs."
        f"\nAn `encoder.npz` and `tokenizer.json` among them derive from {ENCODER} (Apache-2.0)."
    )

    index: Index
    judge: Judge
    calibration: Calibration | None  # which runs of formats 1 and 2 lack
    title: bool
    cut: Cut = field(default_factory=Cut)
    top: int | None = None  # None lets it choose how many keyphrases each text gets

    def __post_init__(self) -> None:
        self._frequencies = Frequencies(self.index, slice(None))

    @classmethod
    def fit(
        cls, examples: Sequence[Example], settings: Mapping[str, Any], progress: Progress
    ) -> Self:
        index = Index.of(examples, settings["title"], progress)
        judge, calibration = Teacher(examples, index, settings, progress).teach()
        return cls(index, judge, calibration, settings["title"])

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        return list(map(list, self._rankings(examples, progress, cut=True)))

    @property
    def has_confidences(self) -> bool:
        return self.calibration is not None

    def confidences(
        self, examples: Sequence[Example], progress: Progress, cut: bool = True
    ) -> list[Confidences]:
        if not self.has_confidences:
            return super().confidences(examples, progress, cut)
        return self._rankings(examples, progress, cut)

    def save(self, folder: Path) -> None:
        self.index.save(folder)
        self.judge.save(folder)
        if self.calibration:
            self.calibration.save(folder)

    @classmethod
    def load(cls, folder: Path, top: int | None = None) -> Self:
        run = read_run(folder)
        title = bool(run.settings.get("title"))
        cut = _CUT_OF_FORMAT_1 if run.format_version == 1 else Cut()
        try:
            calibration = Calibration.load(folder) if run.format_version >= 3 else None
            return cls(Index.load(folder), Judge.load(folder), calibration, title, cut, top)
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

    def _rankings(
        self, examples: Sequence[Example], progress: Progress, cut: bool
    ) -> list[Confidences]:
        rankings = []
        for example in examples:
            text = Text.of(example, self.title)
            found, strange = self._choices(text, example.language)
            if cut and self.top is None:
                chances = np.array([choice.chance for choice in found])
                present = np.array([choice.present for choice in found], bool)
                found = [found[at] for at in worth_giving(chances, present, self.cut, strange)]
            best = found[: self.top]
            rankings.append({self._spelling(c, text): round(c.chance, _DIGITS) for c in best})
            progress.update("Predicting", len(rankings), len(examples))
        return rankings

    def _choices(self, text: Text, language: str) -> tuple[list[Choice], float]:
        """The text's choices, best first, and its strangeness."""
        reading = Reading.of(text, self._frequencies, self.judge.encoder)
        if reading is None:
            return [], 0
        chances = self.judge.chances(reading)
        if self.calibration:
            strange = strangeness(reading, chances, self.calibration.usual_familiarity)
            found = choices(reading, cautious(reading, chances, strange), language)
            found = self.calibration.applied(found)
            return without_guesses(found, self._frequencies.documents), strange
        candidates, columns = reading.candidates, reading.columns
        every = map(Choice, candidates, candidates.values(), columns["count"] > 0, chances.tolist())
        return sorted(every, key=lambda choice: -choice.chance), 0

    def _spelling(self, choice: Choice, text: Text) -> str:
        if choice.positions:
            return text.spelling(choice.positions[0], len(choice.phrase))
        return self.index.lexicon.keyphrases[self.index.lexicon.phrase_numbers[choice.phrase]]


def worth_giving(
    chances: Floats, present: NDArray[np.bool], cut: Cut, strange: float = 0
) -> Numbers:
    """Of a ranking, the present phrases that give the best expected F1, and the best absent."""
    rows = np.flatnonzero(present)
    expected_gold = (cut.gold_per_expected + _MORE_GOLD_IF_STRANGE * strange) * chances[rows].sum()
    expected_f1 = np.cumsum(chances[rows]) / (np.arange(1, len(rows) + 1) + expected_gold)
    count = max(int(expected_f1.argmax()) + 1, cut.least) if len(rows) else 0
    return np.sort(np.concatenate([rows[:count], np.flatnonzero(~present)[:_ABSENT]]))
