"""Validation during training, and noticing a collapse such as the Papyrus paper's mBART-50 had."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch
from transformers import TrainerState

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.neural.batches import decode
from kpcorpus.train.models.neural.generator import Generator
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.scoring.documents import ScoredDocuments
from kpcorpus.train.scoring.evaluation import scores_of
from kpcorpus.train.scoring.protocols import protocol_named

_BAD_STEPS = 3  # in a row; fp16 skips a lone overflow unharmed
_SILENT_STEPS = 100  # for which a healthy model may still write nothing


class CollapseError(KpcorpusError):
    def __init__(self, symptom: str, state: TrainerState) -> None:
        super().__init__(
            f"Training collapsed at step {state.global_step:,}: {symptom}.\n"
            "Try a lower --learning-rate, another --seed or, on a GPU, --precision bf16."
        )


@dataclass(frozen=True)
class Validator:
    generator: Generator
    rows: Sequence[Example]
    protocol: str
    hardware: Hardware
    progress: Progress

    def measure(self, state: TrainerState) -> dict[str, float]:
        protocol, rankings = protocol_named(self.protocol), self.try_on(self.rows, state)
        table = ScoredDocuments.of(self.rows, rankings, protocol, None, SILENT).table
        f1 = scores_of(table, protocol).all["f1@10"]
        self.progress.note(f"Epoch {state.epoch:.0f}: validation F1@10 {100 * f1:.1f}")
        return {"f1": f1}

    def try_on(self, rows: Sequence[Example], state: TrainerState) -> list[list[str]]:
        """Predict with the cheapest search, and stop the run if its output has collapsed."""
        prompts, beams = self.generator.prompts(rows), self.generator.validation_beams
        report = partial(self.progress.update, "Validation rows")
        found = decode(self.generator, prompts, self.hardware, beams=beams, report=report)
        predictions = list(map(list, found))
        check_output(predictions, state)
        if not any(predictions):
            self.progress.note("The model writes no keyphrases yet.")
        return predictions


def check_loss(state: TrainerState) -> None:
    recent = logged(state.log_history[-2 * _BAD_STEPS :], "loss")[-_BAD_STEPS:]
    if len(recent) == _BAD_STEPS and not any(map(math.isfinite, recent)):
        raise CollapseError("the loss is NaN or infinite", state)


def check_weights(network: torch.nn.Module, state: TrainerState) -> None:
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise CollapseError("some weights are NaN or infinite", state)


def check_output(predictions: Sequence[Sequence[str]], state: TrainerState) -> None:
    if any(predictions):
        return
    losses = logged(state.log_history, "loss")
    if state.global_step > _SILENT_STEPS or not losses[-1] < 2 * losses[0]:
        raise CollapseError(f"its output is empty for all {len(predictions):,} rows tried", state)


def logged(log: Sequence[dict[str, float]], name: str) -> list[float]:
    return [entry[name] for entry in log if name in entry]
