"""The folder of a run of any kind: what it already holds, and finishing it."""

from collections.abc import Sequence
from pathlib import Path

from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_file
from kpcorpus.train.evaluation.predictions import Predictions, write_predictions
from kpcorpus.train.evaluation.subsets import Subset
from kpcorpus.train.runs.card import model_card
from kpcorpus.train.runs.record import RUN_FILE, Run, read_run

_REMEDY = "Choose another --out, or delete the folder."


def finished_run(folder: Path, plan: Run, tests: Sequence[Subset]) -> Run | None:
    """The finished run in `folder`, if there is one. It must be `plan`, scored on `tests`."""
    if not (folder / RUN_FILE).exists():
        return None
    run = read_run(folder)
    check_same(run, plan, f"{folder} holds a finished run")
    if [test.data.fingerprint for test in run.tests] != [test.data.fingerprint for test in tests]:
        raise UsageError(
            f"{folder} holds this run, but not its scores on these test rows. "
            "Get them with `kpcorpus predict` and `evaluate`, or choose another --out."
        )
    return run


def check_same(found: Run, plan: Run, subject: str) -> None:
    if difference := found.difference_from(plan):
        raise UsageError(f"{subject} {difference}. {_REMEDY}")


def check_empty(folder: Path, but: Path | None = None) -> None:
    if folder.exists() and any(path != but for path in folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and holds no run. Choose another --out.")


def save_run(folder: Path, run: Run, predictions: Sequence[Predictions]) -> None:
    """Call it last: a folder with a run.json is a finished run.

    The predictions for each test set are kept, so that another protocol needs no second run.
    """
    for number, each in enumerate(predictions, start=1):
        write_predictions(folder / f"predictions-{number}.jsonl", each)
    texts = {CARD_FILE: model_card(run), RUN_FILE: run.model_dump_json(indent=2) + "\n"}
    for name, text in texts.items():
        with replacing_file(folder / name) as draft:
            draft.write_text(text, "utf-8")
