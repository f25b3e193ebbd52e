"""What `predict`, `benchmark` and `train` need of a model, be it ours or another package's."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.limits import MAX_FIELD_CHARACTERS
from kpcorpus.progress import Progress

Confidences = dict[str, float]  # keyphrases, best first, each with its chance of being an author's


class Model(ABC):
    """A model that `predict` makes by calling its class.

    `options` names the options of `predict` that it takes, such as `title`. It gets each as a
    keyword argument if the user gave it. Any other is refused, but `top` cuts every ranking.
    """

    options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        """Give keyphrases for each example, best first, without reading the example's own."""

    @property
    def has_confidences(self) -> bool:
        return False

    def confidences(
        self, examples: Sequence[Example], progress: Progress, cut: bool = True
    ) -> list[Confidences]:
        """Predict keyphrases with calibrated probabilities, if the model `has_confidences`.

        Without `cut`, the list goes on to every keyphrase that the model can stand behind.
        """
        raise UsageError(
            "This model gives no confidences. "
            "Train one that does, with: kpcorpus train DATA --model ranker --out DIR"
        )


class SavedModel(Model):
    """A model that is kept in a run's folder, from which `predict` loads it."""

    description: ClassVar[str] = ""  # for the model card

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model's files in `folder`, which exists."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Read a saved model. The `options` that the user gave come as keyword arguments."""


class TrainableModel(SavedModel):
    """A model that `train` fits, tests and saves in a run's folder, and `predict` loads from it."""

    defaults: ClassVar[Mapping[str, Any]] = {}  # an option of `train` overrides its namesake

    @classmethod
    @abstractmethod
    def fit(
        cls, examples: Sequence[Example], settings: Mapping[str, Any], progress: Progress
    ) -> Self:
        """Learn from examples. `settings` has `defaults` as overridden, `seed` and `protocol`."""


def checked_rankings(
    model: Model, examples: Sequence[Example], progress: Progress, top: int | None = None
) -> list[list[str]]:
    """Predict, and check the result's shape: a slip in a plugin must not become a wrong score."""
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
    """Predict keyphrases with their confidences, at most `top` for each example."""
    _check_lengths(examples)
    return [dict(islice(each.items(), top)) for each in model.confidences(examples, progress, cut)]


def _check_lengths(examples: Sequence[Example]) -> None:
    for example in examples:
        if len(example.title) + len(example.abstract) > MAX_FIELD_CHARACTERS:
            raise UsageError(
                f"The row {example.id!r} has more than {MAX_FIELD_CHARACTERS:,} characters."
            )
