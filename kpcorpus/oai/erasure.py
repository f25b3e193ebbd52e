"""Taking records out of a reply, and leaving the others as they were."""

from codecs import BOM_UTF8
from collections.abc import Set

from lxml import etree

from kpcorpus.oai import framing
from kpcorpus.oai.replies import read_reply
from kpcorpus.records import Drop


def without_records(body: bytes, locators: Set[str]) -> bytes:
    """The result is UTF-8, and says so with a mark, which outranks any declaration."""
    document = framing.find_document(body)
    pieces = document and framing.split_records(document.root, document.text)
    if not pieces:
        return _pruned(body, locators)
    kept = (
        record
        for record in pieces.records
        if locators.isdisjoint(_locators(pieces.head + record + pieces.tail))
    )
    return _pruned(_encoded("".join((pieces.head, *kept, pieces.tail))), locators)


def _pruned(body: bytes, locators: Set[str]) -> bytes:
    """For records that cannot be cut from the text, since only the tree shows where they lie."""
    root = None
    for item in read_reply(body).items:
        if item.locator in locators and not isinstance(item.metadata, Drop):
            root = item.metadata.getroottree().getroot()
            if (parent := item.metadata.getparent()) is None:
                return b""
            parent.remove(item.metadata)
    return body if root is None else _encoded(etree.tostring(root, encoding="unicode"))


def _locators(reply: str) -> set[str]:
    return {item.locator for item in read_reply(_encoded(reply)).items}


def _encoded(text: str) -> bytes:
    return BOM_UTF8 + text.encode(errors="replace")
