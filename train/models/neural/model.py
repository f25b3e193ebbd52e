"""A neural model: training it to its best epoch, testing it, and predicting from its run."""

import shutil
import time
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from accelerate.utils.memory import clear_device_cache
from pydantic import JsonValue
from transformers import TrainerState, set_seed

from kpcorpus.config.validation import validated
from kpcorpus.dataset.examples import Example, fingerprint, language_option
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import flush_to_disk
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.copies import Fingerprints
from kpcorpus.train.models.interface import Confidences, Model
from kpcorpus.train.models.neural.batches import decode
from kpcorpus.train.models.neural.checkpoints import CheckpointCallback, Checkpoints, best_step
from kpcorpus.train.models.neural.collapse import Validator, logged
from kpcorpus.train.models.neural.copyrnn import CopyRnn
from kpcorpus.train.models.neural.generator import Encoded, Generator
from kpcorpus.train.models.neural.hardware import Hardware, explaining_lack_of_memory
from kpcorpus.train.models.neural.loader import (
    checkpoint_file,
    in_own_precision,
    load_generator,
    planned_kind,
)
from kpcorpus.train.models.neural.texts import check_spelling, note_unknown_languages
from kpcorpus.train.models.neural.trainer import KeyphraseTrainer
from kpcorpus.train.models.torch_setup import note_slowness, quiet_transformers
from kpcorpus.train.presets import COPYRNN, Precision, Settings
from kpcorpus.train.runs import (
    FINGERPRINTS_FILE,
    RUN_FILE,
    DataUsed,
    Run,
    finished_run,
    read_fingerprints,
    read_run,
    save_run,
)
from kpcorpus.train.scoring.predictions import Predictions
from kpcorpus.train.training_data import TrainingData

_ROWS_TRIED_WITHOUT_VALIDATION = 8


@dataclass(frozen=True)
class NeuralModel(Model):
    options: ClassVar[tuple[str, ...]] = ("beams", "merge_beams", "precision")

    generator: Generator
    hardware: Hardware
    beams: int
    merge_beams: bool = False

    @classmethod
    def train(cls, data: TrainingData, settings: Settings, folder: Path, progress: Progress) -> Run:
        """Under `accelerate launch` every process calls this, and the main one writes."""
        started = time.monotonic()
        if settings.model != COPYRNN:
            settings = in_own_precision(settings, settings.model)
        hardware = Hardware.find(settings)
        progress = progress if hardware.is_main else SILENT
        if min(settings.batch_size, len(data.rows)) < hardware.processes:
            raise UsageError(f"A batch needs a row for each of the {hardware.processes} processes.")
        run = _plan(data, settings)
        if finished := finished_run(folder, run, data.tests, progress):
            return finished
        checkpoints = Checkpoints(folder)
        checkpoints.check_resumable(run)
        note_slowness(progress, hardware.precision)
        fingerprints = _training_fingerprints(run, data, settings)

        with quiet_transformers(), explaining_lack_of_memory("train"):
            generator = _untrained(data, settings, hardware)
            _check_chosen_language(generator, data.language)
            if generator.tokenizer and (
                unspelt := check_spelling(generator.tokenizer, data.rows, settings)
            ):
                progress.note(
                    f"{unspelt:.1%} of the keyphrases have a letter that the model lacks."
                )
            hardware.wait_for_others()
            with checkpoints.claimed(run) if hardware.is_main else nullcontext():
                state, run.measurements = _fit(
                    generator, data, settings, hardware, checkpoints, progress
                )
                del generator
                clear_device_cache(garbage_collection=True)
                best = load_generator(checkpoints.at(best_step(state)), settings, hardware)
                predictions = cls(best, hardware, settings.beams)._test(
                    run, data, fingerprints, progress
                )
                run.measurements["seconds_since_last_start"] = round(time.monotonic() - started)
                hardware.wait_for_others()
                if hardware.is_main:
                    losses = logged(state.log_history, "loss")
                    save = partial(_save_model, generator=best, losses=losses)
                    save_run(folder, run, data, save, fingerprints, predictions)
        return run

    @classmethod
    def load(
        cls,
        folder: Path,
        beams: int | None = None,
        merge_beams: bool = False,
        precision: Precision | None = None,
    ) -> Self:
        stored = read_run(folder).settings
        known = {name: value for name, value in stored.items() if name in Settings.model_fields}
        # A precision chosen for training holds on a GPU, but this machine may have none.
        trained_in = known.pop("precision", None)
        settings = in_own_precision(validated(known, Settings), str(folder)).overridden(
            beams=beams, gpu_precision=trained_in, precision=precision
        )
        hardware = Hardware.find(settings)
        with quiet_transformers():
            generator = load_generator(folder, settings, hardware)
        return cls(generator, hardware, settings.beams, merge_beams)

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        return list(map(list, self._rankings(examples, progress)))

    def _rankings(self, examples: Sequence[Example], progress: Progress) -> list[Collection[str]]:
        note_slowness(progress, self.hardware.precision)
        note_unknown_languages(self.generator, examples, progress)
        prompts = self.generator.prompts(examples)
        if truncated := sum(prompt.source_truncated for prompt in prompts):
            progress.note(f"Truncated: {truncated / len(prompts):.1%} of inputs.")
        with quiet_transformers():
            rankings = self._decode(prompts, "Predicting", progress)
        if empty := sum(not ranking for ranking in rankings):
            progress.note(f"The model wrote no keyphrase for {empty:,} of {len(rankings):,} rows.")
        return rankings

    def _test(
        self, run: Run, data: TrainingData, fingerprints: Fingerprints, progress: Progress
    ) -> list[Predictions]:
        predictions = []
        for test in data.tests:
            progress.note(f"Testing on {len(test.data.examples):,} rows of {test.data.name}.")
            prompts = self.generator.prompts(test.data.examples)
            rankings = self._decode(prompts, "Test rows", progress)
            predictions.append(run.record_test(test, list(map(list, rankings)), fingerprints))
        return predictions

    def _decode(
        self, prompts: Sequence[Encoded], task: str, progress: Progress
    ) -> list[Collection[str]]:
        report = partial(progress.update, task)
        return decode(
            self.generator,
            prompts,
            self.hardware,
            beams=self.beams,
            merge=self.merge_beams,
            report=report,
        )


