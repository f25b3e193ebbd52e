"""What the neural models share: their interface, and their examples as tensors.

This file, `batches`, `hardware` and `trainer` need only torch, transformers and accelerate, so that
`make gpu-check` runs on a bare GPU machine.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

if TYPE_CHECKING:
    from kpcorpus.dataset.examples import Example

Ids = NDArray[np.int32]  # as lists of Python integers, KPTimes would take several gigabytes

IGNORED = -100  # the label of padding

# Bytes that training keeps in half precision, as `python -m benchmarks.peak_memory` counts them:
_SOURCE_BYTES, _TARGET_BYTES = 64, 80  # for a token, in each layer and dimension
_LOGIT_BYTES = 14  # for a target token and each word of the vocabulary


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    source: Ids
    target: Ids  # to learn from, or to continue when predicting
    source_truncated: bool = False
    target_truncated: bool = False
    unknown_words: tuple[str, ...] = ()  # what the ids past the vocabulary's end stand for


class Footprint(NamedTuple):
    """The bytes that a token of the source and one of the target take during training."""

    source: int
    target: int
    lightness: int = 1  # how many of its tokens are the work of one of a transformer

    @classmethod
    def of(cls, config: Any) -> Footprint:
        """That of a transformer. In mBART-50 the logits make a target token cost the most."""
        sizes = config.get_text_config(decoder=True)
        units = sizes.hidden_size * sizes.num_hidden_layers
        return cls(_SOURCE_BYTES * units, _TARGET_BYTES * units + _LOGIT_BYTES * sizes.vocab_size)


class Generator(Protocol):
    tokenizer: Any  # of transformers, or None
    footprint: Footprint
    max_input_tokens: int
    validation_beams: int  # the narrowest search that gives a list of keyphrases
    max_output_tokens: int
    languages: frozenset[str]  # those that it has a code for, if it takes one

    @property
    def network(self) -> torch.nn.Module: ...

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        """The rows with their keyphrases as targets."""

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        """The rows without their keyphrases."""

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        """The negative log-likelihood, summed over the target tokens."""

    def generate(
        self, prompts: Sequence[Encoded], beams: int, merge: bool
    ) -> Sequence[Collection[str]]:
        """Ranked keyphrases for each prompt."""

    def save(self, folder: Path) -> None: ...


def as_ids(values: Sequence[int]) -> Ids:
    return np.array(values, dtype=np.int32)


def max_positions(network: Any) -> int:
    return getattr(network.config, "max_position_embeddings", None) or 2**31


def padded(
    sequences: Iterable[Ids], padding: int, device: torch.device, side: str = "right"
) -> torch.Tensor:
    """One tensor, as wide as the longest of the sequences."""
    rows = [torch.from_numpy(sequence) for sequence in sequences]
    return pad_sequence(rows, True, padding, side).to(device, torch.long)


def masked_inputs(
    sequences: Iterable[Ids], padding: int, device: torch.device, side: str = "right"
) -> dict[str, torch.Tensor]:
    """A causal model is padded on the left, so that all rows continue at one place."""
    ids = padded(sequences, IGNORED, device, side)
    real = ids != IGNORED
    return {"input_ids": ids.masked_fill(~real, padding), "attention_mask": real.long()}


def summed_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A network's own loss is a mean, which cannot be added up over micro-batches."""
    flat = logits.flatten(0, 1).float()
    return cross_entropy(flat, labels.flatten(), ignore_index=IGNORED, reduction="sum")


def seq2seq_loss(
    network: Any, examples: Sequence[Encoded], start: int, padding: int
) -> torch.Tensor:
    labels = padded((example.target for example in examples), IGNORED, network.device)
    previous = pad(labels[:, :-1], (1, 0), value=start)
    previous = previous.masked_fill(previous == IGNORED, padding)
    inputs = masked_inputs((example.source for example in examples), padding, network.device)
    return summed_loss(
        network(**inputs, decoder_input_ids=previous, use_cache=False).logits, labels
    )
