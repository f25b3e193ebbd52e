"""What seq2seq models and CopyRNN share: their interface, and what they read and write."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.progress import Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.presets import Settings

Ids = NDArray[np.int32]  # as lists of Python integers, KPTimes would take several gigabytes


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    source: Ids
    target: Ids  # to learn from, or to continue when predicting
    source_truncated: bool = False
    target_truncated: bool = False
    unknown_words: tuple[str, ...] = ()  # what the ids past the vocabulary's end stand for


class Generator(Protocol):
    validation_beams: int  # the narrowest search that gives a list of keyphrases
    max_output_tokens: int
    languages: frozenset[str]  # those that it has a code for, if it takes one

    @property
    def network(self) -> torch.nn.Module: ...

    def efficient_tokens(self, device: torch.device) -> int:
        """The size past which a micro-batch gains more padding than speed."""

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        """The rows with their keyphrases as targets."""

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """The rows without their keyphrases."""

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        """The negative log-likelihood, summed over the target tokens."""

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        """Ranked keyphrases for each prompt."""

    def save(self, folder: Path) -> None: ...


def as_ids(values: Sequence[int]) -> Ids:
    return np.array(values, dtype=np.int32)


def padded(sequences: Iterable[Ids], padding: int, device: torch.device) -> torch.Tensor:
    """One tensor, as wide as the longest of the sequences."""
    rows = [torch.from_numpy(sequence) for sequence in sequences]
    return pad_sequence(rows, batch_first=True, padding_value=padding).to(device, torch.long)


def source_text(row: Example, settings: Settings) -> str:
    title = row.title.strip() if settings.title else ""
    if title and not title.endswith((".", "?", "!")):
        title += "."
    return " ".join(f"{title} {row.abstract}".split())


def without_repeats(keyphrases: Iterable[str]) -> list[str]:
    """The first of each keyphrase, whatever its case. One with no word in it is left out."""
    first: dict[str, str] = {}
    for keyphrase in keyphrases:
        if tokens(keyphrase):
            first.setdefault(keyphrase.casefold(), keyphrase)
    return list(first.values())


def note_unknown_languages(
    generator: Generator, rows: Sequence[Example], progress: Progress
) -> None:
    known = generator.languages | {SEVERAL_LANGUAGES}
    lacking = Counter(row.language for row in rows if row.language not in known)
    if generator.languages and lacking:
        counts = ", ".join(f"{language} ({count:,})" for language, count in lacking.most_common())
        progress.note(f"Rows in a language unknown to the model get English's code: {counts}.")
