"""The language of a row: as the row states it, as --language does, or else assumed."""

import re

from kpcorpus.data.examples import Data
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress

# KP20k, KPTimes and most taln-ls2n sets state no language, and are English.
ASSUMED_LANGUAGE = "en"
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})([-_][a-z0-9]+)*")


def language_code(tag: str) -> str:
    """`fr` from `fr`, `FR`, `fr-CA` or `fre`."""
    match = _LANGUAGE_TAG.fullmatch(tag.strip().lower())
    if not match:
        raise ValueError(f"the language {tag!r} is not an ISO 639 code such as 'en'")
    if len(match[1]) == 2:
        return match[1]
    from langcodes import Language

    return Language.get(match[1]).language or match[1]


def language_option(tag: str | None) -> str | None:
    try:
        return None if tag is None else language_code(tag)
    except ValueError as error:
        raise UsageError(f"--language: {error}.") from None


def note_language(data: Data, language: str | None, progress: Progress) -> None:
    if any(example.language_assumed for example in data.examples):
        progress.note(f"{data.name} states no language, so it is taken for English (--language).")
    elif language and language_option(language) not in {row.language for row in data.examples}:
        progress.note(f"--language is only for rows that state none, and {data.name} has its own.")
