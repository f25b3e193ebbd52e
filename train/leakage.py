"""Which rows of a test set a model has seen in training."""

from collections.abc import Sequence
from dataclasses import dataclass

from kpcorpus.dataset.examples import Example
from kpcorpus.train.models.extractors import Baseline
from kpcorpus.train.models.registry import FoundModel
from kpcorpus.train.runs import read_fingerprints, read_run

UNKNOWN = "What it was trained on is unknown, so it cannot be checked for rows that it has seen."
_OLD_RUN = (
    "keeps no fingerprints of its training rows, as runs of kpcorpus 0.1 do not, so it cannot be "
    "checked for rows that it has seen. Train it again, or compare the DATA with: kpcorpus overlap"
)


@dataclass(frozen=True)
class Seen:
    ids: tuple[str, ...] | None  # None if nothing is known
    doubt: str | None = None  # why there may be more

    @property
    def count(self) -> int | None:
        return None if self.ids is None else len(self.ids)


def seen_in_training(model: FoundModel, examples: Sequence[Example]) -> Seen:
    if model.run is None:
        return Seen(()) if issubclass(model.family, Baseline) else Seen(None, UNKNOWN)
    fingerprints = read_fingerprints(model.run)
    if fingerprints is None:
        return Seen(None, f"This run {_OLD_RUN}")
    ids = tuple(row.id for row in examples if fingerprints.original_of(row.title, row.abstract))
    if read_run(model.run).fingerprints_whole:
        return Seen(ids)
    return Seen(ids or None, f"This run went on from one that {_OLD_RUN}")
