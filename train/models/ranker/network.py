"""A small neural network that reranks the shortlist beside the reranker's trees.

It reads their features and also the words' vectors, of which trees make little. The two err
differently, so their mean is better than either. Only training needs torch.

On Papyrus's validation rows, attention among the candidates, a listwise loss, gated units and twice
the epochs each gained the mean under 0.3% in log loss. Twice the rows gained the network 1.2%.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from kpcorpus.progress import Progress
from kpcorpus.train.models.ranker.index import Floats, Phrase, root

_FILE = "network.npz"
_Z_SCORES = np.linspace(-3.2, 3.2, 33)  # that a feature's quantiles are mapped to
_TEXTS_FOR_QUANTILES = 600
_VECTOR_SCALE = 1 / 32
_LAYERS = (256, 64)
_DROPOUT = (0.2, 0.1, 0)  # of each layer's inputs
_EPOCHS = 5
_TEXTS_PER_BATCH = 8
_LEARNING_RATE = 3e-3
_NEAR_MISS_WEIGHT = 0.3
_DECAY = 0.1


class Sample(NamedTuple):
    """One training text, with a row for each shortlisted candidate."""

    matrix: Floats
    vectors: NDArray[np.int8]
    targets: NDArray[np.float16]


@dataclass(frozen=True)
class Network:
    quantiles: Floats  # a row for each feature
    layers: list[Floats]  # each one's weights, with its biases as the last row

    @classmethod
    def fit(cls, samples: Sequence[Sample], seed: int, progress: Progress) -> Self:
        import torch
        from torch import nn

        some = samples[:: len(samples) // _TEXTS_FOR_QUANTILES + 1]
        quantiles = np.array(list(map(_quantiles, np.vstack([one.matrix for one in some]).T)))
        normalised = [_normalised(one.matrix, quantiles) for one in samples]
        features, dimensions, outputs = (array.shape[1] for array in samples[0])
        sizes = pairwise((features + dimensions, *_LAYERS, outputs))
        weights = torch.tensor([1] + [_NEAR_MISS_WEIGHT] * (outputs - 1))
        steps = _EPOCHS * -(-len(samples) // _TEXTS_PER_BATCH)

        def loss_of(batch: list[int]) -> torch.Tensor:
            vectors = np.vstack([samples[n].vectors for n in batch])
            targets = torch.from_numpy(np.vstack([samples[n].targets for n in batch])).float()
            values = torch.from_numpy(_inputs(np.vstack([normalised[n] for n in batch]), vectors))
            lengths = torch.tensor([len(normalised[n]) for n in batch])
            for layer, rate in zip(linears, _DROPOUT, strict=True):
                # A text's candidates share one mask, since random numbers cost as much as a layer.
                masks = nn.functional.dropout(torch.ones(len(batch), layer.in_features), rate)
                logits = layer(values * masks.repeat_interleave(lengths, dim=0))
                values = logits.relu()
            return nn.functional.binary_cross_entropy_with_logits(logits, targets, weights)

        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            layers = nn.ModuleList(linears := [nn.Linear(*size) for size in sizes])
            optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=_DECAY, fused=True)
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimizer, _LEARNING_RATE, steps, pct_start=0.1
            )
            for epoch in range(_EPOCHS):
                for batch in torch.split(torch.randperm(len(samples)), _TEXTS_PER_BATCH):
                    optimizer.zero_grad()
                    torch.autograd.backward(loss_of(batch.tolist()))
                    optimizer.step()
                    schedule.step()
                progress.update("Learning what the words mean", epoch + 1, _EPOCHS)
        return cls(
            quantiles, [torch.vstack([n.weight.T, n.bias]).numpy(force=True) for n in linears]
        )

    def logits(self, matrix: Floats, vectors: NDArray[np.int8]) -> Floats:
        values = _inputs(_normalised(matrix, self.quantiles), vectors)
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


def targets_of(phrases: Sequence[Phrase], gold: set[Phrase]) -> NDArray[np.float16]:
    """Label each phrase for the network, which learns more from near misses than from hits alone.

    The columns say whether it is a keyphrase, has the roots of one, is part of one or holds one,
    and what share of its roots are in any.
    """
    wanted = [set(map(root, keyphrase)) for keyphrase in gold if keyphrase]
    every = set().union(*wanted)
    rows = []
    for phrase in phrases:
        own = set(map(root, phrase))
        within, around = any(map(own.__lt__, wanted)), any(map(own.__gt__, wanted))
        rows.append((phrase in gold, own in wanted, within, around, len(own & every) / len(own)))
    return np.array(rows, np.float16)


def _quantiles(column: Floats) -> Floats:
    known = column[~np.isnan(column)]
    return np.asarray(np.quantile(known if len(known) else [0], ndtr(_Z_SCORES)), np.float32)


def _normalised(matrix: Floats, quantiles: Floats) -> NDArray[np.float16]:
    """Map features to z-scores. A tied value gets its score nearest to 0, and a missing one 0."""

    def highest(columns: Floats, knots: Floats) -> Floats:
        pairs = zip(columns.astype(float), knots.astype(float), strict=True)
        return np.array([np.interp(*pair, _Z_SCORES) for pair in pairs])

    scores = np.clip(0, -highest(-matrix.T, -quantiles[:, ::-1]), highest(matrix.T, quantiles))
    return np.ascontiguousarray(np.nan_to_num(scores.T, copy=False), np.float16)


def _inputs(normalised: NDArray[np.float16], vectors: NDArray[np.int8]) -> Floats:
    return np.hstack([normalised, vectors * np.float32(_VECTOR_SCALE)], dtype=np.float32)
