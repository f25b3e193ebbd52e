"""The recipe's patterns, read from patterns.toml."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files

_TABLES = tomllib.loads(files(__package__).joinpath("patterns.toml").read_text("utf-8"))
ABSTRACTS: dict[str, list[str]] = _TABLES["abstracts"]
CLASSIFICATIONS: dict[str, list[str]] = _TABLES["subjects"]["classifications"]
SCHEMES: dict[str, list[str]] = _TABLES["subjects"]["schemes"]


def any_of(patterns: Iterable[str]) -> str:
    return f"(?:{'|'.join(patterns)})"
