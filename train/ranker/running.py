"""A ranker's run from start to end: train it, test it and write its folder."""

import time
from pathlib import Path

from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress
from kpcorpus.train.evaluation.judging import languages_of
from kpcorpus.train.evaluation.predictions import write_predictions
from kpcorpus.train.evaluation.scoring import score
from kpcorpus.train.presets import Settings
from kpcorpus.train.ranker.fitting import BOOSTING, TREES, fit
from kpcorpus.train.runs.card import save_run
from kpcorpus.train.runs.record import RUN_FILE, DataUsed, Run, Scored, read_run
from kpcorpus.train.training_data import TestSet, TrainingData


def train_ranker(data: TrainingData, settings: Settings, folder: Path, progress: Progress) -> Run:
    plan = Run(
        kind="ranker",
        languages=sorted({code for row in data.rows for code in languages_of(row)}),
        settings={
            **settings.model_dump(include={"title", "seed", "protocol"}),
            "trees": TREES,
            **BOOSTING,
        },
        trained_on=[DataUsed.of(source) for source in data.sources],
    )
    if run := _finished_run(folder, plan):
        progress.note(f"{folder} already holds this run.")
        return run
    folder.mkdir(parents=True, exist_ok=True)

    started, cpu_started = time.monotonic(), time.process_time()
    ranker = fit(data.rows, settings.title, settings.seed, progress)
    measurements = {
        "training_seconds": round(time.monotonic() - started),
        "training_cpu_seconds": round(time.process_time() - cpu_started),
    }
    rankings = [ranker.predict(test.data.examples, progress) for test in data.tests]
    ranker.save(folder)
    tests = [
        _scored(test, ranked, settings.protocol, folder / f"predictions-{number}.jsonl")
        for number, (test, ranked) in enumerate(zip(data.tests, rankings, strict=True), start=1)
    ]
    run = plan.model_copy(update={"measurements": measurements, "tests": tests})
    save_run(folder, run)
    return run


def _finished_run(folder: Path, plan: Run) -> Run | None:
    if (folder / RUN_FILE).exists():
        run = read_run(folder)
        if (run.kind, run.settings, run.trained_on) == (plan.kind, plan.settings, plan.trained_on):
            return run
        raise UsageError(f"{folder} holds another run. Choose another --out, or delete the folder.")
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and holds no run. Choose another --out.")
    return None


def _scored(test: TestSet, rankings: list[list[str]], protocol: str, out: Path) -> Scored:
    """The predictions are kept, so that another protocol needs no second run."""
    rows = test.data.examples
    write_predictions(out, {row.id: ranking for row, ranking in zip(rows, rankings, strict=True)})
    return Scored.of(test.data, score(rows, rankings, protocol, subset=test.subset))
