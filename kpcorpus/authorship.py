"""Telling the files that kpcorpus wrote from the user's, which it never replaces or deletes."""

import hashlib
import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_ATTRIBUTE = "user.kpcorpus"
_SIGNED_WITHIN = 16 << 20  # bytes; a report has at most a third of that
# By command, what its output says of itself. It outlasts a copy that drops the mark.
_SIGNATURES = {
    "report": b"<footer>Made by kpcorpus ",
    "rebuild": b"# `kpcorpus rebuild` writes this file",
}

_STATS, _RELEASE = "stats.json", "urls/release.toml"
_IN_EVERY_DATASET = (_STATS, "README.md", "croissant.json", _RELEASE, "urls/register.txt")
_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}\.parquet")
_CONFIG = re.compile(r"multilingual|joined|[a-z]{2,3}")


def mark_of(file: Path, command: str) -> str:
    """What is noted of a file when `command` writes it: that name, and the digest of its bytes."""
    with file.open("rb") as content:
        return f"{command} {hashlib.file_digest(content, 'sha256').hexdigest()}"


def set_mark(draft: Path, path: Path, mark: str) -> None:
    """Mark a draft that will become `path`: in an extended attribute, or else in a hidden file."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(draft, _ATTRIBUTE, mark.encode())
            return
    _mark_file(path).write_text(mark, "ascii")


def read_mark(path: Path) -> str | None:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(path, _ATTRIBUTE).decode(errors="replace")
    with suppress(OSError):
        return _mark_file(path).read_text("ascii", "replace")
    return None


def is_untouched_output(path: Path, command: str) -> bool:
    """True if `command` wrote this file, and nobody has changed it since."""
    if not path.is_file():
        return False
    if mark := read_mark(path):
        return mark == mark_of(path, command)
    if command not in _SIGNATURES:
        return False
    with path.open("rb") as file:
        return _SIGNATURES[command] in file.read(_SIGNED_WITHIN)


def dataset_files(folder: Path) -> set[Path]:
    """The files in a folder that `build` wrote, in any format. None unless it is a dataset."""
    try:
        stats = json.loads((folder / _STATS).read_bytes())
        splits = {config: set(own) for config, own in stats["configs"].items()}
        is_described = {"format_version", "recipe", "digest"} <= stats.keys()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        is_described = False
    if not is_described and not (folder / _RELEASE).is_file():
        return set()
    files = {folder / name for name in _IN_EVERY_DATASET}
    for path in folder.glob("*/*.parquet"):
        config, shard = path.parent.name, _SHARD.fullmatch(path.name)
        # Where stats.json is damaged, only the names tell.
        if shard and (shard[1] in splits.get(config, ()) if is_described else _is_config(config)):
            files |= {path, folder / "urls" / f"{shard[1]}.tsv"}
    if is_described:
        files |= {folder / "urls" / f"{split}.tsv" for own in splits.values() for split in own}
    return {path for path in files if path.is_file()}


def _is_config(name: str) -> bool:
    return bool(_CONFIG.fullmatch(name))


def _mark_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.kpcorpus")
