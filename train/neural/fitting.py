"""Training one generator, from its start or its last checkpoint, to its best epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from transformers import set_seed

from kpcorpus.progress import Progress
from kpcorpus.train.neural.checkpoints import Checkpoints
from kpcorpus.train.neural.encoded import Encoded
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.neural.hardware import Hardware
from kpcorpus.train.neural.languages import note_unknown_languages
from kpcorpus.train.neural.supervisor import Supervisor, best_step
from kpcorpus.train.neural.trainer import KeyphraseTrainer
from kpcorpus.train.neural.validation import Validator
from kpcorpus.train.presets import Settings
from kpcorpus.train.training_data import TrainingData

_ROWS_TRIED_WITHOUT_VALIDATION = 8


@dataclass(frozen=True)
class Fitted:
    checkpoint: Path  # of the best epoch
    best_epoch: int
    losses: tuple[float, ...]  # by step
    validation_f1: tuple[float, ...]  # by epoch
    truncated_inputs: float  # shares of the rows, from 0 to 1
    truncated_targets: float
    micro_batch_tokens: int


def fit(
    generator: Generator,
    data: TrainingData,
    settings: Settings,
    hardware: Hardware,
    checkpoints: Checkpoints,
    progress: Progress,
) -> Fitted:
    rows, validation = data.rows, data.validation
    hardware.check_room_to_train(generator.network)
    note_unknown_languages(generator, rows, progress)
    examples = generator.encode(rows)
    cut_inputs, cut_targets = _truncated_shares(examples)
    progress.note(
        f"Training on {len(rows):,} rows ({hardware.name}, {hardware.precision}). "
        f"Truncated: {cut_inputs:.1%} of inputs, {cut_targets:.1%} of targets."
    )

    validator = Validator(generator, validation, settings.protocol, hardware, progress)
    trainer = KeyphraseTrainer(
        generator, examples, settings, hardware, checkpoints.folder, validator.measure
    )
    trainer.fit_budget()
    set_seed(settings.seed)  # the rehearsal's dropout drew random numbers
    state = Supervisor(checkpoints, hardware, bool(validation), progress).train(trainer)
    if not validation:
        validator.try_on(rows[:_ROWS_TRIED_WITHOUT_VALIDATION], state)

    return Fitted(
        checkpoint=checkpoints.at(best_step(state)),
        best_epoch=best_step(state) * settings.epochs // state.max_steps,
        losses=tuple(entry["loss"] for entry in state.log_history if "loss" in entry),
        validation_f1=tuple(entry["f1"] for entry in state.log_history if "f1" in entry),
        truncated_inputs=cut_inputs,
        truncated_targets=cut_targets,
        micro_batch_tokens=trainer.budget.tokens,
    )


def _truncated_shares(examples: Sequence[Encoded]) -> tuple[float, float]:
    return (
        sum(example.source_truncated for example in examples) / len(examples),
        sum(example.target_truncated for example in examples) / len(examples),
    )
