"""From a capture's bytes to an HTML tree, or to the list of its tags."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from lxml import etree
from w3lib.encoding import html_to_unicode, read_bom

from kpcorpus.config.sources import Source
from kpcorpus.limits import MAX_ATTRIBUTES
from kpcorpus.records import Capture, Drop, Reason

StartTag = tuple[str, Mapping[str, str]]

_SNIFFED_BYTES = 1024
_LONG_TAG_BYTES = 4 * MAX_ATTRIBUTES
_LONG_TAG = re.compile(rb"<[a-zA-Z][^<>]{%d}" % _LONG_TAG_BYTES)


def is_html(capture: Capture, source: Source | None) -> bool:
    start = capture.body[:_SNIFFED_BYTES]
    is_binary = start.startswith(b"%PDF") or (start.count(0) > 1 and read_bom(start)[0] is None)
    return not is_binary and not start.lstrip().startswith((b"{", b"[")) and b"<" in capture.body


def page_source(capture: Capture) -> bytes:
    """The page in UTF-8, decoded as a browser would unless it is valid UTF-8 already.

    Scripts save pages in UTF-8 under their old declaration. Every library that allows for that
    garbles a whole page over one bad byte, or misreads pages that are declared rightly.
    """
    with suppress(UnicodeDecodeError):
        if not capture.body.decode().isascii():
            return capture.body.removeprefix(BOM_UTF8)
    return html_to_unicode(capture.header("Content-Type"), capture.body)[1].encode(errors="ignore")


def html_tree(source: bytes, parser: etree.HTMLParser) -> etree._Element | Drop:
    # libxml2 puts a tag's attributes in a tree in quadratic time, but lists them in linear.
    if _has_long_tag(source) and isinstance(refusal := start_tags(source), Drop):
        return refusal
    root = etree.fromstring(source, parser)
    return Drop(Reason.UNREADABLE, "the page has no HTML elements") if root is None else root


def start_tags(source: bytes) -> list[StartTag] | Drop:
    """Each element's name and attributes, in half the time that a tree would take."""
    tags = cast("list[StartTag]", etree.fromstring(source, _LISTING_PARSER))
    if _has_long_tag(source) and any(len(attributes) > MAX_ATTRIBUTES for _, attributes in tags):
        return Drop(Reason.TOO_LARGE, f"a tag has more than {MAX_ATTRIBUTES:,} attributes")
    return tags


def _has_long_tag(source: bytes) -> bool:
    """In a stretch no longer than such a tag, only the last `<` can open one."""
    stretches = range(0, len(source) - _LONG_TAG_BYTES, _LONG_TAG_BYTES)
    openings = (source.rfind(b"<", start, start + _LONG_TAG_BYTES) for start in stretches)
    return any(_LONG_TAG.match(source, opening) for opening in openings if opening >= 0)


class _TagList:
    """A target for lxml's parser, which reads one page at a time."""

    def __init__(self) -> None:
        self._tags: list[StartTag] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._tags.append((tag, attributes))

    def close(self) -> list[StartTag]:
        tags, self._tags = self._tags, []
        return tags


# The stubs ask of a target the methods that lxml takes as optional.
_LISTING_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, target=cast("Any", _TagList()))
