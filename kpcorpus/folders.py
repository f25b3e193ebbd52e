"""Replacing a file or a folder whole, so that no reader and no crash meets half of it."""

import ctypes
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kpcorpus.errors import UsageError

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # from Linux's fcntl.h and fs.h


@contextmanager
def replacing_file(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Give a path in `scratch` or beside `path`, which becomes `path` if the block succeeds."""
    draft = (scratch or path.parent) / f".{path.name}.{uuid.uuid4().hex}.draft"
    try:
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder to fill, which becomes `folder` if the block succeeds."""
    if folder.is_symlink():
        raise UsageError(
            f"{folder} is a symbolic link, and replacing it would leave its target behind. "
            "Remove the link, and link the folder above it if you need one."
        )
    draft, previous = _beside(folder, "draft"), _beside(folder, "previous")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        for path in draft.rglob("*"):
            flush_to_disk(path)
        if not folder.exists():
            draft.rename(folder)
        elif not _exchange(draft, folder):
            folder.rename(previous)
            draft.rename(folder)
    finally:
        finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Repair what an interrupted `replacing_folder` left behind."""
    previous = _beside(folder, "previous")
    if previous.exists() and not folder.exists():
        previous.rename(folder)
    for leftover in (previous, _beside(folder, "draft")):
        shutil.rmtree(leftover, ignore_errors=True)


def readable_version(folder: Path) -> Path:
    """`folder`, or its previous version in the moment between two renames."""
    previous = _beside(folder, "previous") if folder.name else folder
    return previous if previous.exists() and not folder.exists() else folder


def flush_to_disk(path: Path) -> None:
    if path.is_dir() and sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _beside(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.{role}")


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system and the file system can."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if renameat2 is None:
        return False
    paths = os.fsencode(first), os.fsencode(second)
    return bool(renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE) == 0)
