"""Fine-tuning's memory and speed, beside the paper's set-up: python -m benchmarks.fine_tuning

The models have their full size and random weights, so nothing is downloaded. GPU memory is capped
at 24 GB. `--small` runs the same code on toy models, for a machine without a GPU.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from accelerate.utils.memory import clear_device_cache
from transformers import DataCollatorForSeq2Seq, Trainer, TrainerCallback, TrainingArguments

from kpcorpus.train.models.neural.generator import Encoded
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.models.neural.seq2seq import Seq2Seq
from kpcorpus.train.models.neural.trainer import KeyphraseTrainer
from kpcorpus.train.models.torch_setup import quiet_transformers
from kpcorpus.train.presets import Settings, preset_named

GPU_BYTES = 24 * 2**30
CUDA_CONTEXT_BYTES = 2**30  # kept back for what the driver takes outside PyTorch's allocator
AIM = 4

PERCENTILES = (0, 5, 25, 50, 75, 95, 99, 100)


@dataclass(frozen=True)
class Model:
    preset: str
    network: Any  # a class of transformers, as is the tokenizer
    tokenizer: Any
    vocabulary: int
    million_weights: int  # of the real checkpoint
    paper_micro_batch: int
    sources: tuple[int, ...]  # token counts at PERCENTILES
    targets: tuple[int, ...]


# The counts are those of the Papyrus dev files: of Papyrus-e with BART's tokenizer, and of
# Papyrus-e and -f with XLM-R's, which has mBART-50's vocabulary.
MODELS = {
    "bart-large": Model(
        preset="bart-e",
        network=transformers.BartForConditionalGeneration,
        tokenizer=transformers.BartTokenizer,
        vocabulary=50_265,
        million_weights=406,
        paper_micro_batch=2,
        sources=(28, 133, 248, 339, 479, 781, 1024, 1024),
        targets=(3, 14, 21, 27, 37, 55, 73, 128),
    ),
    "mbart-50": Model(
        preset="bart-m",
        network=transformers.MBartForConditionalGeneration,
        tokenizer=transformers.MBart50Tokenizer,
        vocabulary=250_054,
        million_weights=611,
        paper_micro_batch=1,
        sources=(23, 159, 310, 424, 613, 1017, 1024, 1024),
        targets=(3, 15, 25, 33, 43, 62, 80, 128),
    ),
}
FULL_SIZE = {"layers": 12, "attention_heads": 16, "ffn_dim": 4096}
SMALL_SIZE = {"layers": 1, "attention_heads": 1, "ffn_dim": 32}

SetUp = Callable[[Model, Any, list[Encoded], Settings, Path], Trainer]


def random_network(model: Model, small: bool) -> Any:
    size = SMALL_SIZE if small else FULL_SIZE
    config = model.network.config_class(
        vocab_size=1000 if small else model.vocabulary,
        d_model=16 if small else 1024,
        max_position_embeddings=1024,
        decoder_start_token_id=2,
        **{f"{side}_{name}": size[name] for side in ("encoder", "decoder") for name in size},
    )
    network = model.network(config)
    if not small and round(network.num_parameters() / 1e6) != model.million_weights:
        sys.exit(f"{model.network.__name__} has not the size of the real checkpoint.")
    return network


def random_examples(model: Model, count: int, longest: bool) -> list[Encoded]:
    random = np.random.default_rng(0)

    def ids(lengths: tuple[int, ...]) -> Any:
        percentile = 100 if longest else random.uniform(0, 100)
        length = round(np.interp(percentile, PERCENTILES, lengths))
        return random.integers(4, 1000, length, dtype=np.int32)

    return [Encoded(ids(model.sources), ids(model.targets)) for _ in range(count)]


def ours(
    model: Model, network: Any, examples: list[Encoded], settings: Settings, out: Path
) -> Trainer:
    generator = Seq2Seq(network, model.tokenizer(), settings)
    trainer = KeyphraseTrainer(generator, examples, settings, Hardware.find(settings), out)
    trainer.fit_budget()
    return trainer


def paper(
    model: Model, network: Any, examples: list[Encoded], settings: Settings, out: Path
) -> Trainer:
    """The stock trainer. It gets fused attention and optimiser too, to compare batching alone."""
    arguments = TrainingArguments(
        output_dir=str(out),
        num_train_epochs=1,
        per_device_train_batch_size=model.paper_micro_batch,
        gradient_accumulation_steps=settings.batch_size // model.paper_micro_batch,
        fp16=torch.cuda.is_available(),
        dataloader_pin_memory=torch.cuda.is_available(),
        save_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )
    rows = [{"input_ids": e.source.tolist(), "labels": e.target.tolist()} for e in examples]
    collator = DataCollatorForSeq2Seq(model.tokenizer())
    trainer = Trainer(network, arguments, collator, rows)
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


class StepClock(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        self.times.append(time.perf_counter())


def run(set_up: SetUp, name: str, steps: int, longest: bool, small: bool) -> tuple[float, float]:
    """Examples a second after the first step, and peak GPU memory in GB (NaN without CUDA)."""
    model = MODELS[name]
    settings = preset_named(model.preset).overridden(epochs=1, batch_size=4 if small else None)
    examples = random_examples(model, (1 + steps) * settings.batch_size, longest)
    clear_device_cache(garbage_collection=True)
    if torch.cuda.is_available():
        torch.cuda.reset_peak_memory_stats()
    clock = StepClock()
    with tempfile.TemporaryDirectory() as out, quiet_transformers():
        trainer = set_up(model, random_network(model, small), examples, settings, Path(out))
        trainer.add_callback(clock)
        trainer.train()
    peak = torch.cuda.max_memory_reserved() / 2**30 if torch.cuda.is_available() else np.nan
    return steps * settings.batch_size / (clock.times[-1] - clock.times[0]), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="toy models and batches of 4")
    parser.add_argument("--steps", type=int, default=8, help="optimiser steps to time")
    options = parser.parse_args()
    if torch.cuda.device_count() > 1:
        parser.error("choose one GPU with CUDA_VISIBLE_DEVICES")
    if torch.cuda.is_available():
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(
            min(1.0, (GPU_BYTES - CUDA_CONTEXT_BYTES) / total)
        )
    elif not options.small:
        parser.error("the full-size models need an NVIDIA GPU; --small runs without one")

    print(
        f"{Hardware.find(preset_named('bart-e')).name}, {'toy' if options.small else 'full'} size"
    )
    print(f"{'Model':12}{'Set-up':10}{'Peak GB at 1,024 tokens':>25}{'Examples/s':>12}")
    for name in MODELS:
        speeds = []
        for label, set_up in (("paper", paper), ("kpcorpus", ours), ("no cuDNN", ours)):
            # Its attention is said to be slow where each batch has another shape, as ours have.
            torch.backends.cuda.enable_cudnn_sdp(label != "no cuDNN")
            _, peak = run(set_up, name, 1, longest=True, small=options.small)
            speeds.append(run(set_up, name, options.steps, longest=False, small=options.small)[0])
            memory = "unmeasured" if np.isnan(peak) else f"{peak:.1f}"
            print(f"{name:12}{label:10}{memory:>25}{speeds[-1]:>12.1f}")
        print(f"{name}: {speeds[1] / speeds[0]:.1f} times the paper's speed (aim on a GPU: {AIM})")


if __name__ == "__main__":
    main()
