"""The ranker: a model that scores a text's candidates, and chooses how many to give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self
from zipfile import BadZipFile

import lightgbm
import msgspec
import numpy as np

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.train.models.interface import Confidences, TrainableModel
from kpcorpus.train.models.ranker.cascade import Cascade
from kpcorpus.train.models.ranker.confidence import (
    Calibration,
    Scored,
    distinct,
    hedged,
    ranked,
    without_guesses,
)
from kpcorpus.train.models.ranker.embeddings import ENCODER
from kpcorpus.train.models.ranker.index import Frequencies, Index, Text
from kpcorpus.train.models.ranker.shortlist import Featurized
from kpcorpus.train.models.ranker.training import BOOSTING, Trainer
from kpcorpus.train.runs import read_run

_ABSENT = 10
_DIGITS = 4


class Cut(NamedTuple):
    """Where a ranking of present phrases ends."""

    least: int = 3
    gold_per_expected: float = 1.35  # since some present keyphrases are no candidates

    def applied(self, scored: Sequence[Scored]) -> list[Scored]:
        """Keep the present phrases that give the best expected F1, and the best absent ones."""
        present = [n for n, one in enumerate(scored) if one.present]
        absent = [n for n, one in enumerate(scored) if not one.present]
        hits = np.cumsum([scored[n].probability for n in present] or [0])
        gold = self.gold_per_expected * hits[-1]
        count = max(int(np.argmax(hits / (np.arange(len(hits)) + 1 + gold))) + 1, self.least)
        return [scored[n] for n in sorted(present[:count] + absent[:_ABSENT])]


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
    cascade: Cascade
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
        cascade, calibration = Trainer(examples, index, settings, progress).train()
        return cls(index, cascade, calibration, settings["title"])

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
        self.cascade.save(folder)
        if self.calibration:
            self.calibration.save(folder)

    @classmethod
    def load(cls, folder: Path, top: int | None = None) -> Self:
        run = read_run(folder)
        title = bool(run.settings.get("title"))
        cut = _CUT_OF_FORMAT_1 if run.format_version == 1 else Cut()
        try:
            calibration = Calibration.load(folder) if run.format_version >= 3 else None
            return cls(Index.load(folder), Cascade.load(folder), calibration, title, cut, top)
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
            scored = self._score(text, example.language)
            if cut and self.top is None:
                scored = self.cut.applied(scored)
            best = scored[: self.top]
            rankings.append({self._spelt(s, text): round(s.probability, _DIGITS) for s in best})
            progress.update("Predicting", len(rankings), len(examples))
        return rankings

    def _score(self, text: Text, language: str) -> list[Scored]:
        """Give a text's phrases, best first."""
        if not (found := Featurized.of(text, self._frequencies, self.cascade.embeddings)):
            return []
        probabilities = self.cascade.probabilities(found)
        if not self.calibration:
            return ranked(found, probabilities, range(len(probabilities)))
        out_of_domain = self.calibration.out_of_domain(found.features, probabilities)
        probabilities = hedged(found.features, probabilities, out_of_domain)
        scored = self.calibration.applied(distinct(found, probabilities, language))
        return without_guesses(scored, self._frequencies.documents)

    def _spelt(self, scored: Scored, text: Text) -> str:
        if scored.positions:
            return text.spelling(scored.positions[0], len(scored.phrase))
        return self.index.lexicon.keyphrases[self.index.lexicon.phrase_numbers[scored.phrase]]
