"""The memory of a forward and backward pass, counted tensor by tensor."""

from typing import Any
from weakref import WeakSet, finalize

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from harness.fine_tuning import (
    GPU_BYTES,
    RandomSeq2Seq,
    random_examples,
)
from kpcorpus.train.models.neural.batches import TokenBudget
from kpcorpus.train.models.neural.hardware import Hardware

# Tokens of source and target: the corners of what the presets allow, and a usual row.
SHAPES = ((1024, 8), (1024, 128), (1024, 256), (400, 32), (64, 8), (24, 128), (24, 256))
BATCH = 128


class Card(Hardware):
    def memory(self) -> int:
        return GPU_BYTES


class Storages(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.live = self.peak = 0
        self._known: WeakSet[torch.UntypedStorage] = WeakSet()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        self.count(tree_leaves(result))
        return result

    def count(self, values: Any) -> None:
        for storage in (each.untyped_storage() for each in values if torch.is_tensor(each)):
            if storage not in self._known:
                self._known.add(storage)
                self._add(storage.nbytes())
                finalize(storage, self._add, -storage.nbytes())

    def _add(self, size: int) -> None:
        self.live += size
        self.peak = max(self.peak, self.live)


def peaks(network: Any, shapes: Any = SHAPES) -> dict[tuple[int, int, int], int]:
    """Bytes, by the rows, source tokens and target tokens of the micro-batch that 24 GB gets."""
    generator, found = RandomSeq2Seq(network.train()), {}
    budget = TokenBudget.for_training(generator, Card(torch.device("cuda"), "fp16"))
    weights = list(network.parameters())
    for weight in weights:
        weight.grad = torch.zeros_like(weight)
    moments = [torch.empty_like(weight) for weight in weights for _ in range(2)]
    for shape in shapes:
        micro_batch = next(budget.split(random_examples([shape] * BATCH)))
        with Storages() as storages:
            storages.count([*weights, *(weight.grad for weight in weights), *moments])
            with torch.autocast(network.device.type, torch.float16):
                loss = generator.loss(micro_batch)
            loss.backward()
        found[len(micro_batch), *shape] = storages.peak
    return found
