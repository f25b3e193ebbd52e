"""One run from start to end: train, keep the best epoch, test it and write the folder."""

import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from accelerate.utils.memory import clear_device_cache
from pydantic import JsonValue
from transformers import set_seed

from kpcorpus.dataset.examples import fingerprint
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.evaluation.predictions import Predictions, by_id
from kpcorpus.train.neural.copyrnn.model import VOCABULARY_FILE, CopyRnn
from kpcorpus.train.neural.decoding import decode
from kpcorpus.train.neural.fitting import Fitted, fit
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.neural.hardware import Hardware, explaining_lack_of_memory
from kpcorpus.train.neural.languages import check_chosen_language
from kpcorpus.train.neural.loading import load_generator, quiet_transformers
from kpcorpus.train.neural.run_folder import check_resumable, checkpoints_in, claimed, save_model
from kpcorpus.train.presets import COPYRNN, Settings
from kpcorpus.train.runs.folder import finished_run, save_run
from kpcorpus.train.runs.record import DataUsed, Run, Scored
from kpcorpus.train.training_data import TrainingData


def train_neural(data: TrainingData, settings: Settings, folder: Path, progress: Progress) -> Run:
    """Under `accelerate launch` every process calls this, and the main one writes."""
    started = time.monotonic()
    hardware = Hardware.find(settings)
    progress = progress if hardware.is_main else SILENT
    if min(settings.batch_size, len(data.rows)) < hardware.processes:
        raise UsageError(f"A batch needs a row for each of the {hardware.processes} processes.")
    plan = _plan(data, settings)
    if run := finished_run(folder, plan, data.tests):
        progress.note(f"{folder} already holds this run.")
        return run
    check_resumable(folder, plan)

    with quiet_transformers(), explaining_lack_of_memory("train"):
        generator = _untrained(data, settings, hardware)
        check_chosen_language(generator, data.language)
        hardware.wait_for_others()
        with claimed(folder, plan) if hardware.is_main else nullcontext():
            fitted = fit(generator, data, settings, hardware, checkpoints_in(folder), progress)
            del generator
            clear_device_cache(garbage_collection=True)
            best = load_generator(fitted.checkpoint, settings, hardware)
            predictions, tests = _test(best, data, settings, hardware, progress)
            measurements = _measurements(fitted, hardware, time.monotonic() - started)
            run = plan.model_copy(update={"measurements": measurements, "tests": tests})
            hardware.wait_for_others()
            if hardware.is_main:
                save_model(folder, best, fitted.losses)
                save_run(folder, run, predictions)
    return run


def _plan(data: TrainingData, settings: Settings) -> Run:
    """The run's record, as far as it is known at the start."""
    model = Path(settings.model)
    is_folder = settings.model != COPYRNN and model.is_dir()
    is_copyrnn = settings.model == COPYRNN or (model / VOCABULARY_FILE).is_file()
    # A run gets published, so it keeps a local path's last part only.
    recorded = settings.model_dump() | {
        "model": model.resolve().name if is_folder else settings.model,
        "validation_rows": len(data.validation),
        "validation_fingerprint": fingerprint(data.validation) if data.validation else None,
    }
    return Run(
        kind="copyrnn" if is_copyrnn else "seq2seq",
        base_model=None if is_folder or is_copyrnn else settings.model,
        languages=data.languages,
        settings=recorded,
        trained_on=[DataUsed.of(source) for source in data.sources],
    )


def _untrained(data: TrainingData, settings: Settings, hardware: Hardware) -> Generator:
    set_seed(settings.seed)
    if settings.model == COPYRNN:
        return CopyRnn.untrained(data.rows, settings)
    return load_generator(settings.model, settings, hardware)


def _test(
    generator: Generator,
    data: TrainingData,
    settings: Settings,
    hardware: Hardware,
    progress: Progress,
) -> tuple[list[Predictions], list[Scored]]:
    predictions: list[Predictions] = []
    scored = []
    for test in data.tests:
        rows, report = test.data.examples, partial(progress.update, "Test rows")
        progress.note(f"Testing on {len(rows):,} rows of {test.data.name}.")
        prompts = generator.prompts(rows)
        rankings = decode(generator, prompts, hardware, beams=settings.beams, report=report)
        predictions.append(by_id(rows, rankings))
        scored.append(Scored.of(test, rankings, settings.protocol))
    return predictions, scored


def _measurements(fitted: Fitted, hardware: Hardware, seconds: float) -> dict[str, JsonValue]:
    return {
        "device": hardware.name,
        "precision_used": hardware.precision,
        "micro_batch_tokens": fitted.micro_batch_tokens,
        "truncated_inputs": round(fitted.truncated_inputs, 4),
        "truncated_targets": round(fitted.truncated_targets, 4),
        "steps": len(fitted.losses),
        "validation_f1@10": [round(f1, 4) for f1 in fitted.validation_f1],
        "best_epoch": fitted.best_epoch,
        "seconds_since_last_start": round(seconds),
    }
