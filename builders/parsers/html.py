"""From a capture's bytes to the text of an HTML page, and from that to its tree."""

import re

import turbohtml
from lxml import etree
from w3lib.encoding import http_content_type_encoding, read_bom

from kpcorpus.config.sources import Source
from kpcorpus.limits import MAX_ATTRIBUTES
from kpcorpus.records import Capture, Drop, Reason
from kpcorpus.text.decoding import decode

_SNIFFED_BYTES = 1024
_LONG_TAG_BYTES = 4 * MAX_ATTRIBUTES
_LONG_TAG = re.compile(rb"<[a-zA-Z][^<>]{%d}" % _LONG_TAG_BYTES)


def is_html(capture: Capture, source: Source | None) -> bool:
    start = capture.body[:_SNIFFED_BYTES]
    is_binary = start.startswith(b"%PDF") or (start.count(0) > 1 and read_bom(start)[0] is None)
    return not is_binary and not start.lstrip().startswith((b"{", b"[")) and b"<" in capture.body


def page_text(capture: Capture, end: int | None = None) -> str:
    """Decode a page, or its bytes up to `end`."""
    served_as = http_content_type_encoding(capture.header("Content-Type"))
    return decode(capture.body[:end], "replace", served_as)


def html_tree(source: bytes, parser: etree.HTMLParser) -> etree._Element | Drop:
    if _has_long_tag(source):  # libxml2 puts a tag's attributes in a tree in quadratic time
        tags = turbohtml.tokenize(source.decode(errors="replace"))
        if any(len(tag.attrs or ()) > MAX_ATTRIBUTES for tag in tags):
            return Drop(Reason.TOO_LARGE, f"a tag has more than {MAX_ATTRIBUTES:,} attributes")
    root = etree.fromstring(source, parser)
    return Drop(Reason.UNREADABLE, "the page has no HTML elements") if root is None else root


def _has_long_tag(source: bytes) -> bool:
    """Look for a very long tag, which only the last `<` in a stretch of that length can open."""
    stretches = range(0, len(source) - _LONG_TAG_BYTES, _LONG_TAG_BYTES)
    openings = (source.rfind(b"<", start, start + _LONG_TAG_BYTES) for start in stretches)
    return any(_LONG_TAG.match(source, opening) for opening in openings if opening >= 0)
