"""What `predict`, `benchmark` and `train` need of a model, be it ours or another package's."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.limits import MAX_FIELD_CHARACTERS
from kpcorpus.progress import Progress
from kpcorpus.train.presets import Settings
from kpcorpus.train.runs import Run
from kpcorpus.train.training_data import TrainingData

Confidences = dict[str, float]  # keyphrases, best first, each with its chance of being an author's


class Model(ABC):
    """A model that `predict` makes by calling its class.

    `options` names those of `predict` that it takes, such as `title`. It gets each as a keyword
    argument if the user gave it. Any other is refused, but for `top`, which cuts every ranking.
    """

    options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        """Keyphrases for each example, best first. It must read no example's gold."""

    @property
    def has_confidences(self) -> bool:
        return False

    def confidences(
        self, examples: Sequence[Example], progress: Progress, cut: bool = True
    ) -> list[Confidences]:
        """What `predict` gives, with calibrated probabilities, if the model `has_confidences`.

        Without `cut`, it goes on to every keyphrase that the model can stand behind.
        """
        raise UsageError(
            "This model gives no confidences. "
            "Train one that does, with: kpcorpus train DATA --model ranker --out DIR"
        )


class TrainableModel(Model):
    """A model that `train` fits, tests and saves in a run's folder, and `predict` loads from it."""

    defaults: ClassVar[Mapping[str, Any]] = {}  # an option of `train` overrides its namesake
    description: ClassVar[str] = ""  # for the model card

    @classmethod
    @abstractmethod
    def fit(
        cls, examples: Sequence[Example], settings: Mapping[str, Any], progress: Progress
    ) -> Self:
        """`settings` holds `defaults` as overridden, `seed` and `protocol`. They are recorded."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write its files in `folder`, which exists."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Read them back. The `options` that the user gave come here, as keyword arguments."""


@runtime_checkable
class ResumableModel(Protocol):
    """A model that takes a preset, and writes its own run so as to resume it. It is not public."""

    @classmethod
    def train(
        cls, data: TrainingData, settings: Settings, folder: Path, progress: Progress
    ) -> Run: ...

    @classmethod
    def load(cls, folder: Path) -> Model: ...


def checked_rankings(
    model: Model, examples: Sequence[Example], progress: Progress, top: int | None = None
) -> list[list[str]]:
    """The model's predictions. A slip in someone else's model must not become a wrong score."""
    _check_lengths(examples)
    given: object = model.predict(examples, progress)
    method = f"{type(model).__module__}.{type(model).__qualname__}.predict"
    rule = "It must return a list of strings for each row, in the rows' order."
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping | set):
        raise KpcorpusError(f"{method} returned {reprlib.repr(given)}. {rule}")
    rankings = list(given)
    if len(rankings) != len(examples):
        raise KpcorpusError(
            f"{method} returned {len(rankings):,} results for {len(examples):,} rows. {rule}"
        )
    for example, ranking in zip(examples, rankings, strict=True):
        if not (isinstance(ranking, list | tuple) and all(isinstance(k, str) for k in ranking)):
            raise KpcorpusError(
                f"{method} returned {reprlib.repr(ranking)} for the row {example.id!r}. {rule}"
            )
    return [list(map(str, ranking[:top])) for ranking in rankings]


def checked_confidences(
    model: Model,
    examples: Sequence[Example],
    progress: Progress,
    top: int | None = None,
    cut: bool = True,
) -> list[Confidences]:
    """The model's keyphrases with their confidences, at most `top` for each example."""
    _check_lengths(examples)
    return [dict(islice(each.items(), top)) for each in model.confidences(examples, progress, cut)]


def _check_lengths(examples: Sequence[Example]) -> None:
    for example in examples:
        if len(example.title) + len(example.abstract) > MAX_FIELD_CHARACTERS:
            raise UsageError(
                f"The row {example.id!r} has more than {MAX_FIELD_CHARACTERS:,} characters."
            )
