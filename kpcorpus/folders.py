"""Replacing a file or a folder whole, so that no reader and no crash meets half of it."""

import ctypes
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kpcorpus.authorship import dataset_files, mark_of, read_mark, set_mark
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # from Linux's fcntl.h and fs.h
_CARD = "README.md"
_EMPTIED = ".emptied-by-kpcorpus"  # lets the next build use a folder that has only the user's files


@contextmanager
def replacing_file(
    path: Path, scratch: Path | None = None, *, durable: bool = True
) -> Iterator[Path]:
    """Give a path in `scratch` or beside `path`, which becomes `path` if the block succeeds.

    A file that can be made again need not be `durable`, that is, outlast a power cut.
    """
    draft = (scratch or path.parent) / f".{path.name}.{uuid.uuid4().hex}.draft"
    try:
        yield draft
        if durable:
            flush_to_disk(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder to fill, which becomes `folder` if the block succeeds.

    Only a dataset is replaced. Whatever the user has put into it stays.
    """
    check_replaceable(folder)
    draft, previous = _beside(folder, "draft"), _beside(folder, "previous")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        for path in draft.rglob("*"):
            flush_to_disk(path)
        _keep_edited_card(folder)
        _carry_over(folder, draft, dataset_files(folder) | {folder / _EMPTIED})
        if (draft / _CARD).is_file():
            set_mark(draft, folder, mark_of(draft / _CARD, "build"))
        if not folder.exists():
            draft.rename(folder)
        elif not _exchange(draft, folder):
            folder.rename(previous)
            draft.rename(folder)
    finally:
        finish_replacing(folder)


def check_replaceable(folder: Path) -> None:
    """Refuse a folder that holds something, but no dataset. A fresh `.git` alone is welcome."""
    if folder.is_symlink():
        raise UsageError(
            f"{folder} is a symbolic link, and replacing it would leave its target behind. "
            "Remove the link, and link the folder above it if you need one."
        )
    if holds_something(folder) and not (dataset_files(folder) or (folder / _EMPTIED).exists()):
        raise not_ours(folder)


def holds_something(path: Path) -> bool:
    """True of a file, and of a folder with anything in it that is not hidden."""
    return any(path.glob("[!.]*")) if path.is_dir() else path.exists()


def not_ours(path: Path) -> UsageError:
    return UsageError(
        f"{path} was not written by kpcorpus, which needs that name. "
        "Move or rename it, or keep the corpus in a folder of its own."
    )


def remove_dataset(folder: Path) -> list[Path]:
    """Delete the files that `build` wrote in `folder`, and give what is left of the user's."""
    _keep_edited_card(folder)
    # Those that show it to be a dataset go last, so that a second call finishes a killed one.
    own = sorted(dataset_files(folder), key=lambda path: (path.suffix in (".json", ".toml"), path))
    for path in own:
        path.unlink()
    for parent in sorted({path.parent for path in own}, reverse=True):
        if not any(parent.iterdir()):
            parent.rmdir()
    if own and folder.exists():
        (folder / _EMPTIED).touch()
    return sorted(path for path in folder.glob("*") if path.name != _EMPTIED)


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


def _keep_edited_card(folder: Path) -> None:
    """Copy a card that the user has edited out of the folder."""
    card, written = folder / _CARD, read_mark(folder)
    if written and card.is_file() and (found := mark_of(card, "build")) != written:
        kept = shutil.copyfile(card, folder.with_name(f"card-edited-{found[-8:]}.md"))
        _log.warning("%s was edited, and is kept as %s", card, kept)


def _carry_over(folder: Path, draft: Path, own: set[Path]) -> None:
    """Give `draft` all of `folder` but its `own` files. Links cost no room, and a kill no file."""
    for path in folder.iterdir() if folder.is_dir() else ():
        target = draft / path.name
        if path in own:
            continue
        if path.is_dir() and not path.is_symlink() and not target.is_file():
            target.mkdir(exist_ok=True)
            _carry_over(path, target, own)
            if not any(file.parent == path for file in own):
                shutil.copystat(path, target)
            elif not any(target.iterdir()):  # a config that the dataset no longer has
                target.rmdir()
        elif target.exists():
            raise not_ours(path)
        elif path.is_symlink():
            target.symlink_to(path.readlink())
        else:
            try:
                target.hardlink_to(path)
            except OSError:  # not every file system has hard links
                shutil.copy2(path, target)


def _beside(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.{role}")


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, if the system and the file system can."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if renameat2 is None:
        return False
    paths = os.fsencode(first), os.fsencode(second)
    return bool(renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE) == 0)
