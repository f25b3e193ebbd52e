"""Training a model on DATA, once for each seed."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack, cast

from pydantic_core import to_json

from kpcorpus.config.model_options import TrainingOptions, with_options
from kpcorpus.corpus import check_output, check_place
from kpcorpus.dataset.examples import Example, note_language
from kpcorpus.dataset.reader import DataSource, is_row, list_splits, read_data
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.matching import tokens
from kpcorpus.train.models.interface import SavedModel, TrainableModel, checked_rankings
from kpcorpus.train.models.registry import MODELS, model_class, refuse_options
from kpcorpus.train.presets import COPYRNN, DEFAULT_PRESET, LORA, TAGGER, Settings, preset_named
from kpcorpus.train.runs import Run, TestScores, TrainingData, check_empty, finished_run, save_run
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.train.scoring.scores import Scores, deviation_of, mean_of
from kpcorpus.wording import counted

SUMMARY_FILE = "summary.json"
_MAX_VALIDATION_ROWS = 500


@dataclass(frozen=True)
class MeanScores:
    """The scores on one test set, from 0 to 1, averaged over the seeds."""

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


@with_options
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
    protocol: str | None = None,
    seed: int | Sequence[int] = 42,
    progress: Progress = SILENT,
    **options: Unpack[TrainingOptions],
) -> TrainResult:
    """Train on one or several DATA, score on their test splits, and save the run in `out`.

    `model` is a checkpoint's Hub id or folder, or a name like `ranker` or `tagger`. An option left
    at None keeps the value of `preset`: by default `bart-base`, `lora` for a causal model and
    `tagger` for an encoder. `limit` keeps a sample of every split, and `eval_limit` one of
    validation and test instead; 0 skips both. Several seeds give a run each, in `out/seed-N`. The
    same call again resumes a neural run that was stopped.
    """
    if model in (LORA, TAGGER):  # each stands for its preset's checkpoint
        preset, model = preset or str(model), preset_named(str(model)).model
    kind = None if preset or model is None else _kind_of(str(model))
    default = str(kind) if kind in (LORA, TAGGER, COPYRNN) else DEFAULT_PRESET
    settings = preset_named(preset or default).overridden(
        model=model and str(model), config=config, protocol=protocol, **options
    )
    protocol_named(settings.protocol)
    train_once = _procedure(kind or _kind_of(settings.model), preset, options)
    plans = _plans(settings, [seed] if isinstance(seed, int) else seed, Path(out))
    is_several = isinstance(data, list | tuple) and not any(map(is_row, data))
    sources = cast(Sequence[DataSource], data if is_several else [data])
    for folder in plans:
        check_place(folder, sources)
    if len(plans) > 1:
        check_output(Path(out, SUMMARY_FILE), "train", sources)
    eval_limit = limit if eval_limit is None else eval_limit
    rows = _read_data(sources, settings.config, split, language, limit, eval_limit, progress)
    runs = [train_once(rows, seeded, folder, progress) for folder, seeded in plans.items()]
    result = TrainResult(
        tuple(plans), tuple(map(_mean, zip(*(run.tests for run in runs), strict=True)))
    )
    if len(runs) > 1:
        with replacing_output(Path(out, SUMMARY_FILE), "train") as draft:
            summary = {"runs": [folder.name for folder in plans], "tests": result.tests}
            draft.write_bytes(to_json(summary, indent=2) + b"\n")
    return result


def _kind_of(model: str) -> str:
    """Give the name in the registry of a model, or of the one that can train a checkpoint."""
    if model in MODELS:
        return model
    from kpcorpus.train.models.neural.loader import kind_of

    return kind_of(model)


def _procedure(
    kind: str, preset: str | None, options: Mapping[str, Any]
) -> Callable[[TrainingData, Settings, Path, Progress], Run]:
    """Choose the function that makes one run of a kind of model."""
    family = model_class(kind)
    if issubclass(family, TrainableModel):
        given = {"preset": preset, **options} if preset else options
        refuse_options(given, family.defaults, kind)
        return partial(_fit_and_test, family, {**family.defaults, **given})
    if not issubclass(family, SavedModel):
        raise UsageError(
            f"{kind} needs no training: use `kpcorpus predict`. "
            f"For a folder of that name, write ./{kind}"
        )
    from kpcorpus.train.models.neural.training import train_neural

    return partial(train_neural, cast(Any, family), kind)


def _read_data(
    names: Sequence[DataSource],
    config: str | None,
    split: str,
    language: str | None,
    limit: int | None,
    eval_limit: int | None,
    progress: Progress,
) -> TrainingData:
    """Join the training rows of several DATA, and their validation rows. Test sets stay apart."""
    if not names:
        raise UsageError("Give at least one DATA to train on.")
    sources, tests, validation = [], [], list[Example]()
    for name in names:
        read = partial(read_data, name, config=config, language=language)
        data = read(split=split, limit=limit)
        kept = tuple(row for row in data.examples if any(map(tokens, row.keyphrases)))
        if not kept:
            raise UsageError(f"No row of {data.name} has keyphrases to learn from.")
        if left_out := len(data.examples) - len(kept):
            progress.note(
                f"Leaving out {counted(left_out, 'row')} of {data.name} with no keyphrases."
            )
        sources.append(replace(data, examples=kept))
        note_language(sources[-1], language, progress)
        for other in list_splits(name, config=config) if eval_limit != 0 else ():
            if other == "validation" != split:
                validation += read(split=other, limit=eval_limit).examples
            elif other.startswith("test") and other != split:
                tests.append(read(split=other, limit=eval_limit))
    # Evenly spaced rows, since the first ones may all be of one source or year.
    count = min(_MAX_VALIDATION_ROWS, len(validation))
    spread = [validation[number * len(validation) // count] for number in range(count)]
    return TrainingData(sources, spread, tests, language)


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
    """Make one run of a model that is fitted in one go, such as the ranker or a plugin."""
    recorded = {**own_settings, "seed": settings.seed, "protocol": settings.protocol}
    run = data.plan(settings.model, recorded)
    if finished := finished_run(folder, run, data, progress):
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
        run.add_test(test, checked_rankings(model, test.examples, progress), data)
        for test in data.tests
    ]
    save_run(folder, run, data, model, predictions)
    return run


def _mean(seeds: Sequence[TestScores]) -> MeanScores:
    first, scores = seeds[0], [test.scores for test in seeds]
    unseen = [test.unseen_scores for test in seeds if test.unseen_scores]
    return MeanScores(
        *(first.data.name, first.data.split, first.protocol, first.signature),
        scores=mean_of(scores),
        deviations=deviation_of(scores),
        seen_in_training=first.seen_in_training,
        unseen_scores=mean_of(unseen) if unseen else None,
    )