class TaggerModel(NeuralModel):
    options = ("top", "precision")
    has_confidences = True

    @classmethod
    def load(cls, folder: Path, *_: Any, top: int | None = None, **options: Any) -> Self:
        """With `top` it gives its likeliest phrases, also past where it would stop."""
        return super().load(folder, beams=1, merge_beams=top is not None, **options)

    def confidences(
        self, examples: Sequence[Example], progress: Progress, cut: bool = True
    ) -> list[Confidences]:
        model = self if cut else replace(self, merge_beams=True)
        return cast(list[Confidences], model._rankings(examples, progress))


def _plan(data: TrainingData, settings: Settings) -> Run:
    """The run's record, as far as it is known at the start."""
    model = Path(settings.model)
    is_folder = settings.model != COPYRNN and model.is_dir()
    kind = planned_kind(settings.model)
    # A run gets published, so it keeps a local path's last part only.
    recorded = settings.model_dump() | {
        "model": model.resolve().name if is_folder else settings.model,
        "validation_rows": len(data.validation),
        "validation_fingerprint": fingerprint(data.validation) if data.validation else None,
    }
    return Run(
        kind=kind,
        base_model=None if is_folder or kind == COPYRNN else settings.model,
        languages=data.languages,
        settings=recorded,
        trained_on=list(map(DataUsed.credited, data.sources)),
    )


def _training_fingerprints(run: Run, data: TrainingData, settings: Settings) -> Fingerprints:
    """A run that goes on from another has also seen what that one saw."""
    record = settings.model != COPYRNN and checkpoint_file(settings.model, RUN_FILE)
    if not record:
        return data.fingerprints
    checkpoint_file(settings.model, FINGERPRINTS_FILE)
    earlier = read_fingerprints(record.parent)
    run.fingerprints_whole = earlier is not None and read_run(record.parent).fingerprints_whole
    return Fingerprints.joined([earlier, data.fingerprints]) if earlier else data.fingerprints


def _untrained(data: TrainingData, settings: Settings, hardware: Hardware) -> Generator:
    set_seed(settings.seed)
    if settings.model == COPYRNN:
        return CopyRnn.untrained(data.rows, settings)
    return load_generator(settings.model, settings, hardware)


def _check_chosen_language(generator: Generator, language: str | None) -> None:
    """Rows that a corpus puts in a rare language train on, but a mistyped option must not."""
    code = language_option(language)
    if generator.languages and code and code not in generator.languages:
        raise unknown_choice("language", code, sorted(generator.languages))


def _fit(
    generator: Generator,
    data: TrainingData,
    settings: Settings,
    hardware: Hardware,
    checkpoints: Checkpoints,
    progress: Progress,
) -> tuple[TrainerState, dict[str, JsonValue]]:
    """Train from the start or the last checkpoint. Give the final state, and measurements."""
    rows, validation = data.rows, data.validation
    hardware.check_room_to_train(generator.network)
    note_unknown_languages(generator, rows, progress)
    examples = generator.encode(rows)
    cut_inputs = sum(example.source_truncated for example in examples) / len(examples)
    cut_targets = sum(example.target_truncated for example in examples) / len(examples)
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
    state = CheckpointCallback(checkpoints, hardware, bool(validation), progress).train(trainer)
    if not validation:
        validator.try_on(rows[:_ROWS_TRIED_WITHOUT_VALIDATION], state)

    return state, {
        "device": hardware.name,
        "precision_used": hardware.precision,
        "micro_batch_tokens": trainer.budget.tokens,
        "input_tokens": generator.max_input_tokens,
        "output_tokens": generator.max_output_tokens,
        "language_codes": bool(generator.languages),
        "truncated_inputs": round(cut_inputs, 4),
        "truncated_targets": round(cut_targets, 4),
        "steps": len(logged(state.log_history, "loss")),
        "validation_f1@10": [round(f1, 4) for f1 in logged(state.log_history, "f1")],
        "best_epoch": best_step(state) * settings.epochs // state.max_steps,
    }


def _save_model(folder: Path, generator: Generator, losses: Sequence[float]) -> None:
    generator.save(folder)
    _save_loss_curve(folder, losses)
    for weights in folder.glob("*.safetensors"):  # which the library lets only their owner read
        shutil.copymode(folder / "loss.csv", weights)
    for path in folder.iterdir():
        flush_to_disk(path)


def _save_loss_curve(folder: Path, losses: Sequence[float]) -> None:
    from matplotlib.figure import Figure

    lines = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses, start=1))
    (folder / "loss.csv").write_text("step,loss\n" + "".join(lines), "utf-8")
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss per target token")
    axes.plot(range(1, len(losses) + 1), losses, linewidth=1)
    figure.savefig(folder / "loss.png")
