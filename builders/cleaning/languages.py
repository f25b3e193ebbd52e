"""The language of a text or of a source's tag, as an ISO 639-1 code wherever one exists."""

import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from kpcorpus.builders.cleaning.language_model import Scores, language_model
from kpcorpus.builders.documents import UNKNOWN_LANGUAGE

_TABLES = tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8"))
_ALIASES: dict[str, str] = _TABLES["aliases"]
WORD_LISTS: dict[str, str] = _TABLES["word_lists"]
COMMON_LANGUAGES = frozenset(_TABLES["common"])

_RARE_LANGUAGE_COST = 20.0  # nats, or about two words of evidence
_SAMPLES, _SAMPLE_CHARACTERS = 8, 120


def language_of(text: str) -> str:
    """The main language of a text, judged from samples if it is long, or `und`."""
    stretches = samples(text, _SAMPLES, _SAMPLE_CHARACTERS)
    if not any(map(str.isalpha, "".join(stretches))):
        return UNKNOWN_LANGUAGE
    return likeliest(language_model().scores(stretches).sum(axis=0, keepdims=True))[0]


def samples(text: str, count: int, size: int) -> list[str]:
    """Evenly spaced stretches, from the text's start to its end."""
    if len(text) <= count * size:
        return [text[start : start + size] for start in range(0, len(text), size)]
    step = (len(text) - size) // (count - 1)
    return [text[index * step : index * step + size] for index in range(count)]


def likeliest(scores: Scores) -> list[str]:
    """The language of each row of the model's scores."""
    codes = column_languages()
    return [codes[column] for column in (scores + language_priors()).argmax(axis=1).tolist()]


def scores_in(scores: Scores, languages: Sequence[str]) -> Scores:
    """From the model's scores, a column for each of these languages, in its best script."""
    columns, starts = _columns(tuple(languages))
    return np.maximum.reduceat(scores.take(columns, axis=1), starts, axis=1)


@lru_cache(maxsize=1024)
def tagged_language(tag: str | None) -> str | None:
    """The code for a tag such as `pt-BR`, `en_US` or `ger`, or None if it names no language."""
    if not tag:
        return None
    from langcodes import Language

    try:
        code = Language.get(tag.strip().replace("_", "-").partition("-")[0][:8]).language or ""
    except ValueError:
        return None
    code = _ALIASES.get(code, code)
    return code if code != UNKNOWN_LANGUAGE and 2 <= len(code) <= 3 else None


@cache
def column_languages() -> Sequence[str]:
    return [_ALIASES.get(label, label) for label in language_model().labels]


@lru_cache(maxsize=1024)
def _columns(languages: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """The columns of all the languages, and where among them each language starts."""
    columns: list[int] = []
    starts = []
    for language in languages:
        starts.append(len(columns))
        columns += [column for column, code in enumerate(column_languages()) if code == language]
    return columns, starts


@cache
def language_priors() -> Scores:
    labels = language_model().labels
    return np.array([0 if label in COMMON_LANGUAGES else -_RARE_LANGUAGE_COST for label in labels])
