"""Examples as token ids."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

Ids = NDArray[np.int32]  # as lists of Python integers, KPTimes would take several gigabytes


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    source: Ids
    target: Ids  # to learn from, or to continue when predicting
    source_truncated: bool = False
    target_truncated: bool = False
    unknown_words: tuple[str, ...] = ()  # what the ids past the vocabulary's end stand for


def as_ids(values: Sequence[int]) -> Ids:
    return np.array(values, dtype=np.int32)


def padded(sequences: Iterable[Ids], padding: int, device: torch.device) -> torch.Tensor:
    """One tensor, as wide as the longest of the sequences."""
    rows = [torch.from_numpy(sequence) for sequence in sequences]
    return pad_sequence(rows, batch_first=True, padding_value=padding).to(device, torch.long)
