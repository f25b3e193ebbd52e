"""bart-large and mBART-50 with random weights, and checks of their training on any device."""

import math
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch
import transformers
from accelerate.utils.memory import clear_device_cache
from transformers import Trainer, TrainerCallback, TrainingArguments

if "kpcorpus" not in sys.modules:  # the packages' own `__init__` would import all dependencies
    for folder in ("kpcorpus", "train", "train/models", "train/models/neural"):
        package = ModuleType(f"kpcorpus/{folder}".replace("/kpcorpus", "").replace("/", "."))
        package.__path__ = [str(Path(__file__).parents[1] / folder)]
        sys.modules[package.__name__] = package

from kpcorpus.train.models.neural.batches import (
    IGNORED,
    Encoded,
    Footprint,
    masked_inputs,
    padded,
    seq2seq_loss,
)
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.trainer import KeyphraseTrainer

GB = 2**30
GPU_BYTES = 23 * GB  # what a card of 24 GB has left beside the driver's own
AIM = 4
START, PADDING = 2, 1
PERCENTILES = (0, 5, 25, 50, 75, 95, 99, 100)
LONGEST = ((1024, 128), (1024, 256), (24, 256))  # tokens of source and target


@dataclass(frozen=True)
class Model:
    network: Any  # a class of transformers
    vocabulary: int
    million_weights: int  # of the real checkpoint
    paper_micro_batch: int
    sources: tuple[int, ...]  # token counts at PERCENTILES
    targets: tuple[int, ...]


# The counts are those of the Papyrus dev files: of Papyrus-e with BART's tokenizer, and of
# Papyrus-e and -f with XLM-R's, which has mBART-50's vocabulary.
MODELS = {
    "bart-large": Model(
        network=transformers.BartForConditionalGeneration,
        vocabulary=50_265,
        million_weights=406,
        paper_micro_batch=2,
        sources=(28, 133, 248, 339, 479, 781, 1024, 1024),
        targets=(3, 14, 21, 27, 37, 55, 73, 128),
    ),
    "mbart-50": Model(
        network=transformers.MBartForConditionalGeneration,
        vocabulary=250_054,
        million_weights=611,
        paper_micro_batch=1,
        sources=(23, 159, 310, 424, 613, 1017, 1024, 1024),
        targets=(3, 15, 25, 33, 43, 62, 80, 128),
    ),
}
FULL_SIZE = {"layers": 12, "attention_heads": 16, "ffn_dim": 4096}
SMALL_SIZE = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}

SetUp = Callable[[Model, Any, list[Encoded], Any, Path], Trainer]


class Card(Hardware):
    """Any device, as if it had 24 GB."""

    def memory(self) -> int:
        return min(super().memory(), GPU_BYTES)


