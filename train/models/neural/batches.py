"""Rows as tensors, in batches of similar length that fit the memory.

This file, hardware.py and trainer.py need only torch, transformers and accelerate, so that
`make gpu-check` runs on a bare GPU machine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import torch
from accelerate.utils.memory import clear_device_cache
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy, pad
from torch.nn.utils.rnn import pad_sequence

from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.train.models.neural.hardware import Hardware, is_out_of_memory

if TYPE_CHECKING:
    from kpcorpus.train.models.neural.model import NeuralModel

Result = TypeVar("Result")
Ids = NDArray[np.int32]  # as lists of Python integers, KPTimes would take several gigabytes

IGNORED = -100  # the label of padding

# Bytes that training keeps in half precision, as `python -m benchmarks.peak_memory` counts them:
_SOURCE_BYTES, _TARGET_BYTES = 64, 80  # for a token, in each layer and dimension
_LOGIT_BYTES = 14  # for a target token and each word of the vocabulary
_BACK_OFF = 0.75
_TOKENS_PER_TRAINING_TOKEN = 12  # decoding keeps no activations for a backward pass

_log = get_logger(__name__)


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    """A row as token ids."""

    source: Ids
    target: Ids  # to learn from, or to continue when predicting
    source_truncated: bool = False
    target_truncated: bool = False
    unknown_words: tuple[str, ...] = ()  # what the ids past the vocabulary's end stand for


class Footprint(NamedTuple):
    """The bytes that a token of the source and one of the target take during training."""

    source: int
    target: int
    tokens_per_transformer_token: int = 1  # how many cost as much time as one of a transformer

    @classmethod
    def of(cls, config: Any) -> Footprint:
        """Estimate a transformer's footprint. In mBART-50 the logits cost the most."""
        sizes = config.get_text_config(decoder=True)
        units = sizes.hidden_size * sizes.num_hidden_layers
        return cls(_SOURCE_BYTES * units, _TARGET_BYTES * units + _LOGIT_BYTES * sizes.vocab_size)


class TokenBudget:
    """How many source tokens, padding included, go through the network at once."""

    def __init__(self, tokens: int, target_weight: float = 1, growth: int = 0) -> None:
        self.tokens = tokens
        self._target_weight = target_weight  # the source tokens that a target token costs
        self._growth = growth  # the tokens that decoding may add to each example
        self._current: list[Encoded] = []

    @classmethod
    def for_training(cls, model: NeuralModel, hardware: Hardware) -> Self:
        """Allow as many tokens as are efficient, and fit beside the weights, gradients and Adam."""
        source, target, speed = model.footprint
        token_bytes = source * (2 if hardware.precision == "fp32" else 1)
        fitting = hardware.spare_memory(model.network) // token_bytes
        return cls(max(1, min(hardware.efficient_tokens * speed, fitting)), target / source)

    @classmethod
    def for_decoding(cls, training_tokens: int, beams: int, output_tokens: int) -> Self:
        return cls(training_tokens * _TOKENS_PER_TRAINING_TOKEN // beams, growth=output_tokens)

    def split(self, examples: Iterable[Encoded]) -> Iterator[list[Encoded]]:
        """Cut examples into consecutive batches within the budget. Too long a one goes alone."""
        batch: list[Encoded] = []
        for example in examples:
            if batch and self._cost([*batch, example]) > self.tokens:
                self._current = batch
                yield batch
                batch = []
            batch.append(example)
        if batch:
            self._current = batch
            yield batch

    def fit(self, attempt: Callable[[], Result]) -> Result:
        """Run `attempt`, which calls `split`, with a smaller budget each time memory runs out."""
        while True:
            self._current = []
            try:
                return attempt()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Only here, past the handler, has the traceback let go of the attempt's tensors.
            clear_device_cache(garbage_collection=True)
            if len(self._current) <= 1:
                raise KpcorpusError(
                    "There is too little memory for even one row at a time. Free some, or choose "
                    "a smaller model, a lower --max-input-tokens or fewer --beams."
                )
            self.tokens = int(_BACK_OFF * self._cost(self._current))
            _log.info("Out of memory: trying again with %d tokens at once", self.tokens)

    def _cost(self, batch: list[Encoded]) -> float:
        source = max(len(example.source) for example in batch)
        target = max(len(example.target) for example in batch)
        return len(batch) * (source + self._target_weight * target + self._growth)


def longest_first(examples: Iterable[Encoded]) -> list[Encoded]:
    return sorted(examples, key=lambda example: len(example.source), reverse=True)


def as_ids(values: Sequence[int]) -> Ids:
    return np.array(values, dtype=np.int32)


def padded(
    sequences: Iterable[Ids], padding: int, device: torch.device, side: str = "right"
) -> torch.Tensor:
    """Stack sequences into one tensor, as wide as the longest."""
    rows = [torch.from_numpy(sequence) for sequence in sequences]
    return pad_sequence(rows, True, padding, side).to(device, torch.long)


def masked_inputs(
    sequences: Iterable[Ids], padding: int, device: torch.device, side: str = "right"
) -> dict[str, torch.Tensor]:
    """Give `input_ids` and `attention_mask`. Causal models pad on the left, to end together."""
    ids = padded(sequences, IGNORED, device, side)
    real = ids != IGNORED
    return {"input_ids": ids.masked_fill(~real, padding), "attention_mask": real.long()}


def summed_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Sum the loss over tokens: a network's own mean cannot be added up over micro-batches."""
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
