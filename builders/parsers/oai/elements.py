"""What the metadata formats share: an element's text and language, and its qualifier's role."""

import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Literal

from kpcorpus.builders.parsers.registry import Parser
from kpcorpus.oai.strict_xml import XML_LANG, Element, local_name
from kpcorpus.records import Record

_BLOCKS = frozenset({"br", "p", "div", "li"})

_ROLES = tomllib.loads(files(__package__).joinpath("roles.toml").read_text("utf-8"))
_NAMES = {role: tuple(names) for role, names in _ROLES.items()}


@dataclass(frozen=True)
class Metadata:
    """One record of an OAI-PMH reply."""

    name: str  # of the root, without its namespace
    root: Element  # the format's own root, as an lxml element
    identifier: str | None  # from the record's header


def metadata_format(read: Callable[[Element, str | None], Record], *roots: str) -> Parser[Metadata]:
    """Make a parser that knows its format by the root element, since prefixes differ by server."""
    return Parser(
        Metadata,
        lambda metadata, _: metadata.name in roots,
        lambda metadata, _: read(metadata.root, metadata.identifier),
    )


def text_of(element: Element) -> str:
    """Give an element's text, also within markup left unescaped, such as DataCite's `<br/>`."""
    return ("".join(_pieces(element)) if len(element) else element.text or "").strip()


def language_of(element: Element) -> str | None:
    return language_tag(element.get(XML_LANG) or element.get("lang"))


def language_tag(tag: str | None) -> str | None:
    """Give a language tag as written, or None for DSpace's three ways to say that there is none."""
    return None if tag is None or tag.strip() in ("", "*", "none") else tag.strip()


def find_all(parent: Element, path: str) -> list[Element]:
    """Find the elements with text on a path of local names, such as "titles/title"."""
    found = parent.iterfind("/".join(f"{{*}}{name}" for name in path.split("/")))
    return [element for element in found if text_of(element)]


def texts(parent: Element, path: str) -> list[str]:
    return [text_of(element) for element in find_all(parent, path)]


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        line_break = "\n" if local_name(child) in _BLOCKS else ""
        yield line_break + "".join(_pieces(child)) + line_break + (child.tail or "")


def description_role(qualifier: str | None) -> Literal["abstract", "note"] | None:
    if _plain(qualifier).startswith(_NAMES["abstracts"]):
        return "abstract"
    return "note" if _plain(qualifier).startswith(_NAMES["notes"]) else None


def subject_role(scheme: str | None) -> Literal["keyword", "classification"] | None:
    """Give a scheme's role. No scheme gives none: the plain field has keywords and codes alike."""
    if not scheme or names_language(scheme):
        return None
    return "keyword" if _plain(scheme).startswith(_NAMES["keywords"]) else "classification"


def names_language(qualifier: str | None) -> bool:
    return _plain(qualifier) in _NAMES["languages"]


@lru_cache(maxsize=1024)
def _plain(name: str | None) -> str:
    return re.sub(r"[\W_]", "", name or "").lower()
