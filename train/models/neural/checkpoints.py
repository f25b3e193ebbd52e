"""Checkpoints: when they are saved, which ones count, and resuming from them."""

import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
from kpcorpus.train.models.neural.collapse import check_loss, check_weights
from kpcorpus.train.models.neural.hardware import Hardware
from kpcorpus.train.runs import RUN_FILE, Run, check_empty, check_same, read_run

SECONDS_BETWEEN_CHECKPOINTS = 600
_SEAL = "complete"

_log = get_logger(__name__)


@dataclass(frozen=True)
class Checkpoints:
    """Those of an unfinished run. Only one that was written to the end counts."""

    run_folder: Path

    @property
    def folder(self) -> Path:
        return self.run_folder / "checkpoints"

    def at(self, step: int) -> Path:
        return self.folder / f"{PREFIX_CHECKPOINT_DIR}-{step}"

    def latest_step(self) -> int | None:
        seals = self.folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*/{_SEAL}")
        return max((int(seal.parent.name.rpartition("-")[2]) for seal in seals), default=None)

    def check_resumable(self, plan: Run) -> None:
        """The run's folder must hold `plan`'s checkpoints, or nothing of worth."""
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
        """Be the only training in the folder. The checkpoints go once the block has succeeded."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.folder / ".lock", blocking=False):
                with replacing_file(self.folder / RUN_FILE) as draft:
                    draft.write_text(plan.model_dump_json(indent=2), "utf-8")
                yield
        except Timeout:
            raise KpcorpusError(f"Another process is training in {self.run_folder}.") from None
        for checkpoint in self._written():
            shutil.rmtree(checkpoint)
        for name in (RUN_FILE, ".lock"):
            (self.folder / name).unlink(missing_ok=True)
        if not any(self.folder.iterdir()):  # what the user has put there stays
            self.folder.rmdir()

    def _written(self) -> list[Path]:
        found = self.folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*")
        return [path for path in found if path.name.partition("-")[2].isdecimal()]

    def seal(self, step: int, best_step: int) -> None:
        """Make a written checkpoint the one to resume from. Of the rest, keep the best weights."""
        latest, best = self.at(step), self.at(best_step)
        for path in latest.iterdir():
            flush_to_disk(path)
        (latest / _SEAL).touch()
        flush_to_disk(latest)
        for other in self._written():
            if other not in (latest, best):
                shutil.rmtree(other)
        if best != latest:
            (best / OPTIMIZER_NAME).unlink(missing_ok=True)


class CheckpointCallback(TrainerCallback):
    """Decides after each step whether to validate, to save or to stop."""

    def __init__(
        self, checkpoints: Checkpoints, hardware: Hardware, validates: bool, progress: Progress
    ) -> None:
        self._checkpoints = checkpoints
        self._hardware = hardware
        self._validates = validates
        self._progress = progress
        self._signalled = False
        self._terminated = False  # agreed among all processes
        self._last_save = time.monotonic()

    def train(self, trainer: Trainer) -> TrainerState:
        """Run the trainer to its end, from the last checkpoint if there is one."""
        trainer.add_callback(self)
        step = self._checkpoints.latest_step()
        if step:
            self._progress.note(f"Resuming from step {step:,}.")
            _log.info("Resuming from %s, the last whole checkpoint", self._checkpoints.at(step))
        else:
            _log.info("Starting afresh: no whole checkpoint is in %s", self._checkpoints.folder)
        with self._saving_on_sigterm():
            trainer.train(resume_from_checkpoint=str(self._checkpoints.at(step)) if step else None)
        if self._terminated:
            raise KpcorpusError(
                f"Stopped by SIGTERM, with step {trainer.state.global_step:,} of "
                f"{trainer.state.max_steps:,} saved. Run the same command to resume."
            )
        return trainer.state

    @contextmanager
    def _saving_on_sigterm(self) -> Iterator[None]:
        """The trainer's own handler may save in mid-step, from where no run resumes exactly."""
        if threading.current_thread() is not threading.main_thread():
            yield  # only the main thread may handle signals
            return
        previous = signal.signal(signal.SIGTERM, self._on_sigterm)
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
        check_loss(state)

    def on_save(
        self, args: Any, state: TrainerState, control: TrainerControl, **parts: Any
    ) -> None:
        check_weights(parts["model"], state)
        self._hardware.wait_for_others()  # each process writes its own random state
        if self._hardware.is_main:
            self._checkpoints.seal(state.global_step, best_step(state))
        self._hardware.wait_for_others()
        self._last_save = time.monotonic()

    def _on_sigterm(self, *_: object) -> None:
        self._signalled = True

    def _in_any_process(self, *flags: bool) -> list[bool]:
        if self._hardware.processes == 1:
            return list(flags)
        counts = torch.tensor(flags, dtype=torch.int32, device=self._hardware.device)
        torch.distributed.all_reduce(counts)
        return counts.bool().tolist()


def best_step(state: TrainerState) -> int:
    """The step with the best validation F1, the later of two equals, or else the last step."""
    scored = [(entry["f1"], int(entry["step"])) for entry in state.log_history if "f1" in entry]
    return max(scored, default=(0, state.global_step))[1]
