"""What a parser is, and the list of them all: kpcorpus's own, and those of other packages."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from kpcorpus.config.recipes import Genre
from kpcorpus.config.sources import Source
from kpcorpus.errors import KpcorpusError
from kpcorpus.plugins import Registry
from kpcorpus.records import Drop, Record

Input = TypeVar("Input")
Parsed = Record | Drop | Exception


@dataclass(frozen=True)
class Parser(Generic[Input]):
    """A parser of a file format (`Capture`), a news site (`Page`) or an OAI format (`Metadata`).

    Both functions get the input and its source's settings, and the first parser that `accepts`
    an input gets to `parse` it. For a capture of many records, `parse` yields each with its
    locator, and yields the exception in place of one that it failed on.
    """

    reads: type[Input]
    accepts: Callable[[Input, Source | None], bool]
    parse: Callable[[Input, Source | None], Record | Drop | Iterable[tuple[str, Parsed]]]
    genre: Genre | None = None  # keeps a parser of captures to the recipes of one genre


_HERE = "kpcorpus.builders.parsers"
PARSERS: Registry[Parser[Any]] = Registry(
    "kpcorpus.parsers",
    "parser",
    {
        "export": f"{_HERE}.exports:EXPORT",
        "oai": f"{_HERE}.oai:REPLY",
        "item_page": f"{_HERE}.item_pages:ITEM_PAGE",
        "news_page": f"{_HERE}.news:NEWS_PAGE",
        "nytimes": f"{_HERE}.news.nytimes:NEW_YORK_TIMES",
        "japantimes": f"{_HERE}.news.japantimes:JAPAN_TIMES",
        "any_news_site": f"{_HERE}.news:ANY_SITE",  # after every other site
        "dublin_core": f"{_HERE}.oai.dublin_core:DUBLIN_CORE",
        "etdms": f"{_HERE}.oai.dublin_core:ETDMS",
        "dim": f"{_HERE}.oai.dublin_core:DIM",
        "xoai": f"{_HERE}.oai.dublin_core:XOAI",
        "mods": f"{_HERE}.oai.mods:MODS",
        "datacite": f"{_HERE}.oai.datacite:DATACITE",
        "marcxml": f"{_HERE}.oai.marcxml:MARCXML",
    },
)


def parser_for(
    content: Input, source: Source | None, genre: Genre | None = None
) -> Parser[Input] | None:
    kind: type = type(content)
    for parser in _parsers_of(kind):
        if parser.genre in (None, genre) and parser.accepts(content, source):
            return parser
    return None


@cache
def _parsers_of(kind: type) -> list[Parser[Any]]:
    for name, parser in PARSERS.items():
        if not isinstance(parser, Parser):
            raise KpcorpusError(f"The entry point {name!r} must name a kpcorpus.builders.Parser.")
    return [parser for parser in PARSERS.values() if parser.reads is kind]


def checked(found: Parsed) -> Parsed:
    """Give a record with values from a plugin or from JSON the declared types, and valid text."""
    if isinstance(found, Exception):
        return found
    if not isinstance(found, Record | Drop):
        return TypeError(f"a parser gave a {type(found).__name__} in place of a Record or a Drop")
    try:
        sound: Record | Drop = msgspec.json.decode(_as_json(found), type=type(found))
    except (TypeError, msgspec.ValidationError) as error:
        return error
    return sound


def _as_json(found: Record | Drop) -> bytes:
    try:
        return msgspec.json.encode(found)
    except (TypeError, UnicodeEncodeError):  # lxml's own class of strings, or a lone surrogate
        fields = msgspec.to_builtins(found, enc_hook=str.__str__)
        return json.dumps(fields, ensure_ascii=False).encode(errors="ignore")
