"""What a corpus starts from: its sources, and the recipe that suits them."""

import os
import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from kpcorpus.errors import UsageError, unknown_choice


@dataclass(frozen=True)
class Start:
    sources: list[dict[str, Any]]  # `[[source]]` tables
    recipe: str = "theses"
    license: str | None = None
    notice: str = ""  # what the user must know; it also heads the file


def from_preset(name: str) -> Start:
    folder = files(__package__) / "presets"
    presets = {path.name.removesuffix(".toml"): path for path in folder.iterdir()}
    if name not in presets:
        raise unknown_choice("preset", name, sorted(presets))
    preset = tomllib.loads(presets[name].read_text("utf-8"))
    return Start(sources=preset.pop("source"), **preset)


def from_files(path: Path, corpus: Path) -> Start:
    if not path.exists():
        raise UsageError(f"{path} does not exist.")
    # The name opens every `document` and so decides the splits: it must not depend on the path.
    return Start([{"name": "saved", "kind": "files", "path": path_for_settings(path, corpus)}])


def path_for_settings(path: Path, corpus: Path) -> str:
    """Relative if it lies in or beside the corpus, so that both can move together."""
    path, corpus = path.resolve(), corpus.resolve()
    if path.is_relative_to(corpus.parent):
        return Path(os.path.relpath(path, corpus)).as_posix()
    return path.as_posix()


def source_name(text: str) -> str:
    """A valid source name made from a host or file name."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-") or "source"
