"""The words of glossary.toml, which the card, the report and the warnings share."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def glossary() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("glossary.toml").read_text("utf-8"))
