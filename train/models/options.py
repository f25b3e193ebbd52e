"""The options that the user gave a model, checked, and with the files that they name read."""

from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

from kpcorpus.dataset.memory import DataSource
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.train.models.prompts import read_prompt
from kpcorpus.train.presets import Precision

_LEAST = {"top": 1, "beams": 1, "shots": 0, "max_tokens": 1}


def given_options(**options: Any) -> dict[str, Any]:
    """What is left at None is the model's own choice."""
    given = {name: value for name, value in options.items() if value is not None}
    check_title(given.get("title"))
    for name, least in _LEAST.items():
        if not isinstance(number := given.get(name, least), Integral) or number < least:
            raise UsageError(f"--{name.replace('_', '-')} must be a number of at least {least}.")
    if given.get("precision", "fp32") not in get_args(Precision):
        raise unknown_choice("precision", given["precision"], get_args(Precision))
    if given.get("separator") == "":
        raise UsageError("--separator is empty.")
    if "shots_from" in given and not given.get("shots"):
        raise UsageError("--shots-from needs --shots N.")
    if "prompt" in given:
        given["prompt"] = read_prompt(Path(given["prompt"]))
    return given


def check_title(title: object) -> None:
    """Any text would pass for true."""
    if title not in (None, True, False):
        raise UsageError(
            "`title` says whether the model reads titles, so it is True or False. "
            'To give a text its title, pass a row: [{"title": ..., "abstract": ...}]'
        )


def with_shots(
    options: Mapping[str, Any], data: DataSource | None, config: str | None, language: str | None
) -> dict[str, Any]:
    """The options with the rows to draw shots from: by default, the `train` split of DATA."""
    if not options.get("shots"):
        return dict(options)
    source = options.get("shots_from")
    if source is None:
        if data is None or "train" not in list_splits(data, config=config):
            raise UsageError(
                "--shots needs training rows, and there is no `train` split to take them from. "
                "Give --shots-from DATA."
            )
        source = data
    rows = read_data(source, config=config, split="train", language=language)
    return {**options, "shots_from": rows}
