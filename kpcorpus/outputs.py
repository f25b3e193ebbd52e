"""Writing files and datasets safely.

Each is replaced whole, so that no reader and no crash meets half of it. Each is also marked as
written by kpcorpus, which replaces and deletes nothing else.
"""

import ctypes
import hashlib
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

_MARK_ATTRIBUTE = "user.kpcorpus"
# By command, the words by which its output is known in a copy that has lost the mark.
_SIGNATURES = {
    "report": b"<footer>Made by kpcorpus ",
    "rebuild": b"# `kpcorpus rebuild` writes this file",
}
_SIGNED_WITHIN = 16 << 20  # bytes; a report has at most a third of that

_CARD, _STATS, _RELEASE = "README.md", "stats.json", "urls/release.toml"
_IN_EVERY_DATASET = (_CARD, _STATS, _RELEASE, "croissant.json", "urls/register.txt")
_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}\.parquet")
_CONFIG = re.compile(r"multilingual|joined|[a-z]{2,3}")
_EMPTIED = ".emptied-by-kpcorpus"  # lets the next build use a folder that has only the user's files
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2  # from Linux's fcntl.h and fs.h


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


def flush_to_disk(path: Path) -> None:
    if path.is_dir() and sys.platform == "win32":  # which cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


# Files that the user names, as with --out


@contextmanager
def replacing_output(path: Path, command: str) -> Iterator[Path]:
    """Give a path to write, which becomes `path`, marked as the output of `command`."""
    check_replaceable_file(path, command)
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(target) as draft:
        yield draft
        check_replaceable_file(path, command)  # it may have been edited meanwhile
        _set_mark(draft, target, _mark_of(draft, command))


def remove_output(path: Path, command: str) -> bool:
    """Delete `path` if it is an untouched output of `command`, and tell whether it was."""
    if is_ours := is_untouched_output(target := path.resolve(), command):
        target.unlink()
        _beside(target, "kpcorpus").unlink(missing_ok=True)
    return is_ours


def check_replaceable_file(path: Path, command: str) -> None:
    """Refuse `path` unless it is new, empty, or an untouched output of `command`."""
    target = path.resolve()
    if target.is_dir():
        raise UsageError(f"{path} is a folder, and `kpcorpus {command}` writes a file there.")
    if not target.exists() or is_untouched_output(target, command):
        return
    if target.is_file() and not target.stat().st_size:  # as `mktemp` leaves it
        return
    is_edited = _read_mark(target).startswith(f"{command} ")
    why = "was changed after" if is_edited else "exists, and nothing shows that"
    raise UsageError(
        f"{path} {why} `kpcorpus {command}` wrote it, so it is not replaced. "
        "Choose another name, or delete the file."
    )


def is_untouched_output(path: Path, command: str) -> bool:
    """True if `command` wrote the file, and nobody has changed it since."""
    if not path.is_file():
        return False
    if mark := _read_mark(path):
        return mark == _mark_of(path, command)
    with path.open("rb") as file:
        return command in _SIGNATURES and _SIGNATURES[command] in file.read(_SIGNED_WITHIN)


def _mark_of(file: Path, command: str) -> str:
    with file.open("rb") as content:
        return f"{command} {hashlib.file_digest(content, 'sha256').hexdigest()}"


def _set_mark(draft: Path, path: Path, mark: str) -> None:
    """Mark a draft that will become `path`: in an extended attribute, or else in a hidden file."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(draft, _MARK_ATTRIBUTE, mark.encode())
            return
    _beside(path, "kpcorpus").write_text(mark, "ascii")


def _read_mark(path: Path) -> str:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, _MARK_ATTRIBUTE).decode(errors="replace")
    with suppress(OSError):
        return _beside(path, "kpcorpus").read_text("ascii", "replace")
    return ""


def _beside(path: Path, role: str) -> Path:
    return path.with_name(f".{path.name}.{role}")


# A dataset's folder, in which the user may also keep files


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Give an empty folder to fill, which becomes `folder` if the block succeeds.

    Only a dataset is replaced. Whatever the user has put into it stays.
    """
    check_replaceable_folder(folder)
    draft, previous = _beside(folder, "draft"), _beside(folder, "previous")
    _remove_folder(draft)
    draft.mkdir()
    try:
        yield draft
        for path in draft.rglob("*"):
            flush_to_disk(path)
        _keep_edited_card(folder)
        _carry_over(folder, draft, dataset_files(folder) | {folder / _EMPTIED})
        if (draft / _CARD).is_file():
            _set_mark(draft, folder, _mark_of(draft / _CARD, "build"))
        if not folder.exists():
            draft.rename(folder)
        elif not _exchange(draft, folder):
            folder.rename(previous)
            draft.rename(folder)
    finally:
        finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Repair what an interrupted `replacing_folder` left behind."""
    if (current := readable_version(folder)) != folder:
        current.rename(folder)
    for role in ("previous", "draft"):
        _remove_folder(_beside(folder, role))


def readable_version(folder: Path) -> Path:
    """Give `folder`, or its previous version in the moment between two renames."""
    previous = _beside(folder, "previous") if folder.name else folder
    return previous if previous.exists() and not folder.exists() else folder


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


def dataset_files(folder: Path) -> set[Path]:
    """List the files that `build` wrote in `folder`, in any format: none if it is no dataset."""
    shards = {
        path: (path.parent.name, shard[1])
        for path in folder.glob("*/*.parquet")
        if (shard := _SHARD.fullmatch(path.name))
    }
    splits = _described_splits(folder)
    if splits is None and (folder / _RELEASE).is_file():  # stats.json is damaged; only names tell
        splits = {(config, split) for config, split in shards.values() if _CONFIG.fullmatch(config)}
    if splits is None:
        return set()
    files = [folder / name for name in _IN_EVERY_DATASET]
    files += (folder / "urls" / f"{split}.tsv" for _, split in splits)
    files += (path for path in shards if shards[path] in splits)
    return set(filter(Path.is_file, files))


def _described_splits(folder: Path) -> set[tuple[str, str]] | None:
    """Read the (config, split) pairs from stats.json, if kpcorpus wrote that file."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stats = json.loads((folder / _STATS).read_bytes())
        if {"format_version", "recipe", "digest"} <= stats.keys():
            return {(config, split) for config, own in stats["configs"].items() for split in own}
    return None


def check_replaceable_folder(folder: Path) -> None:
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


def _keep_edited_card(folder: Path) -> None:
    """Copy a dataset card that the user has edited out of the folder."""
    card, written = folder / _CARD, _read_mark(folder)
    if written and card.is_file() and (found := _mark_of(card, "build")) != written:
        kept = shutil.copyfile(card, folder.with_name(f"card-edited-{found[-8:]}.md"))
        _log.warning("%s was edited, and is kept as %s", card, kept)


def _carry_over(folder: Path, draft: Path, own: set[Path]) -> None:
    """Link all of `folder` but its `own` files into `draft`, so that a kill loses no file."""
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


def _remove_folder(folder: Path) -> None:
    if sys.platform == "win32":  # which deletes no read-only file, such as those in a `.git`
        for path in folder.rglob("*"):
            path.chmod(0o777)
    shutil.rmtree(folder, ignore_errors=True)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders in one step, which only Linux can, and tell whether that worked."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if renameat2 is None:
        return False
    paths = os.fsencode(first), os.fsencode(second)
    return bool(renameat2(_AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE) == 0)
