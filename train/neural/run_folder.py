"""The folder of a neural run: claiming it, resuming in it, and saving the model."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.folders import flush_to_disk, replacing_file
from kpcorpus.train.neural.checkpoints import Checkpoints
from kpcorpus.train.neural.generator import Generator
from kpcorpus.train.runs.folder import check_empty, check_same
from kpcorpus.train.runs.record import RUN_FILE, Run, read_run

_WORK_FOLDER = "checkpoints"


def checkpoints_in(folder: Path) -> Checkpoints:
    return Checkpoints(folder / _WORK_FOLDER)


def check_resumable(folder: Path, plan: Run) -> None:
    """`folder` must hold `plan`'s checkpoints, or nothing of worth."""
    checkpoints = checkpoints_in(folder)
    if checkpoints.latest_step():
        check_same(read_run(checkpoints.folder), plan, f"{folder} holds an unfinished run")
        return
    check_empty(folder, but=checkpoints.folder)
    if any(checkpoints.folder.glob("[!.]*")) and not (checkpoints.folder / RUN_FILE).exists():
        raise UsageError(f"{folder} holds another program's checkpoints. Choose another --out.")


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


def save_model(folder: Path, generator: Generator, losses: Sequence[float]) -> None:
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
