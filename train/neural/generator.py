"""What training and prediction need from a model, be it a transformer or CopyRNN."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import torch

from kpcorpus.dataset.examples import Example
from kpcorpus.train.neural.encoded import Encoded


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
