"""Training a model on DATA, once for each seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic_core import to_json

from kpcorpus.errors import UsageError, needs_extra
from kpcorpus.folders import replacing_file
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.evaluation.protocols import protocol_named
from kpcorpus.train.presets import COPYRNN, DEFAULT_PRESET, Precision, Settings, preset_named
from kpcorpus.train.runs.record import Run
from kpcorpus.train.seeds import MeanScores, mean_scores
from kpcorpus.train.training_data import TrainingData, read_training_data

SUMMARY_FILE = "summary.json"
RANKER = "ranker"


@dataclass(frozen=True)
class TrainResult:
    folders: tuple[Path, ...]  # one run for each seed
    tests: tuple[MeanScores, ...]  # one for each test split of the data


def train(
    data: str | Path | Sequence[str | Path],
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

    `model` is a seq2seq checkpoint's Hub id or folder, `copyrnn` or `ranker`. An option left at
    None keeps the value of `preset`, by default `bart-base`. `limit` keeps the first rows of every
    split, and `eval_limit` those of validation and test instead; 0 skips both. Several seeds give
    a run each, in `out/seed-N`. The same call again resumes a neural run that was stopped.
    """
    settings = preset_named(preset or (COPYRNN if model == COPYRNN else DEFAULT_PRESET)).overridden(
        model=model and str(model),
        config=config,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        max_input_tokens=max_input_tokens,
        max_target_tokens=max_target_tokens,
        title=title,
        present_first=present_first,
        precision=precision,
        beams=beams,
        protocol=protocol,
    )
    protocol_named(settings.protocol)
    neural_options = {preset, epochs, batch_size, learning_rate, precision, beams, present_first}
    neural_options |= {max_input_tokens, max_target_tokens}
    if settings.model == RANKER and neural_options != {None}:
        raise UsageError("The ranker takes no preset and no option of the neural models.")
    plans = _plans(settings, [seed] if isinstance(seed, int) else seed, Path(out))
    rows = read_training_data(
        [data] if isinstance(data, str | Path) else data,
        config=settings.config,
        split=split,
        language=language,
        limit=limit,
        eval_limit=limit if eval_limit is None else eval_limit,
        progress=progress,
    )
    runs = [_train_one(rows, seeded, folder, progress) for folder, seeded in plans.items()]
    result = TrainResult(tuple(plans), mean_scores(runs))
    if len(runs) > 1:
        with replacing_file(Path(out, SUMMARY_FILE)) as draft:
            summary = {"runs": [folder.name for folder in plans], "tests": result.tests}
            draft.write_bytes(to_json(summary, indent=2) + b"\n")
    return result


def _plans(settings: Settings, seeds: Sequence[int], out: Path) -> dict[Path, Settings]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise UsageError("Give at least one --seed, and none twice.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. --out must be a folder.")
    return {
        out if len(seeds) == 1 else out / f"seed-{seed}": settings.overridden(seed=seed)
        for seed in seeds
    }


def _train_one(data: TrainingData, settings: Settings, folder: Path, progress: Progress) -> Run:
    if settings.model == RANKER:
        with needs_extra("baselines"):
            from kpcorpus.train.ranker.running import train_ranker

        return train_ranker(data, settings, folder, progress)
    with needs_extra("train"):
        from kpcorpus.train.neural.running import train_neural

    return train_neural(data, settings, folder, progress)