class RandomSeq2Seq:
    """What the trainer needs of `Seq2Seq`, whose tokenizer would have to be downloaded."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.footprint = Footprint.of(network.config)

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        return seq2seq_loss(self.network, examples, START, PADDING)


def random_network(model: Model, small: bool = False) -> Any:
    size = SMALL_SIZE if small else FULL_SIZE
    config = model.network.config_class(
        vocab_size=100 if small else model.vocabulary,
        d_model=8 if small else 1024,
        max_position_embeddings=1024,
        decoder_start_token_id=START,
        activation_dropout=0.1,  # as in bart-large; it costs memory
        **{f"{side}_{name}": size[name] for side in ("encoder", "decoder") for name in size},
    )
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        network = model.network(config)
    if not small and round(network.num_parameters() / 1e6) != model.million_weights:
        sys.exit(f"{model.network.__name__} has not the size of the real checkpoint.")
    return network


def random_examples(lengths: Sequence[Sequence[float]]) -> list[Encoded]:
    random = np.random.default_rng(0)
    return [Encoded(*(random.integers(4, 100, round(n), np.int32) for n in two)) for two in lengths]


def papyrus_lengths(model: Model, count: int) -> list[tuple[float, float]]:
    draws = np.random.default_rng(0).uniform(0, 100, (2, count))
    sides = map(np.interp, draws, [PERCENTILES] * 2, (model.sources, model.targets))
    return list(zip(*sides, strict=True))


def ours(model: Model, network: Any, examples: list[Encoded], settings: Any, out: Path) -> Trainer:
    hardware = Card.find(settings)
    trainer = KeyphraseTrainer(RandomSeq2Seq(network), examples, settings, hardware, out)
    trainer.planned_tokens = trainer.budget.tokens
    trainer.fit_budget()
    return trainer


def paper(model: Model, network: Any, examples: list[Encoded], settings: Any, out: Path) -> Trainer:
    """The stock trainer. It gets fused attention and optimiser too, to compare batching alone."""
    arguments = TrainingArguments(
        output_dir=str(out),
        num_train_epochs=1,
        per_device_train_batch_size=model.paper_micro_batch,
        gradient_accumulation_steps=settings.batch_size // model.paper_micro_batch,
        fp16=torch.cuda.is_available(),
        dataloader_pin_memory=torch.cuda.is_available(),
        remove_unused_columns=False,
        save_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )

    def collate(batch: list[Encoded]) -> dict[str, torch.Tensor]:
        labels = padded((each.target for each in batch), IGNORED, cpu := torch.device("cpu"))
        return masked_inputs((each.source for each in batch), PADDING, cpu) | {"labels": labels}

    trainer = Trainer(network, arguments, collate, examples)
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


class StepClock(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.times.append(time.perf_counter())


@dataclass(frozen=True)
class Outcome:
    examples_a_second: float  # after the first step
    peak: float  # GB; NaN without CUDA
    backed_off: bool
    losses: list[float]


def run(
    set_up: SetUp, model: Model, lengths: Sequence[Any], batch: int, small: bool, precision: str
) -> Outcome:
    """One epoch, with the paper's other settings."""
    settings = SimpleNamespace(epochs=1, batch_size=batch, learning_rate=5e-5, warmup=0, seed=42)
    vars(settings).update(max_gradient_norm=1.0, precision=precision)
    clear_device_cache(garbage_collection=True)
    if has_gpu := torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
    clock, network = StepClock(), random_network(model, small)
    with tempfile.TemporaryDirectory() as out:
        examples = random_examples(np.ceil(np.divide(lengths, 32 if small else 1)))
        trainer = set_up(model, network, examples, settings, Path(out))
        trainer.add_callback(clock)
        trainer.train()
    return Outcome(
        (len(lengths) - batch) / (clock.times[-1] - clock.times[0]),
        torch.cuda.max_memory_reserved() / GB if has_gpu else math.nan,
        set_up is ours and trainer.budget.tokens < trainer.planned_tokens,
        [entry["loss"] for entry in trainer.state.log_history if "loss" in entry],
    )


def check(name: str, steps: int, small: bool, say: Callable[[str], None]) -> bool:
    """Say a model's figures, and tell whether they meet the aims."""
    model, batch = MODELS[name], 2 if small else 128
    worst = [
        run(ours, model, [two] * 2 * min(batch, 32), min(batch, 32), small, "fp16")
        for two in LONGEST
    ]
    backed_off, peak = any(each.backed_off for each in worst), max(each.peak for each in worst)
    memory = "unmeasured" if small else f"{peak:.1f} GB, {'with' if backed_off else 'no'} back-off"
    say(f"{name}: peak memory {memory}")

    lengths = papyrus_lengths(model, (1 + steps) * batch)
    half = run(ours, model, lengths, batch, small, "fp16")
    full = run(ours, model, lengths[: 2 * batch], batch, small, "fp32")
    same = run(ours, model, lengths[: 2 * batch], batch, small, "fp16")
    gap = abs(same.losses[0] / full.losses[0] - 1)
    learns = all(map(math.isfinite, half.losses)) and (small or half.losses[-1] < half.losses[0])
    say(
        f"{name}: the first loss in fp16 is {gap:.2%} from fp32's, "
        f"and goes from {half.losses[0]:.2f} to {half.losses[-1]:.2f}"
    )

    theirs = run(paper, model, lengths, batch, small, "fp16").examples_a_second
    torch.backends.cuda.enable_cudnn_sdp(False)  # said to be slow where shapes change, as ours do
    without = run(ours, model, lengths, batch, small, "fp16").examples_a_second
    torch.backends.cuda.enable_cudnn_sdp(True)
    speed = half.examples_a_second
    say(
        f"{name}: {speed:.1f} examples a second ({without:.1f} without cuDNN), "
        f"{speed / theirs:.1f} times the paper's {theirs:.1f} (the aim on a GPU: {AIM})"
    )
    return learns and gap < 0.02 and not backed_off and (small or speed >= AIM * theirs)
