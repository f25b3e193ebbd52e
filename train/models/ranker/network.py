"""A small neural network that judges the shortlist beside the second trees.

It reads their columns and also the words' vectors, of which trees make little. The two err
differently, so their mean is better than either. Only training needs torch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from kpcorpus.progress import Progress
from kpcorpus.train.models.ranker.frequencies import Floats
from kpcorpus.train.models.ranker.index import Phrase, root

_FILE = "network.npz"
_SCORES = np.linspace(-3.2, 3.2, 33)  # a column's values become those of a normal distribution
_ROWS_FOR_QUANTILES = 50_000
_VECTOR_SCALE = 1 / 32
_LAYERS = (256, 64)
_EPOCHS = 4
_BATCH = 512
_LEARNING_RATE = 2e-3
_NEAR_MISS_WEIGHT = 0.3
_DECAY = 0.1
_DROPOUT = 0.2


@dataclass(frozen=True)
class Network:
    quantiles: Floats  # a row for each column
    layers: list[Floats]  # each one's weights, with its biases as the last row

    @classmethod
    def trained(
        cls,
        matrix: Floats,
        vectors: NDArray[np.int8],
        targets: NDArray[np.float16],
        seed: int,
        progress: Progress,
    ) -> Self:
        import torch
        from torch import nn

        sample = matrix[:: len(matrix) // _ROWS_FOR_QUANTILES + 1]
        quantiles = np.array([_quantiles(column) for column in sample.T])
        scores, labels = _scores(matrix, quantiles), targets.astype(np.float32)
        sizes = (matrix.shape[1] + vectors.shape[1], *_LAYERS, targets.shape[1])
        weights = torch.tensor([1] + [_NEAR_MISS_WEIGHT] * (targets.shape[1] - 1))
        steps = _EPOCHS * -(-len(matrix) // _BATCH)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            layers = nn.ModuleList(linears := [nn.Linear(*pair) for pair in pairwise(sizes)])
            optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=_DECAY, fused=True)
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimizer, _LEARNING_RATE, steps, pct_start=0.1
            )
            for epoch in range(_EPOCHS):
                for batch in torch.split(torch.randperm(len(matrix)), _BATCH):
                    rows = batch.numpy()
                    values = torch.from_numpy(_inputs(scores[rows], vectors[rows]))
                    for layer in linears[:-1]:
                        values = nn.functional.dropout(layer(values).relu(), _DROPOUT)
                    loss = nn.functional.binary_cross_entropy_with_logits(
                        linears[-1](values), torch.from_numpy(labels[rows]), weights
                    )
                    optimizer.zero_grad()
                    torch.autograd.backward(loss)
                    optimizer.step()
                    schedule.step()
                progress.update("Network", epoch + 1, _EPOCHS)
        return cls(
            quantiles, [torch.vstack([n.weight.T, n.bias]).numpy(force=True) for n in linears]
        )

    def odds(self, matrix: Floats, vectors: NDArray[np.int8]) -> Floats:
        """The logarithm of each candidate's odds."""
        values = _inputs(_scores(matrix, self.quantiles), vectors)
        for layer in self.layers[:-1]:
            values = (values @ layer[:-1] + layer[-1]).clip(min=0)
        return np.asarray(values @ self.layers[-1][:-1, 0] + self.layers[-1][-1, 0])

    def save(self, folder: Path) -> None:
        np.savez(folder / _FILE, self.quantiles, *self.layers)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with (folder / _FILE).open("rb") as file, np.load(file) as arrays:
            quantiles, *layers = arrays.values()
        return cls(quantiles, layers)


def overlaps(phrases: Sequence[Phrase], gold: set[Phrase]) -> NDArray[np.float16]:
    """What the network learns to predict of each phrase. Near misses teach it more than hits alone.

    The columns say whether it is a keyphrase, has the roots of one, is part of one or holds one,
    and what share of its roots are in any.
    """
    wanted = [set(map(root, keyphrase)) for keyphrase in gold if keyphrase]
    every = set().union(*wanted)
    rows = []
    for phrase in phrases:
        own = set(map(root, phrase))
        within, around = any(own < each for each in wanted), any(own > each for each in wanted)
        rows.append((phrase in gold, own in wanted, within, around, len(own & every) / len(own)))
    return np.array(rows, np.float16)


def _quantiles(column: Floats) -> Floats:
    known = column[~np.isnan(column)]
    return np.asarray(np.quantile(known if len(known) else [0], ndtr(_SCORES)), np.float32)


def _scores(matrix: Floats, quantiles: Floats) -> NDArray[np.float16]:
    """A value that many share gets the score nearest to 0 of theirs, and a missing one gets 0."""
    scores = np.empty(matrix.shape, np.float16)
    for place, knots in enumerate(quantiles):
        column = matrix[:, place]
        highest = np.interp(column, knots, _SCORES)
        lowest = -np.interp(-column, -knots[::-1], _SCORES)
        scores[:, place] = np.clip(0, lowest, highest)
    return np.nan_to_num(scores, copy=False)


def _inputs(scores: NDArray[np.float16], vectors: NDArray[np.int8]) -> Floats:
    return np.hstack([scores, vectors * np.float32(_VECTOR_SCALE)], dtype=np.float32)
