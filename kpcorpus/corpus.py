"""A corpus is a folder: where its parts lie, and the lock that lets one process write to it."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from kpcorpus.config.settings import Settings
from kpcorpus.config.validation import read_toml
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.folders import finish_replacing

SETTINGS_FILE = "corpus.toml"
DATASET_FOLDER = "dataset"


def is_corpus_file(path: Path) -> bool:
    """Whether `path` is a corpus's settings, or lies in its raw store or its dataset."""
    path = path.resolve()
    return any(
        part.name in (SETTINGS_FILE, "raw", DATASET_FOLDER)
        and part.with_name(SETTINGS_FILE).is_file()
        for part in (path, *path.parents)
    )


@dataclass(frozen=True)
class Corpus:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        path = Path(folder, SETTINGS_FILE)
        if not path.is_file():
            raise UsageError(f"{path} does not exist. Start a corpus with: kpcorpus init {folder}")
        return cls(Path(folder), read_toml(path, Settings))

    @property
    def raw(self) -> Path:
        return self.folder / "raw"

    @property
    def dataset(self) -> Path:
        return self.folder / DATASET_FOLDER

    @property
    def dropped(self) -> Path:
        return self.folder / "dropped.parquet"

    @property
    def cache(self) -> Path:
        """Work that builds can reuse. Deleting it loses nothing."""
        return self.folder / ".cache"

    def resolve(self, path: str) -> Path:
        """A path from the settings, which is relative to corpus.toml."""
        return self.folder / Path(path).expanduser()

    @contextmanager
    def lock(self, job: str) -> Iterator[None]:
        """Be the only writer. The system releases the lock however the process ends."""
        lock = FileLock(self.folder / ".lock", blocking=False)
        holder = self.folder / ".lock-holder"
        try:
            lock.acquire()
        except Timeout:
            who = holder.read_text("utf-8") if holder.exists() else ""
            raise KpcorpusError(
                f"{self.folder} is locked by {who or 'another process'}. Try again when it ends."
            ) from None
        try:
            holder.write_text(
                f"`kpcorpus {job}`, process {os.getpid()} on {socket.gethostname()}, "
                f"since {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
                "utf-8",
            )
            finish_replacing(self.dataset)
            yield
        finally:
            holder.unlink(missing_ok=True)
            lock.release()
