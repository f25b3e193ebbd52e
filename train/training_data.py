"""The rows that a run learns from, is validated on and is tested on, read before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from kpcorpus.dataset.examples import Data, Example, note_language
from kpcorpus.dataset.memory import DataSource
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.text.copies import Fingerprints
from kpcorpus.text.matching import tokens
from kpcorpus.train.scoring.predictions import Subset

MAX_VALIDATION_ROWS = 500


@dataclass(frozen=True)
class TrainingData:
    sources: tuple[Data, ...]
    validation: tuple[Example, ...]
    tests: tuple[Subset, ...]
    language: str | None  # chosen for the rows that state none

    @property
    def rows(self) -> list[Example]:
        return [row for source in self.sources for row in source.examples]

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints.of((row.title, row.abstract) for row in self.rows)

    @property
    def languages(self) -> list[str]:
        return sorted({code for row in self.rows for code in row.languages})


def read_training_data(
    names: Sequence[DataSource],
    *,
    config: str | None,
    split: str,
    language: str | None,
    limit: int | None,
    eval_limit: int | None,
    progress: Progress,
) -> TrainingData:
    """Join the training rows of several DATA, and their validation rows. Test sets stay apart."""
    if not names:
        raise UsageError("Give at least one DATA to train on.")
    sources, tests = [], []
    validation: list[Example] = []
    for name in names:
        read = partial(read_data, name, config=config, language=language)
        sources.append(_with_keyphrases(read(split=split, limit=limit), progress))
        note_language(sources[-1], language, progress)
        others = [other for other in list_splits(name, config=config) if other != split]
        for other in others if eval_limit != 0 else ():
            if other == "validation":
                validation += read(split=other, limit=eval_limit).examples
            elif other.startswith("test"):
                tests.append(Subset.sampled(read(split=other), eval_limit))
    return TrainingData(
        tuple(sources), _spread(validation, MAX_VALIDATION_ROWS), tuple(tests), language
    )


def _with_keyphrases(data: Data, progress: Progress) -> Data:
    kept = tuple(row for row in data.examples if any(map(tokens, row.keyphrases)))
    if not kept:
        raise UsageError(f"No row of {data.name} has keyphrases to learn from.")
    if left_out := len(data.examples) - len(kept):
        progress.note(f"{left_out:,} rows of {data.name} have no keyphrases, and are left out.")
    return replace(data, examples=kept)


def _spread(rows: Sequence[Example], most: int) -> tuple[Example, ...]:
    """Evenly spaced rows, since the first ones may all be of one source or year."""
    count = min(most, len(rows))
    return tuple(rows[number * len(rows) // count] for number in range(count))
