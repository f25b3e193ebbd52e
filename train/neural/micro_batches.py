"""Cutting work into pieces of similar length that fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from accelerate.utils.memory import clear_device_cache

from kpcorpus.errors import KpcorpusError
from kpcorpus.train.neural.encoded import Encoded
from kpcorpus.train.neural.hardware import is_out_of_memory

Result = TypeVar("Result")

_BACK_OFF = 0.75


class TokenBudget:
    """How many tokens, padding included, go through the network at once."""

    def __init__(self, tokens: int, growth: int = 0) -> None:
        self.tokens = tokens
        self._growth = growth  # the tokens that decoding may add to each example
        self._current: list[Encoded] = []

    def split(self, examples: Iterable[Encoded]) -> Iterator[list[Encoded]]:
        """Runs of consecutive examples within the budget. One that is above it goes alone."""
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

    def _cost(self, batch: list[Encoded]) -> int:
        source = max(len(example.source) for example in batch)
        target = max(len(example.target) for example in batch)
        return len(batch) * (source + target + self._growth)


def longest_first(examples: Iterable[Encoded]) -> list[Encoded]:
    return sorted(examples, key=lambda example: len(example.source), reverse=True)
