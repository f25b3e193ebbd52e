"""Batches of rows of similar length that fit in memory, and decoding in them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Self, TypeVar

import torch
from accelerate.utils import gather_object
from accelerate.utils.memory import clear_device_cache

from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.train.models.neural.generator import Encoded, Generator
from kpcorpus.train.models.neural.hardware import Hardware, is_out_of_memory

Result = TypeVar("Result")

_BACK_OFF = 0.75
_TOKENS_PER_TRAINING_TOKEN = 12  # decoding keeps no activations for a backward pass

_log = get_logger(__name__)


class TokenBudget:
    """How many source tokens, padding included, go through the network at once."""

    def __init__(self, tokens: int, target_weight: float = 1, growth: int = 0) -> None:
        self.tokens = tokens
        self._target_weight = target_weight  # the source tokens that a target token costs
        self._growth = growth  # the tokens that decoding may add to each example
        self._current: list[Encoded] = []

    @classmethod
    def for_training(cls, generator: Generator, hardware: Hardware) -> Self:
        """As many as are efficient, and fit beside the weights, their gradients and Adam."""
        source, target, lightness = generator.footprint
        token_bytes = source * (2 if hardware.precision == "fp32" else 1)
        fitting = hardware.spare_memory(generator.network) // token_bytes
        return cls(max(1, min(hardware.efficient_tokens * lightness, fitting)), target / source)

    @classmethod
    def for_decoding(cls, training_tokens: int, beams: int, output_tokens: int) -> Self:
        return cls(training_tokens * _TOKENS_PER_TRAINING_TOKEN // beams, growth=output_tokens)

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
            _log.info("Out of memory: trying again with %d tokens at once", self.tokens)

    def _cost(self, batch: list[Encoded]) -> float:
        source = max(len(example.source) for example in batch)
        target = max(len(example.target) for example in batch)
        return len(batch) * (source + self._target_weight * target + self._growth)


def decode(
    generator: Generator,
    prompts: Sequence[Encoded],
    hardware: Hardware,
    *,
    beams: int,
    merge: bool = False,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> list[Collection[str]]:
    """Ranked keyphrases for each prompt, in the prompts' order. The processes share the work."""
    ordered = longest_first(prompts)
    shares = [ordered[rank :: hardware.processes] for rank in range(hardware.processes)]
    share = shares[hardware.rank]
    tokens = hardware.efficient_tokens * generator.footprint.lightness
    budget = TokenBudget.for_decoding(tokens, beams, generator.max_output_tokens)
    found: list[Collection[str]] = []

    def decode_the_rest() -> None:
        for batch in budget.split(share[len(found) :]):
            found.extend(generator.generate(batch, beams, merge))
            report(len(found), len(share))

    generator.network.eval()
    with torch.no_grad(), hardware.autocast():
        budget.fit(decode_the_rest)
    everyones = gather_object(found) if hardware.processes > 1 else found
    by_prompt = dict(zip((prompt for part in shares for prompt in part), everyones, strict=True))
    return [by_prompt[prompt] for prompt in prompts]


def longest_first(examples: Iterable[Encoded]) -> list[Encoded]:
    return sorted(examples, key=lambda example: len(example.source), reverse=True)
