"""Keyphrases for many rows: sorted by length, in batches that fit, and shared among processes."""

from collections.abc import Callable, Sequence

import torch
from accelerate.utils import gather_object

from kpcorpus.train.neural.encoded import Encoded
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.neural.hardware import Hardware
from kpcorpus.train.neural.micro_batches import TokenBudget, longest_first

_TOKENS_PER_TRAINING_TOKEN = 12  # decoding keeps no activations for a backward pass


def decode(
    generator: Generator,
    prompts: Sequence[Encoded],
    hardware: Hardware,
    *,
    beams: int,
    merge: bool = False,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> list[list[str]]:
    """Ranked keyphrases for each prompt, in the prompts' order."""
    ordered = longest_first(prompts)
    shares = [ordered[rank :: hardware.processes] for rank in range(hardware.processes)]
    share = shares[hardware.rank]
    tokens = generator.efficient_tokens(hardware.device) * _TOKENS_PER_TRAINING_TOKEN
    budget = TokenBudget(tokens // beams, growth=generator.max_output_tokens)
    found: list[list[str]] = []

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
