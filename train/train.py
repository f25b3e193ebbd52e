"""Training a model on DATA, once for each seed."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from kpcorpus.corpus import check_output, check_place
from kpcorpus.dataset.memory import DataSource, is_row
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.interface import ResumableModel, TrainableModel, checked_rankings
from kpcorpus.train.models.options import check_title
from kpcorpus.train.models.registry import MODELS, model_class, refuse_options
from kpcorpus.train.presets import (
    COPYRNN,
    DEFAULT_PRESET,
    LORA,
    SEQ2SEQ,
    TAGGER,
    Precision,
    Settings,
    preset_named,
)
from kpcorpus.train.runs import DataUsed, Run, TestScores, check_empty, finished_run, save_run
from kpcorpus.train.scoring.evaluation import Scores, mean_and_deviation
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.train.training_data import TrainingData, read_training_data

SUMMARY_FILE = "summary.json"

TrainOnce = Callable[[TrainingData, Settings, Path, Progress], Run]


@dataclass(frozen=True)
class MeanScores:
    """On one test set and over all seeds, from 0 to 1."""

    data: str
    split: str | None
    protocol: str
    signature: str
    scores: Scores[float]
    deviations: Scores[float] | None  # the sample standard deviation; None for one seed
    seen_in_training: int | None = None  # rows; None for a run that cannot be checked
    unseen_scores: Scores[float] | None = None  # on the other rows, if some were seen


@dataclass(frozen=True)
class TrainResult:
    folders: tuple[Path, ...]  # one run for each seed
    tests: tuple[MeanScores, ...]  # one for each test split of the data


def train(
    data: DataSource | Sequence[DataSource],
    *,
    out: str | Path,
    preset: str | None = None,
    model: str | Path | None = None,
    config: str | None = None,
    split: str = "train",
    language: str | None = None,
    limit: int | None = None,
    eval_limit: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    max_input_tokens: int | None = None,
    max_target_tokens: int | None = None,
    title: bool | None = None,
    present_first: bool | None = None,
    precision: Precision | None = None,
    beams: int | None = None,
    protocol: str | None = None,
    seed: int | Sequence[int] = 42,
    progress: Progress = SILENT,
) -> TrainResult:
    """Train on one or several DATA, score on their test splits, and save the run in `out`.

    `model` is a checkpoint's Hub id or folder, or a name like `ranker` or `tagger`. An option left
    at None keeps the value of `preset`: by default `bart-base`, `lora` for a causal model and
    `tagger` for an encoder. `limit` keeps a sample of every split, and `eval_limit` one of
    validation and test instead; 0 skips both. Several seeds give a run each, in `out/seed-N`. The
    same call again resumes a neural run that was stopped.
    """
    options = {
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "max_input_tokens": max_input_tokens,
        "max_target_tokens": max_target_tokens,
        "title": title,
        "present_first": present_first,
        "precision": precision,
        "beams": beams,
    }
    check_title(title)
    if model in (LORA, TAGGER):
        preset, model = preset or str(model), preset_named(str(model)).model
    settings = preset_named(preset or _default_preset(model)).overridden(
        model=model and str(model), config=config, protocol=protocol, **options
    )
    protocol_named(settings.protocol)
    train_once = _procedure(settings.model, {"preset": preset, **options})
    plans = _plans(settings, [seed] if isinstance(seed, int) else seed, Path(out))
    for folder in plans:
        check_place(folder, _several(data))
    if len(plans) > 1:
        check_output(Path(out, SUMMARY_FILE), "train", _several(data))
    rows = read_training_data(
        _several(data),
        config=settings.config,
        split=split,
        language=language,
        limit=limit,
        eval_limit=limit if eval_limit is None else eval_limit,
        progress=progress,
    )
    runs = [train_once(rows, seeded, folder, progress) for folder, seeded in plans.items()]
    result = TrainResult(
        tuple(plans), tuple(map(_mean, zip(*(run.tests for run in runs), strict=True)))
    )
    if len(runs) > 1:
        with replacing_output(Path(out, SUMMARY_FILE), "train") as draft:
            summary = {"runs": [folder.name for folder in plans], "tests": result.tests}
            draft.write_bytes(to_json(summary, indent=2) + b"\n")
    return result


def _default_preset(model: str | Path | None) -> str:
    if model is None or model in MODELS:
        return COPYRNN if model == COPYRNN else DEFAULT_PRESET
    from kpcorpus.train.models.neural.loader import planned_kind

    kind = planned_kind(str(model))
    return kind if kind in (LORA, TAGGER) else DEFAULT_PRESET


def _several(data: Any) -> Sequence[DataSource]:
    """A list is one DATA if it holds rows."""
    is_list = isinstance(data, list | tuple)
    return data if is_list and not any(map(is_row, data)) else [data]


def _procedure(model: str, options: Mapping[str, Any]) -> TrainOnce:
    """How one run of `model` is made. What is no model's name is a checkpoint."""
    family = model_class(model if model in MODELS else SEQ2SEQ)
    if issubclass(family, TrainableModel):
        given = {name: value for name, value in options.items() if value is not None}
        refuse_options(given, family.defaults, model)
        return partial(_fit_and_test, family, {**family.defaults, **given})
    if issubclass(family, ResumableModel):
        return family.train
    raise UsageError(
        f"{model} needs no training: use `kpcorpus predict`. "
        f"For a folder of that name, write ./{model}"
    )


def _plans(settings: Settings, seeds: Sequence[int], out: Path) -> dict[Path, Settings]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise UsageError("Give at least one --seed, and none twice.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. --out must be a folder.")
    return {
        out if len(seeds) == 1 else out / f"seed-{seed}": settings.overridden(seed=seed)
        for seed in seeds
    }


def _fit_and_test(
    family: type[TrainableModel],
    own_settings: Mapping[str, Any],
    data: TrainingData,
    settings: Settings,
    folder: Path,
    progress: Progress,
) -> Run:
    run = Run(
        kind=settings.model,
        languages=data.languages,
        settings={**own_settings, "seed": settings.seed, "protocol": settings.protocol},
        trained_on=list(map(DataUsed.credited, data.sources)),
    )
    if finished := finished_run(folder, run, data.tests, progress):
        return finished
    check_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)

    started, cpu_started = time.monotonic(), time.process_time()
    model = family.fit(data.rows, dict(run.settings), progress)
    if not isinstance(model, TrainableModel):
        raise KpcorpusError(f"The `fit` of {settings.model} must return the fitted model.")
    run.measurements = {
        "training_seconds": round(time.monotonic() - started),
        "training_cpu_seconds": round(time.process_time() - cpu_started),
    }
    predictions = [
        run.record_test(
            test, checked_rankings(model, test.data.examples, progress), data.fingerprints
        )
        for test in data.tests
    ]
    save_run(folder, run, data, model.save, data.fingerprints, predictions, family.description)
    return run


def _mean(seeds: Sequence[TestScores]) -> MeanScores:
    first = seeds[0]
    scores, deviations = mean_and_deviation([test.scores for test in seeds])
    unseen = [test.unseen_scores for test in seeds if test.unseen_scores]
    return MeanScores(
        first.data.name,
        first.data.split,
        first.protocol,
        first.signature,
        scores,
        deviations,
        first.seen_in_training,
        mean_and_deviation(unseen)[0] if unseen else None,
    )
