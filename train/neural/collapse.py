"""Noticing that a run has stopped learning, as the Papyrus paper's mBART-50 sometimes did."""

import math
from collections.abc import Sequence

import torch
from transformers import TrainerState

from kpcorpus.errors import KpcorpusError

_BAD_STEPS = 3  # in a row; fp16 skips a lone overflow unharmed
_SILENT_STEPS = 100  # for which a healthy model may still write nothing


class CollapseError(KpcorpusError):
    def __init__(self, symptom: str, state: TrainerState) -> None:
        super().__init__(
            f"Training collapsed at step {state.global_step:,}: {symptom}.\n"
            "Try a lower --learning-rate, another --seed or, on a GPU, --precision bf16."
        )


def check_loss(state: TrainerState) -> None:
    recent = _losses(state.log_history[-2 * _BAD_STEPS :])[-_BAD_STEPS:]
    if len(recent) == _BAD_STEPS and not any(map(math.isfinite, recent)):
        raise CollapseError("the loss is NaN or infinite", state)


def check_weights(network: torch.nn.Module, state: TrainerState) -> None:
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise CollapseError("some weights are NaN or infinite", state)


def check_output(predictions: Sequence[Sequence[str]], state: TrainerState) -> None:
    if any(predictions):
        return
    losses = _losses(state.log_history)
    if state.global_step > _SILENT_STEPS or not losses[-1] < 2 * losses[0]:
        raise CollapseError(f"its output is empty for all {len(predictions):,} rows tried", state)


def _losses(log: Sequence[dict[str, float]]) -> list[float]:
    return [entry["loss"] for entry in log if "loss" in entry]
