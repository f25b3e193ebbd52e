"""A run's checkpoints, of which only those written to the end count."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from transformers.trainer import OPTIMIZER_NAME
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from kpcorpus.folders import flush_to_disk

_SEAL = "complete"


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def at(self, step: int) -> Path:
        return self.folder / f"{PREFIX_CHECKPOINT_DIR}-{step}"

    def latest_step(self) -> int | None:
        seals = self.folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*/{_SEAL}")
        return max((int(seal.parent.name.rpartition("-")[2]) for seal in seals), default=None)

    def seal(self, step: int, best_step: int) -> None:
        """Make a written checkpoint the one to resume from. Of the rest, keep the best weights."""
        latest, best = self.at(step), self.at(best_step)
        for path in latest.iterdir():
            flush_to_disk(path)
        (latest / _SEAL).touch()
        flush_to_disk(latest)
        for other in self.folder.glob(f"{PREFIX_CHECKPOINT_DIR}-*"):
            if other not in (latest, best):
                shutil.rmtree(other)
        if best != latest:
            (best / OPTIMIZER_NAME).unlink(missing_ok=True)
