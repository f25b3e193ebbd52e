"""From a capture's bytes to an HTML tree."""

import re
from collections.abc import Mapping
from typing import Any, cast

from lxml import etree
from w3lib.encoding import html_to_unicode, read_bom

from kpcorpus.config.sources import Source
from kpcorpus.limits import MAX_ATTRIBUTES
from kpcorpus.records import Capture, Drop, Reason

_SNIFFED_BYTES = 1024
_LONG_TAG_BYTES = 4 * MAX_ATTRIBUTES
_LONG_TAG = re.compile(rb"<[a-zA-Z][^<>]{%d}" % _LONG_TAG_BYTES)


def is_html(capture: Capture, source: Source | None) -> bool:
    start = capture.body[:_SNIFFED_BYTES]
    is_binary = start.startswith(b"%PDF") or (start.count(0) > 1 and read_bom(start)[0] is None)
    return not is_binary and not start.lstrip().startswith((b"{", b"[")) and b"<" in capture.body


def page_text(capture: Capture) -> str:
    """Decode as a browser does: a declared encoding wins, and otherwise it is detected."""
    return html_to_unicode(capture.header("Content-Type"), capture.body)[1]


def html_tree(source: bytes, parser: etree.HTMLParser) -> etree._Element | Drop:
    if _has_long_tag(source) and _most_attributes(source) > MAX_ATTRIBUTES:
        return Drop(Reason.TOO_LARGE, f"a tag has more than {MAX_ATTRIBUTES:,} attributes")
    root = etree.fromstring(source, parser)
    return Drop(Reason.UNREADABLE, "the page has no HTML elements") if root is None else root


def _most_attributes(source: bytes) -> int:
    """libxml2 puts a tag's attributes in a tree in quadratic time, but lists them in linear."""
    counter = _AttributeCounter()
    target = cast("Any", counter)  # the stubs ask for the methods that lxml takes as optional
    etree.fromstring(source, etree.HTMLParser(encoding="utf-8", huge_tree=True, target=target))
    return counter.most


def _has_long_tag(source: bytes) -> bool:
    """In a stretch no longer than such a tag, only the last `<` can open one."""
    stretches = range(0, len(source) - _LONG_TAG_BYTES, _LONG_TAG_BYTES)
    openings = (source.rfind(b"<", start, start + _LONG_TAG_BYTES) for start in stretches)
    return any(_LONG_TAG.match(source, opening) for opening in openings if opening >= 0)


class _AttributeCounter:
    most = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.most = max(self.most, len(attributes))

    def close(self) -> None:
        """lxml requires it."""
