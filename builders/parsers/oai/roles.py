"""The role that a qualifier, scheme or type gives a field. The names are in roles.toml."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files
from typing import Literal

_NAMES = {
    role: tuple(names)
    for role, names in tomllib.loads(
        files(__package__).joinpath("roles.toml").read_text("utf-8")
    ).items()
}


def description_role(qualifier: str | None) -> Literal["abstract", "note"] | None:
    if _plain(qualifier).startswith(_NAMES["abstracts"]):
        return "abstract"
    return "note" if _plain(qualifier).startswith(_NAMES["notes"]) else None


def subject_role(scheme: str | None) -> Literal["keyword", "classification"] | None:
    """No scheme gives no role: crosswalks put keywords and codes in the plain field alike."""
    if not scheme or names_language(scheme):
        return None
    return "keyword" if _plain(scheme).startswith(_NAMES["keywords"]) else "classification"


def names_language(qualifier: str | None) -> bool:
    return _plain(qualifier) in _NAMES["languages"]


@lru_cache(maxsize=1024)
def _plain(name: str | None) -> str:
    return re.sub(r"[\W_]", "", name or "").lower()
