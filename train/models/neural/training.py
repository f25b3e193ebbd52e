"""Training a neural model to its best epoch, testing that epoch, and saving the run."""

import shutil
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from accelerate.utils.memory import clear_device_cache
from transformers import TrainerState, set_seed

from kpcorpus.dataset.examples import Data, Example, fingerprint, language_option
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import flush_to_disk
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.neural.checkpoints import Checkpoints, CollapseError, best_step, logged
from kpcorpus.train.models.neural.hardware import Hardware, explaining_lack_of_memory
from kpcorpus.train.models.neural.loader import checkpoint_file, in_own_precision
from kpcorpus.train.models.neural.model import NeuralModel, token_ids
from kpcorpus.train.models.neural.trainer import KeyphraseTrainer
from kpcorpus.train.models.torch_setup import note_slowness, quiet_transformers
from kpcorpus.train.presets import COPYRNN, Settings
from kpcorpus.train.runs import (
    FINGERPRINTS_FILE,
    RUN_FILE,
    Run,
    TrainingData,
    finished_run,
    read_fingerprints,
    read_run,
    save_run,
)
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.train.scoring.scores import score_rankings
from kpcorpus.wording import counted

_ROWS_TRIED_WITHOUT_VALIDATION = 8
_SILENT_STEPS = 100  # for which a healthy model may still write nothing
_MAX_UNSPELT = 0.05  # of a language's keyphrases; any corpus has a few with rare symbols
_MAIN_LANGUAGE = 0.05  # the share of the keyphrases from which a language must be spelt well


def train_neural(
    family: type[NeuralModel],
    kind: str,
    data: TrainingData,
    settings: Settings,
    folder: Path,
    progress: Progress,
) -> Run:
    """Make or resume one run. Under `accelerate launch` all processes train, and one writes."""
    started = time.monotonic()
    if settings.model != COPYRNN:
        settings = in_own_precision(settings, settings.model)
    hardware = Hardware.find(settings)
    progress = progress if hardware.is_main else SILENT
    if min(settings.batch_size, len(data.rows)) < hardware.processes:
        raise UsageError(f"A batch needs a row for each of the {hardware.processes} processes.")
    run = _plan(kind, data, settings)
    if finished := finished_run(folder, run, data, progress):
        return finished
    checkpoints = Checkpoints(folder, hardware, bool(data.validation), progress)
    checkpoints.check_resumable(run)
    note_slowness(progress, hardware.precision)
    if settings.model != COPYRNN and (earlier := checkpoint_file(settings.model, RUN_FILE)):
        # A run that goes on from another has also seen the rows of that one.
        checkpoint_file(settings.model, FINGERPRINTS_FILE)
        data = replace(data, seen_before=read_fingerprints(earlier.parent))
        is_known = data.seen_before is not None
        run.fingerprints_whole = is_known and read_run(earlier.parent).fingerprints_whole

    with quiet_transformers(), explaining_lack_of_memory("train"):
        set_seed(settings.seed)
        model = family.untrained(data.rows, settings)
        _check_suitable(model, data, progress)
        hardware.wait_for_others()
        with checkpoints.claimed(run) if hardware.is_main else nullcontext():
            state = _fit(model, data, run, checkpoints, progress)
            del model
            clear_device_cache(garbage_collection=True)
            model = family.open(checkpoints.at(best_step(state)), settings)
            predictions = [run.add_test(t, _test(model, t, progress), data) for t in data.tests]
            run.measurements["seconds_since_last_start"] = round(time.monotonic() - started)
            hardware.wait_for_others()
            if hardware.is_main:
                losses = logged(state.log_history, "loss")
                save_run(folder, run, data, model, predictions, partial(_save_losses, losses))
            del model  # its weights may map a checkpoint's file, which Windows could not delete
            clear_device_cache(garbage_collection=True)
    return run


def _plan(kind: str, data: TrainingData, settings: Settings) -> Run:
    """Make the run's record, as far as it is known at the start."""
    is_folder = settings.model != COPYRNN and Path(settings.model).is_dir()
    recorded = settings.model_dump() | {
        # A run gets published, so it keeps a local path's last part only.
        "model": Path(settings.model).resolve().name if is_folder else settings.model,
        "validation_rows": len(data.validation),
        "validation_fingerprint": fingerprint(data.validation) if data.validation else None,
    }
    return data.plan(kind, recorded, None if is_folder or kind == COPYRNN else settings.model)


