"""A ranker's run from start to end: train it, test it and write its folder."""

import time
from pathlib import Path

from kpcorpus.progress import Progress
from kpcorpus.train.evaluation.predictions import by_id
from kpcorpus.train.presets import Settings
from kpcorpus.train.ranker.fitting import BOOSTING, TREES, fit
from kpcorpus.train.runs.folder import check_empty, finished_run, save_run
from kpcorpus.train.runs.record import DataUsed, Run, Scored
from kpcorpus.train.training_data import TrainingData


def train_ranker(data: TrainingData, settings: Settings, folder: Path, progress: Progress) -> Run:
    plan = Run(
        kind="ranker",
        languages=data.languages,
        settings={
            **settings.model_dump(include={"title", "seed", "protocol"}),
            "trees": TREES,
            **BOOSTING,
        },
        trained_on=[DataUsed.of(source) for source in data.sources],
    )
    if run := finished_run(folder, plan, data.tests):
        progress.note(f"{folder} already holds this run.")
        return run
    check_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)

    started, cpu_started = time.monotonic(), time.process_time()
    ranker = fit(data.rows, settings.title, settings.seed, progress)
    measurements = {
        "training_seconds": round(time.monotonic() - started),
        "training_cpu_seconds": round(time.process_time() - cpu_started),
    }
    predictions, tests = [], []
    for test in data.tests:
        rankings = ranker.predict(test.data.examples, progress)
        predictions.append(by_id(test.data.examples, rankings))
        tests.append(Scored.of(test, rankings, settings.protocol))
    run = plan.model_copy(update={"measurements": measurements, "tests": tests})
    ranker.save(folder)
    save_run(folder, run, predictions)
    return run
