"""Training one generator, from its start or its last checkpoint, to its best epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from transformers import TrainerState, set_seed

from kpcorpus.data import Example
from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import Progress
from kpcorpus.train.evaluation.scoring import score
from kpcorpus.train.neural.checkpoints import Checkpoints
from kpcorpus.train.neural.collapse import check_output
from kpcorpus.train.neural.decoding import decode
from kpcorpus.train.neural.encoded import Encoded
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.neural.hardware import Hardware
from kpcorpus.train.neural.languages import note_unknown_languages
from kpcorpus.train.neural.supervisor import Supervisor, best_step
from kpcorpus.train.neural.trainer import KeyphraseTrainer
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

    def try_on(tried: Sequence[Example]) -> list[list[str]]:
        report = partial(progress.update, "Validation rows")
        prompts, beams = generator.prompts(tried), generator.validation_beams
        predictions = decode(generator, prompts, hardware, beams=beams, report=report)
        check_output(predictions, trainer.state)
        return predictions

    def validate() -> dict[str, float]:
        f1 = score(validation, try_on(validation), settings.protocol).scores.all["f1@10"]
        progress.note(f"Epoch {trainer.state.epoch:.0f}: validation F1@10 {100 * f1:.1f}")
        return {"f1": f1}

    trainer = KeyphraseTrainer(
        generator, examples, settings, hardware, checkpoints.folder, validate
    )
    trainer.fit_budget()
    set_seed(settings.seed)  # the rehearsal's dropout drew random numbers
    _train(
        trainer,
        Supervisor(checkpoints, hardware, bool(validation), progress),
        checkpoints,
        progress,
    )
    if not validation and not any(try_on(rows[:_ROWS_TRIED_WITHOUT_VALIDATION])):
        progress.note("The model writes no keyphrases yet. Train it for more --epochs.")

    state: TrainerState = trainer.state
    return Fitted(
        checkpoint=checkpoints.at(best_step(state)),
        best_epoch=best_step(state) * settings.epochs // state.max_steps,
        losses=tuple(entry["loss"] for entry in state.log_history if "loss" in entry),
        validation_f1=tuple(entry["f1"] for entry in state.log_history if "f1" in entry),
        truncated_inputs=cut_inputs,
        truncated_targets=cut_targets,
        micro_batch_tokens=trainer.budget.tokens,
    )


def _train(
    trainer: KeyphraseTrainer, supervisor: Supervisor, checkpoints: Checkpoints, progress: Progress
) -> None:
    trainer.add_callback(supervisor)
    step = checkpoints.latest_step()
    if step:
        progress.note(f"Resuming from step {step:,}.")
    with supervisor.saving_on_sigterm():
        trainer.train(resume_from_checkpoint=str(checkpoints.at(step)) if step else None)
    if supervisor.terminated:
        raise KpcorpusError(
            f"Stopped by SIGTERM, with step {trainer.state.global_step:,} of "
            f"{trainer.state.max_steps:,} saved. Run the same command to resume."
        )


def _truncated_shares(examples: Sequence[Encoded]) -> tuple[float, float]:
    return (
        sum(example.source_truncated for example in examples) / len(examples),
        sum(example.target_truncated for example in examples) / len(examples),
    )
