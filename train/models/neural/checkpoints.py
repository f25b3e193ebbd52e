"""The checkpoints of an unfinished run: saving, resuming, and stopping a run that collapses."""

import math
import shutil
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from transformers import Trainer, TrainerCallback, TrainerControl, TrainerState
from transformers.trainer import OPTIMIZER_NAME
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import flush_to_disk, replacing_file
from kpcorpus.progress import Progress
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.runs import RUN_FILE, Run, check_empty, check_same, read_run

SECONDS_BETWEEN_CHECKPOINTS = 600
_COMPLETE = "complete"  # an empty file, in a checkpoint that was written to the end
_BAD_STEPS = 3  # in a row; fp16 skips a lone overflow unharmed

_log = get_logger(__name__)


class CollapseError(KpcorpusError):
    """Training has gone wrong for good, as it did for the Papyrus paper's mBART-50."""

    def __init__(self, symptom: str, state: TrainerState) -> None:
        super().__init__(
            f"Training collapsed at step {state.global_step:,}: {symptom}.\n"
            "Try a lower --learning-rate, another --seed or, on a GPU, --precision bf16."
        )


class Checkpoints(TrainerCallback):
    """Starts or resumes training, and decides after each step whether to validate, save or stop."""

    def __init__(self, run: Path, hardware: Hardware, validates: bool, progress: Progress) -> None:
        self.run_folder, self.folder = run, run / "checkpoints"
        self._hardware, self._validates, self._progress = hardware, validates, progress
        self._signalled = False
        self._terminated = False  # agreed among all processes

    def at(self, step: int) -> Path:
        return self.folder / f"{PREFIX_CHECKPOINT_DIR}-{step}"

    def latest_step(self) -> int | None:
        marks = self.folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*/{_COMPLETE}")
        return max((int(mark.parent.name.rpartition("-")[2]) for mark in marks), default=None)

    def check_resumable(self, plan: Run) -> None:
        """Refuse a run's folder that holds anything but checkpoints of the same `plan`."""
        if self.latest_step():
            check_same(read_run(self.folder), plan, f"{self.run_folder} holds an unfinished run")
            return
        check_empty(self.run_folder, but=self.folder)
        if any(self.folder.glob("[!.]*")) and not (self.folder / RUN_FILE).exists():
            raise UsageError(
                f"{self.run_folder} holds another program's checkpoints. Choose another --out."
            )

    @contextmanager
    def claimed(self, plan: Run) -> Iterator[None]:
        """Lock the folder against other trainings, and delete the checkpoints after a success."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.folder / ".lock", blocking=False):
                with replacing_file(self.folder / RUN_FILE) as draft:
                    draft.write_text(plan.model_dump_json(indent=2), "utf-8")
                yield
        except Timeout:
            raise KpcorpusError(f"Another process is training in {self.run_folder}.") from None
        self._delete_all_but()
        for name in (RUN_FILE, ".lock"):
            (self.folder / name).unlink(missing_ok=True)
        if not any(self.folder.iterdir()):  # what the user has put there stays
            self.folder.rmdir()

    def train(self, trainer: Trainer) -> TrainerState:
        """Run the trainer to its end, from the last checkpoint if there is one."""
        trainer.add_callback(self)
        self._last_save = time.monotonic()
        step = self.latest_step()
        if step:
            self._progress.note(f"Resuming from step {step:,}.")
            _log.info("Resuming from %s, the last whole checkpoint", self.at(step))
        else:
            _log.info("Starting afresh: no whole checkpoint is in %s", self.folder)
        with self._saving_on_sigterm():
            trainer.train(resume_from_checkpoint=str(self.at(step)) if step else None)
        if self._terminated:
            raise KpcorpusError(
                f"Stopped by SIGTERM, with step {trainer.state.global_step:,} of "
                f"{trainer.state.max_steps:,} saved. Run the same command to resume."
            )
        return trainer.state

    @contextmanager
    def _saving_on_sigterm(self) -> Iterator[None]:
        """Save at the step's end: the trainer's own handler saves where no run resumes exactly."""
        if threading.current_thread() is not threading.main_thread():
            yield  # only the main thread may handle signals
            return
        previous = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_signalled", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, previous)

    def on_step_end(
        self, args: Any, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._progress.update("Training steps", state.global_step, state.max_steps)
        overdue = time.monotonic() - self._last_save > SECONDS_BETWEEN_CHECKPOINTS
        self._terminated, overdue = self._in_any_process(self._signalled, overdue)
        ends_epoch = state.global_step % (state.max_steps // state.num_train_epochs) == 0
        finished = state.global_step == state.max_steps
        control.should_evaluate = ends_epoch and self._validates
        control.should_save = control.should_evaluate or finished or overdue or self._terminated
        control.should_training_stop = finished or self._terminated

    def on_log(self, args: Any, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        recent = logged(state.log_history[-2 * _BAD_STEPS :], "loss")[-_BAD_STEPS:]
        if len(recent) == _BAD_STEPS and not any(map(math.isfinite, recent)):
            raise CollapseError("the loss is NaN or infinite", state)

    def on_save(
        self, args: Any, state: TrainerState, control: TrainerControl, **parts: Any
    ) -> None:
        if not all(weight.isfinite().all() for weight in parts["model"].parameters()):
            raise CollapseError("some weights are NaN or infinite", state)
        self._hardware.wait_for_others()  # each process writes its own random state
        if self._hardware.is_main:
            self._complete(state.global_step, best_step(state))
        self._hardware.wait_for_others()
        self._last_save = time.monotonic()

    def _complete(self, step: int, best_step: int) -> None:
        """Make a written checkpoint the one to resume from. Of the rest, keep the best weights."""
        latest, best = self.at(step), self.at(best_step)
        for path in latest.iterdir():
            flush_to_disk(path)
        (latest / _COMPLETE).touch()
        flush_to_disk(latest)
        self._delete_all_but(latest, best)
        if best != latest:
            (best / OPTIMIZER_NAME).unlink(missing_ok=True)

    def _delete_all_but(self, *kept: Path) -> None:
        for path in list(self.folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*")):
            if path.name.partition("-")[2].isdecimal() and path not in kept:
                shutil.rmtree(path)

    def _in_any_process(self, *flags: bool) -> list[bool]:
        if self._hardware.processes == 1:
            return list(flags)
        counts = torch.tensor(flags, dtype=torch.int32, device=self._hardware.device)
        torch.distributed.all_reduce(counts)
        return counts.bool().tolist()


def best_step(state: TrainerState) -> int:
    """Find the step with the best validation F1, the later of two equals, or else the last step."""
    scored = [(entry["f1"], int(entry["step"])) for entry in state.log_history if "f1" in entry]
    return max(scored, default=(0, state.global_step))[1]


def logged(log: Sequence[dict[str, float]], name: str) -> list[float]:
    return [entry[name] for entry in log if name in entry]
