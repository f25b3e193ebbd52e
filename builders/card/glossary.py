"""The words with which the card and the report explain a dataset, kept in glossary.toml."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def glossary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("glossary.toml").read_text("utf-8"))
