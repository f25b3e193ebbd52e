"""The folder of a neural run: claiming it, resuming in it, and finishing it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.folders import flush_to_disk, replacing_file
from kpcorpus.train.neural.checkpoints import Checkpoints
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.runs.card import save_run
from kpcorpus.train.runs.record import RUN_FILE, Run, read_run

_WORK_FOLDER = "checkpoints"


def checkpoints_in(folder: Path) -> Checkpoints:
    return Checkpoints(folder / _WORK_FOLDER)


def finished_run(folder: Path, plan: Run) -> Run | None:
    """The run that `folder` already holds, if any. Anything but `plan` in it is an error."""
    if (folder / RUN_FILE).exists():
        run = read_run(folder)
        _check_same(run, plan, f"{folder} holds a finished run")
        return run
    checkpoints = checkpoints_in(folder)
    if checkpoints.latest_step():
        _check_same(read_run(checkpoints.folder), plan, f"{folder} holds an unfinished run")
    elif folder.exists() and any(path != checkpoints.folder for path in folder.iterdir()):
        raise UsageError(f"{folder} is not empty, and holds no run. Choose another --out.")
    elif any(checkpoints.folder.glob("[!.]*")) and not (checkpoints.folder / RUN_FILE).exists():
        raise UsageError(f"{folder} holds another program's checkpoints. Choose another --out.")
    return None


@contextmanager
def claimed(folder: Path, plan: Run) -> Iterator[None]:
    """Be the only training in `folder`. Its checkpoints go once the block has succeeded."""
    work = checkpoints_in(folder).folder
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / ".lock", blocking=False):
            with replacing_file(work / RUN_FILE) as draft:
                draft.write_text(plan.model_dump_json(indent=2), "utf-8")
            yield
    except Timeout:
        raise KpcorpusError(f"Another process is training in {folder}.") from None
    shutil.rmtree(work)


def finish(folder: Path, generator: Generator, losses: Sequence[float], run: Run) -> None:
    generator.save(folder)
    _save_loss_curve(folder, losses)
    for weights in folder.glob("*.safetensors"):  # which the library lets only their owner read
        shutil.copymode(folder / "loss.csv", weights)
    for path in folder.iterdir():
        flush_to_disk(path)
    save_run(folder, run)


def _save_loss_curve(folder: Path, losses: Sequence[float]) -> None:
    from matplotlib.figure import Figure

    lines = (f"{step},{loss:.6g}\n" for step, loss in enumerate(losses, start=1))
    (folder / "loss.csv").write_text("step,loss\n" + "".join(lines), "utf-8")
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss per target token")
    axes.plot(range(1, len(losses) + 1), losses, linewidth=1)
    figure.savefig(folder / "loss.png")


def _check_same(found: Run, plan: Run, subject: str) -> None:
    remedy = "Choose another --out, or delete the folder."
    for name, value in plan.settings.items():
        if (before := found.settings.get(name)) != value:
            raise UsageError(f"{subject} whose {name} is {before!r}, not {value!r}. {remedy}")
    if [data.fingerprint for data in found.trained_on] != [
        data.fingerprint for data in plan.trained_on
    ]:
        raise UsageError(f"{subject} on other rows. {remedy}")
