"""A training run as an upload: the model and its card, without checkpoints or local paths."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path, PureWindowsPath

from kpcorpus.builders.sharing.remote import Snapshot
from kpcorpus.builders.sharing.uploads import Content, Upload
from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.errors import UsageError
from kpcorpus.hub import repository_name

RUN_FILE = "run.json"
_LEFT_OUT = (".*", "checkpoint*", "training_args.bin", "*.log", "*.out")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_LOCAL_PATH = re.compile(r"(~|\.\.?|[A-Za-z]:|[/\\]+[^/\\\s]+)[/\\]+[^/\\\s]")
_WEIGHTS = re.compile(r"model(-\d{5}-of-\d{5})?\.safetensors(\.index\.json)?")


def run_upload(folder: Path, repo: str | None, private: bool) -> Upload:
    if not (folder / CARD_FILE).is_file():
        raise UsageError(f"{folder} has lost its card, {CARD_FILE}. Train the model again.")
    paths = {path.relative_to(folder).as_posix(): path for path in _model_files(folder)}
    return Upload(
        repo=repository_name(repo),
        private=private,
        content="model",
        files=paths | _without_local_paths(paths),
        earlier_files=_weights,
        message=_message,
    )


def _model_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not any(fnmatch(path.name, pattern) for pattern in _LEFT_OUT):
            yield from _model_files(path) if path.is_dir() else [path]


def _without_local_paths(paths: dict[str, Path]) -> dict[str, Content]:
    """The record, the settings and the card, with each path cut to its last part."""
    short_names: dict[str, str] = {}

    def shortened(string: re.Match[str]) -> str:
        value = json.loads(string[0])
        if not _LOCAL_PATH.match(value):
            return string[0]
        short_names[value] = PureWindowsPath(value).name  # which knows both kinds of slash
        return json.dumps(short_names[value])

    texts = {}
    try:
        for name, path in paths.items():
            if name == RUN_FILE or name.endswith("config.json"):
                texts[name] = _JSON_STRING.sub(shortened, path.read_text("utf-8"))
        name = CARD_FILE
        texts[name] = paths[name].read_text("utf-8")
    except ValueError:
        raise UsageError(f"{paths[name]} is damaged. Train the model again.") from None
    for local in sorted(short_names, key=len, reverse=True):
        texts[CARD_FILE] = texts[CARD_FILE].replace(local, short_names[local])
    return {name: text.encode() for name, text in texts.items()}


def _weights(snapshot: Snapshot) -> set[str]:
    """Weights left by a run that had them in other files would be loaded in place of the new."""
    return set(filter(_WEIGHTS.fullmatch, snapshot.files)) if RUN_FILE in snapshot.files else set()


def _message(snapshot: Snapshot) -> str:
    return f"{'Update' if RUN_FILE in snapshot.files else 'Publish'} the model"
