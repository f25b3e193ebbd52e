"""A corpus is a folder: where its parts lie, its lock, and the guard that keeps outputs out."""

import os
import socket
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from kpcorpus.config.settings import Settings
from kpcorpus.config.validation import read_toml, validated
from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.outputs import (
    check_replaceable_file,
    check_replaceable_folder,
    dataset_files,
    finish_replacing,
    holds_something,
    not_ours,
)
from kpcorpus.wording import command_line

SETTINGS_FILE = "corpus.toml"
DATASET_FOLDER = "dataset"

_OWN_NAMES = (
    SETTINGS_FILE,
    DATASET_FOLDER,
    "raw",
    "dropped.parquet",
    "published.json",
    ".cache",
    ".lock",
)
_INPUT_KEYS = ("path", "urls", "identifiers", "records")  # of a source, where they name a file
_IN_RAW = ("ledger.sqlite", "[0-9]" * 8 + ".warc.gz", "withdrawn.jsonl", "register.parquet")
# Backup programs skip a folder with this file: https://bford.info/cachedir/
_CACHE_TAG = "CACHEDIR.TAG"
_CACHE_TAG_TEXT = b"Signature: 8a477f597d28d172789f06886806bc55\n# A cache of kpcorpus.\n"


@dataclass(frozen=True)
class Corpus:
    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        path = Path(folder, SETTINGS_FILE)
        if not path.is_file():
            start = command_line("init", folder)
            raise UsageError(f"{path} does not exist. Start a corpus with: {start}")
        return cls(Path(folder), read_toml(path, Settings))

    @classmethod
    def with_settings(cls, folder: Path, text: str) -> Self:
        """Check a text that is about to become the folder's corpus.toml."""
        if text != text.encode(errors="replace").decode():
            raise UsageError(f"A name or path is not UTF-8, so {SETTINGS_FILE} cannot hold it.")
        corpus = cls(folder, validated(tomllib.loads(text), Settings))
        corpus.check_own_paths()
        return corpus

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
        """The folder of work that builds can reuse. Deleting it loses nothing."""
        return self.folder / ".cache"

    @property
    def folder_mode(self) -> int:
        """Permissions for raw/ and the cache: private if a source's address has a password."""
        sources = " ".join(source.model_dump_json() for source in self.settings.sources)
        return 0o777 if redacted(sources) == sources else 0o700

    def resolve(self, path: str) -> Path:
        """Locate a path from the settings, where it is relative to corpus.toml."""
        return self.folder / Path(path).expanduser()

    def inputs(self) -> dict[Path, str]:
        """List the user's files and folders that the settings name, each with its setting."""
        build = self.settings.build
        named = {
            value: f"the source {source.name!r}"
            for source in self.settings.sources
            for key in _INPUT_KEYS
            if isinstance(value := getattr(source, key, None), str)
        }
        named |= dict.fromkeys(build.corrections, "its `corrections`")
        # Of a folder of test sets only some files are read, so an output may lie in it.
        named |= {path: "`exclude`" for path in build.exclude if self.resolve(path).is_file()}
        return {self.resolve(path).resolve(): setting for path, setting in named.items()}

    def check_own_paths(self) -> None:
        """Refuse to work where a name that kpcorpus writes to is taken by the user's files."""
        for path, setting in self.inputs().items():
            for own in (self.raw, self.dataset, self.dropped, self.cache):
                # A sheet or a list that was put into dataset/ is kept there.
                is_kept = own == self.dataset and path.is_file() and path not in self._built()
                if path.is_relative_to(own.resolve()) and not is_kept:
                    raise UsageError(
                        f"{path} is read as {setting}, but kpcorpus writes to {own}. "
                        "Move it, or keep the corpus in a folder of its own."
                    )
        if not self.dataset.is_symlink():  # only a build minds a link
            check_replaceable_folder(self.dataset)
        has_store = any(any(self.raw.glob(pattern)) for pattern in _IN_RAW)
        if holds_something(self.raw) and not has_store and self._raw_has_files():
            raise not_ours(self.raw)
        tag = self.cache / _CACHE_TAG
        is_tagged = tag.is_file() and tag.read_bytes() == _CACHE_TAG_TEXT
        if holds_something(self.cache) and not (is_tagged or has_store or self._built()):
            raise not_ours(self.cache)
        if self.dropped.exists() and not self._wrote_dropped():
            raise not_ours(self.dropped)

    def _built(self) -> set[Path]:
        return dataset_files(self.dataset.resolve())

    def _raw_has_files(self) -> bool:
        """False if raw/ is only the root of a fresh disk."""
        return [path.name for path in self.raw.glob("[!.]*")] != ["lost+found"]

    def _wrote_dropped(self) -> bool:
        """Tell dropped.parquet by its columns, or if damaged, by the dataset beside it."""
        import pyarrow.parquet as pq

        try:
            columns: list[str] = pq.read_schema(self.dropped).names
        except (OSError, ValueError):
            return self.dropped.is_file() and bool(self._built())
        return columns[:4] == ["document", "url", "reason", "detail"]

    @contextmanager
    def lock(self, job: str) -> Iterator[None]:
        """Become the only writer. The system releases the lock however the process ends."""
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
            self.check_own_paths()
            if job == "crawl":
                self.raw.mkdir(self.folder_mode, exist_ok=True)
            if not (self.cache / _CACHE_TAG).exists():
                self.cache.mkdir(self.folder_mode, exist_ok=True)
                (self.cache / _CACHE_TAG).write_bytes(_CACHE_TAG_TEXT)
            yield
        finally:
            holder.unlink(missing_ok=True)
            lock.release()


def check_output(path: Path, command: str, inputs: Iterable[object] = ()) -> None:
    """Refuse `path` unless it is new, or an untouched output of `command` that nothing reads.

    Call it before the work, so that a refusal costs none. `inputs` are what the command reads.
    """
    check_place(path, inputs)
    check_replaceable_file(path, command)


def check_place(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse to write a file or folder that is one of `inputs`, or that a corpus keeps or reads."""
    target = path.resolve()
    read = [Path(given) for given in inputs if isinstance(given, str | Path)]
    if target.is_file() and any(given.is_file() and given.samefile(target) for given in read):
        raise UsageError(f"{path} is among the files being read. Choose another name.")
    near = {above for each in (target, path.absolute(), *read) for above in (each, *each.parents)}
    # Path.is_file raises in a folder that may not be read.
    for folder in sorted(one for one in near if os.path.isfile(one / SETTINGS_FILE)):  # noqa: PTH113
        if any(target.is_relative_to((folder / name).resolve()) for name in _OWN_NAMES):
            raise UsageError(f"{path} is among a corpus's own files. Choose another name.")
        if setting := _setting_that_reads(target, folder):
            raise UsageError(
                f"{path} is read by the corpus {folder}, as {setting}. Choose another name."
            )


def _setting_that_reads(target: Path, folder: Path) -> str | None:
    try:
        corpus = Corpus.open(folder)
    except KpcorpusError:
        return None
    for path, setting in corpus.inputs().items():
        if path == target and path.is_file():
            return setting
        # A corpus may lie within its own source, and its outputs beside it.
        is_apart = path.is_dir() and not folder.resolve().is_relative_to(path)
        if is_apart and target.is_relative_to(path):
            return setting
    return None
