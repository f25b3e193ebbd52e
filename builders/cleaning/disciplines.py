"""Whether a phrase reads as the name of a discipline. That alone never removes a keyword."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files

from kpcorpus.text.characters import unaccented

_TABLES = tomllib.loads(files(__package__).joinpath("disciplines.toml").read_text("utf-8"))
_FIELD, _QUALIFIER = (re.compile("|".join(_TABLES[name])) for name in ("fields", "qualifiers"))
LINKS = frozenset(_TABLES["links"])
_WORD = re.compile(r"[^\W\d_]+")
_MAX_CHARACTERS = 120


@lru_cache(maxsize=2**14)
def mentions_field(phrase: str) -> bool:
    """True if a phrase has a word for a field of study, as even "Ecology of beavers" has."""
    return any(map(_is_field, _words(phrase)))


def names_discipline(phrase: str) -> bool:
    """True if a phrase names a field, and has only words that the names of disciplines have."""
    return mentions_field(phrase) and all(map(_belongs, _words(phrase)))


def is_title_case(phrase: str) -> bool:
    """True if each word but the linking ones begins with a capital."""
    return phrase[:1].isupper() and all(
        w[0].isupper() or w in LINKS for w in phrase.split() if w.isalpha()
    )


def _words(phrase: str) -> list[str]:
    return _WORD.findall(phrase.lower()) if len(phrase) <= _MAX_CHARACTERS else []


@lru_cache(maxsize=2**16)
def _is_field(word: str) -> bool:
    return _FIELD.fullmatch(unaccented(word)) is not None


def _belongs(word: str) -> bool:
    return _is_field(word) or word in LINKS or _QUALIFIER.fullmatch(unaccented(word)) is not None
