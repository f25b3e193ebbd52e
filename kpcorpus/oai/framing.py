"""Finding a document, and each record in it, in text that may not be well-formed XML."""

import re
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from kpcorpus.oai.strict_xml import CDATA, COMMENT, PREFIX
from kpcorpus.text.decoding import decode_head, is_web_page

ENVELOPE = "OAI-PMH"
# The root elements of records saved with no envelope: several together, or one. Any other root
# is that of a harvester's dump, whose records may lie at any depth.
COLLECTIONS = ("records", "collection", "modsCollection", "ListRecords", "GetRecord")
FORMATS = ("dc", "qualifieddc", "dim", "mods", "mets", "DIDL", "oai_datacite")
SINGLES = (*FORMATS, "record", "metadata", "thesis", "resource")  # the last are common words too
_SNIFFED_BYTES = 64 * 2**10  # room for the warnings that PHP prints before a reply

_FIRST_TAG = re.compile(rf"{COMMENT}|<{PREFIX}(?P<name>[A-Za-z][\w.-]*+)[\s/>]")
_ENVELOPE_OR_PAGE = re.compile(rf"<(?:{PREFIX}(?P<name>{ENVELOPE})|(?i:html|head|body))[\s>]")
_RECORD_TAG = rf"<{PREFIX}record(?:\s[^<>]*+)?>\s*+(?:{COMMENT}\s*+){{0,9}}"
# MARCXML has a `record` of its own, so an OAI-PMH record is known by what it starts with.
_OAI_START = re.compile(
    rf"{CDATA}|{COMMENT}|(?P<start>{_RECORD_TAG}<{PREFIX}(?:header|metadata)\b"
    rf"|<{PREFIX}header\b[^<>]*+>\s*+<{PREFIX}(?:identifier|datestamp)\b)"
)
_BARE_START = re.compile(rf"{CDATA}|{COMMENT}|(?P<start><{PREFIX}(?:record|mods)[\s>])")
_FORMAT_START = re.compile(rf"{CDATA}|{COMMENT}|(?P<start><{PREFIX}(?:{'|'.join(FORMATS)})[\s>])")
_DUMPED_RECORD = re.compile(
    rf"{_RECORD_TAG}<{PREFIX}header\b|<{PREFIX}(?:{'|'.join(FORMATS)})[\s>]"
)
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
    """True for an OAI-PMH reply, or records saved with no envelope, and false for a web page."""
    if is_web_page(body):
        return False
    return _root(decode_head(body[:_SNIFFED_BYTES])) is not None


def find_document(body: bytes) -> Document | None:
    """Find the XML in a body, without what a server printed around it, and without its DTD."""
    text = html_to_unicode(None, body)[1]
    root = _root(text[:_SNIFFED_BYTES])
    if root is None:
        return None
    prolog, text = text[: root.start()], text[root.start() :]
    end_tag = f"</{root[0][1:-1]}>"
    if (end := text.rfind(end_tag)) >= 0 and not record_starts(root["name"], text[end:]):
        text = text[: end + len(end_tag)]
    entities = frozenset(re.findall(r"<!ENTITY\s+([\w.-]+)", prolog))
    if root["name"] == "record" and len(record_starts("record", text)) > 1:  # a dump with no root
        return Document("records", f"<records>{text}</records>", entities)
    return Document(root["name"], text, entities)


def is_dump(root: str) -> bool:
    return root not in (ENVELOPE, *COLLECTIONS, *SINGLES)


def record_starts(root: str, text: str) -> list[int]:
    pattern = _BARE_START if root in ("collection", "modsCollection") else _OAI_START
    return _starts(pattern, text) or (_starts(_FORMAT_START, text) if is_dump(root) else [])


def split_records(root: str, text: str) -> Pieces | None:
    """Cut the records out of a list, so that each can be parsed with no regard to the others."""
    starts = record_starts(root, text)
    if not starts or root in SINGLES:
        return None
    last_record = _without_trailer(text[starts[-1] :])
    closed = len(last_record) < len(text) - starts[-1]
    after = _AFTER_RECORDS.search(text, starts[-1] + closed * len(last_record))
    end = starts[-1] + len(last_record) if is_dump(root) else after.start() if after else len(text)
    ends = [*starts[1:], end]
    records = [_without_trailer(text[start:end]) for start, end in zip(starts, ends, strict=True)]
    return Pieces(text[: starts[0]], records, text[ends[-1] :])


def _root(text: str) -> re.Match[str] | None:
    first = next((found for found in _FIRST_TAG.finditer(text) if found["name"]), None)
    if first and not is_dump(first["name"]):
        return first
    if later := _ENVELOPE_OR_PAGE.search(text):
        return later if later["name"] else None
    return first if _DUMPED_RECORD.search(text) else None


def _starts(pattern: re.Pattern[str], text: str) -> list[int]:
    return [found.start() for found in pattern.finditer(text) if found["start"]]


def _without_trailer(record: str) -> str:
    """Cut off what follows a record's end tag, if it has one."""
    name = re.split(r"[\s/>]", record, maxsplit=1)[0].removeprefix("<")
    kept, end_tag, _ = record.rpartition(f"</{name}>")
    return kept + end_tag or record