def _check_suitable(model: NeuralModel, data: TrainingData, progress: Progress) -> None:
    """Refuse a model that lacks the language of `--language`, or the keyphrases' letters."""
    # Rows that a corpus puts in a rare language train on, but a mistyped option must not.
    chosen, tokenizer = language_option(data.language), model.tokenizer
    if model.languages and chosen and chosen not in model.languages:
        raise unknown_choice("language", chosen, sorted(model.languages))
    if tokenizer is None:
        return
    phrases = [phrase for row in data.rows for phrase in row.keyphrases]
    languages = np.array([code for row in data.rows for code in row.keyphrase_languages])
    encoded = token_ids(tokenizer, phrases, add_special_tokens=False)
    is_unspelt = np.array([tokenizer.unk_token_id in ids for ids in encoded])
    is_unspelt &= [str(tokenizer.unk_token) not in phrase for phrase in phrases]
    groups = {f" in {code!r}": languages == code for code in dict.fromkeys(languages.tolist())}
    for where, among in (*groups.items(), ("", np.ones_like(is_unspelt))):
        if among.mean() >= _MAIN_LANGUAGE and (share := is_unspelt[among].mean()) > _MAX_UNSPELT:
            raise UsageError(
                f"{model.settings.model} cannot spell {share:.0%} of the keyphrases{where}, such "
                f"as {phrases[(is_unspelt & among).argmax()]!r}: its vocabulary lacks their "
                "letters. Choose a multilingual model, such as facebook/mbart-large-50 "
                "(--preset mbart-50) or google/mt5-small, or FacebookAI/xlm-roberta-base to tag."
            )
    if share := is_unspelt.mean():
        progress.note(f"{share:.1%} of the keyphrases have a letter that the model lacks.")


def _fit(
    model: NeuralModel, data: TrainingData, run: Run, checkpoints: Checkpoints, progress: Progress
) -> TrainerState:
    """Train from the start or from the last checkpoint, and put the measurements in `run`."""
    rows, hardware, settings = data.rows, model.hardware, model.settings
    hardware.check_room_to_train(model.network)
    model.note_unknown_languages(rows, progress)
    examples = model.encode(rows)
    cut_inputs = sum(example.source_truncated for example in examples) / len(examples)
    cut_targets = sum(example.target_truncated for example in examples) / len(examples)
    progress.note(
        f"Training on {counted(len(rows), 'row')} ({hardware.name}, {hardware.precision}). "
        f"Truncated: {cut_inputs:.1%} of inputs, {cut_targets:.1%} of keyphrase lists."
    )

    def validate(state: TrainerState) -> dict[str, float]:
        rankings = _try_on(data.validation, model, state, progress)
        table = score_rankings(data.validation, rankings, protocol_named(settings.protocol))
        f1 = table.scores().all["f1@10"]
        progress.note(f"Epoch {state.epoch:.0f}: validation F1@10 {100 * f1:.1f}")
        return {"f1": f1}

    trainer = KeyphraseTrainer(model, examples, settings, hardware, checkpoints.folder, validate)
    trainer.fit_budget()
    set_seed(settings.seed)  # dropout drew random numbers while the budget was fitted
    state = checkpoints.train(trainer)
    if not data.validation:
        _try_on(rows[:_ROWS_TRIED_WITHOUT_VALIDATION], model, state, progress)
    run.measurements = {
        "device": hardware.name,
        "precision_used": hardware.precision,
        "micro_batch_tokens": trainer.budget.tokens,
        "input_tokens": model.max_input_tokens,
        "output_tokens": model.max_output_tokens,
        "language_codes": bool(model.languages),
        "truncated_inputs": round(cut_inputs, 4),
        "truncated_targets": round(cut_targets, 4),
        "steps": len(logged(state.log_history, "loss")),
        "validation_f1@10": [round(f1, 4) for f1 in logged(state.log_history, "f1")],
        "best_epoch": best_step(state) * settings.epochs // state.max_steps,
    }
    return state


def _try_on(
    rows: Sequence[Example], model: NeuralModel, state: TrainerState, progress: Progress
) -> list[list[str]]:
    """Predict with the cheapest search, and stop the training if the output has become empty."""
    found = model.decode(model.prompts(rows), model.validation_beams, False, progress, "Validating")
    if not any(found):
        losses = logged(state.log_history, "loss")
        if state.global_step > _SILENT_STEPS or not losses[-1] < 2 * losses[0]:
            raise CollapseError("its output is empty for every row tried", state)
        progress.note("The model writes no keyphrases yet.")
    return list(map(list, found))


def _test(model: NeuralModel, test: Data, progress: Progress) -> list[list[str]]:
    progress.note(f"Testing on {counted(len(test.examples), 'row')} of {test.name}.")
    prompts = model.prompts(test.examples)
    found = model.decode(prompts, model.settings.beams, False, progress, "Testing")
    return list(map(list, found))


def _save_losses(losses: Sequence[float], folder: Path) -> None:
    """Write the loss curve, and put all the run's files on disk before its checkpoints go."""
    from matplotlib.figure import Figure

    lines = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses, start=1))
    (folder / "loss.csv").write_text("step,loss\n" + "".join(lines), "utf-8")
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss per target token")
    axes.plot(range(1, len(losses) + 1), losses, linewidth=1)
    figure.savefig(folder / "loss.png")
    for weights in folder.glob("*.safetensors"):  # which the library lets only their owner read
        shutil.copymode(folder / "loss.csv", weights)
    for path in folder.iterdir():
        flush_to_disk(path)
