"""A document's type, from the words and vocabularies of document_types.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files

from kpcorpus.text.characters import unaccented

_TYPES = tomllib.loads(files(__package__).joinpath("document_types.toml").read_text("utf-8"))
_BY_CODE = {code: kind["type"] for kind in _TYPES["kind"] for code in kind.get("codes", ())}
_BY_WORDS = [
    (re.compile(rf"\b(?:{'|'.join(kind['words'])})s?\b"), kind["type"]) for kind in _TYPES["kind"]
]
_VOCABULARY = re.compile(r"(?:info:|https?://)\S*[/#]", re.IGNORECASE)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
# Some repositories give only the degree: "MSc (Med)", "M.A.", "LLM".
_DEGREE = re.compile(r"(?:[BMD]|LL|Ed)\.?(?:(?:[A-Z][a-z]{1,4}\.?){1,3}|(?:[A-Z]\.?){1,3})(?!\w)")


def document_type(statements: Iterable[str | None]) -> str | None:
    """A vocabulary's term counts before free words, and any type before `other`.

    Words that say nothing of the type, such as "Text" or "Peer reviewed", give None.
    """
    return _best_type(tuple(filter(None, statements)))


@lru_cache(maxsize=1024)
def _best_type(statements: tuple[str, ...]) -> str | None:
    stated = sorted(statements, key=lambda text: not _VOCABULARY.match(text))
    return min(filter(None, map(_type_of, stated)), key="other".__eq__, default=None)


def _type_of(statement: str) -> str | None:
    term = _VOCABULARY.sub("", statement.strip().rstrip("/"))
    if coded := _BY_CODE.get(term.lower()):
        return str(coded)
    words = unaccented(_WORD_BREAK.sub(" ", term))
    named = next((kind for pattern, kind in _BY_WORDS if pattern.search(words)), None)
    return named or ("thesis" if _DEGREE.match(term) else None)
