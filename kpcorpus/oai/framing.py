"""Finding a document, and each record in it, in text that may not be well-formed XML."""

import re
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from kpcorpus.oai.strict_xml import CDATA, COMMENT, PREFIX
from kpcorpus.text.decoding import decode

ENVELOPE = "OAI-PMH"
# The root elements of records saved with no envelope: several together, or one.
COLLECTIONS = ("records", "collection", "modsCollection", "ListRecords", "GetRecord")
_SINGLES = ("record", "metadata", "dc", "qualifieddc", "dim", "thesis", "mods", "mets", "resource")
_SNIFFED_BYTES = 64 * 2**10  # room for the warnings that PHP prints before a reply

_FIRST_TAG = re.compile(rf"{COMMENT}|<{PREFIX}(?P<name>[A-Za-z][\w.-]*+)[\s/>]")
_ENVELOPE_OR_PAGE = re.compile(rf"<(?:{PREFIX}(?P<name>{ENVELOPE})|(?i:html|head|body))[\s>]")
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_RECORD_TAG = rf"<{PREFIX}record(?:\s[^<>]*+)?>\s*+(?:{COMMENT}\s*+){{0,9}}"
# MARCXML has a `record` of its own, so an OAI-PMH record is known by what it starts with.
_OAI_START = re.compile(
    rf"{CDATA}|{COMMENT}|(?P<start>{_RECORD_TAG}<{PREFIX}(?:header|metadata)\b"
    rf"|<{PREFIX}header\b[^<>]*+>\s*+<{PREFIX}(?:identifier|datestamp)\b)"
)
_BARE_START = re.compile(rf"{CDATA}|{COMMENT}|(?P<start><{PREFIX}(?:record|mods)[\s>])")
_AFTER_RECORDS = re.compile(
    rf"<{PREFIX}resumptionToken\b|</{PREFIX}(?:ListIdentifiers|{'|'.join(COLLECTIONS)})\s*>"
)


@dataclass(frozen=True, slots=True)
class Document:
    root: str  # the root element's local name
    text: str  # from its start tag to its end tag
    declared_entities: frozenset[str]


@dataclass(frozen=True, slots=True)
class Pieces:
    head: str
    records: list[str]
    tail: str  # empty if the document is cut short


def is_xml_records(body: bytes) -> bool:
    """Whether this is an OAI-PMH reply, or records saved with no envelope, and not a web page."""
    if _WEB_PAGE.match(body):
        return False
    return _root(decode(body[:_SNIFFED_BYTES], "replace")) is not None


def find_document(body: bytes) -> Document | None:
    """The XML in a body, without what a server printed around it, and without its DTD."""
    text = html_to_unicode(None, body)[1]
    root = _root(text[:_SNIFFED_BYTES])
    if root is None:
        return None
    prolog, text = text[: root.start()], text[root.start() :]
    end_tag = f"</{root[0][1:-1]}>"
    if (end := text.rfind(end_tag)) >= 0 and not record_starts(root["name"], text[end:]):
        text = text[: end + len(end_tag)]
    return Document(root["name"], text, frozenset(re.findall(r"<!ENTITY\s+([\w.-]+)", prolog)))


def record_starts(root: str, text: str) -> list[int]:
    pattern = _BARE_START if root in ("collection", "modsCollection") else _OAI_START
    return [found.start() for found in pattern.finditer(text) if found["start"]]


def split_records(root: str, text: str) -> Pieces | None:
    """Cut the records out of a list, so that each can be parsed with no regard to the others."""
    starts = record_starts(root, text)
    if not starts or root not in (ENVELOPE, *COLLECTIONS):
        return None
    last_record = _without_trailer(text[starts[-1] :])
    closed = len(last_record) < len(text) - starts[-1]
    after = _AFTER_RECORDS.search(text, starts[-1] + closed * len(last_record))
    ends = [*starts[1:], after.start() if after else len(text)]
    records = [_without_trailer(text[start:end]) for start, end in zip(starts, ends, strict=True)]
    return Pieces(text[: starts[0]], records, text[ends[-1] :])


def _root(text: str) -> re.Match[str] | None:
    first = next((found for found in _FIRST_TAG.finditer(text) if found["name"]), None)
    if first and first["name"] in (ENVELOPE, *COLLECTIONS, *_SINGLES, "oai_datacite"):
        return first
    later = _ENVELOPE_OR_PAGE.search(text)
    return later if later and later["name"] else None


def _without_trailer(record: str) -> str:
    """Up to the record's end tag, if it has one."""
    name = re.split(r"[\s/>]", record, maxsplit=1)[0].removeprefix("<")
    kept, end_tag, _ = record.rpartition(f"</{name}>")
    return kept + end_tag or record
