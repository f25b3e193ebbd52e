"""The patterns of the `theses` recipe, read from patterns.toml."""

import tomllib
from importlib.resources import files


def _each_as_one(table: dict[str, list[str]]) -> dict[str, str]:
    return {
        name: f"(?:{patterns if isinstance(patterns, str) else '|'.join(patterns)})"
        for name, patterns in table.items()
    }


_TABLES = tomllib.loads(files(__package__).joinpath("patterns.toml").read_text("utf-8"))
SCHEMES = _each_as_one(_TABLES["subjects"].pop("schemes"))
CAPTIONED = _TABLES["subjects"].pop("captioned")
CLASSIFICATIONS = _each_as_one(_TABLES["subjects"].pop("classifications"))
KEYWORD_SCHEME_NAMES: list[str] = _TABLES["subjects"].pop("keyword_schemes")
SUBJECTS = _each_as_one(_TABLES["subjects"])
ABSTRACTS = _each_as_one(_TABLES["abstracts"])
PLATFORMS = _each_as_one(_TABLES["platforms"])
KEYWORD_LABELS: list[str] = _TABLES["abstracts"]["keyword_labels"]
