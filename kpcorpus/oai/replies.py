"""An OAI-PMH reply: reading it so that a broken record harms no other, and erasing records."""

import hashlib
import html
import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from xml.sax.saxutils import quoteattr

from lxml import etree

from kpcorpus.oai import framing
from kpcorpus.oai.strict_xml import PREFIX, Element, local_name, parse, repaired
from kpcorpus.records import Drop, Reason
from kpcorpus.sessions import without_session_links

LANDING_PAGE = "landingPage"  # where the harvester puts a page's meta tags, in its record's `about`

_VERBS = (
    "Identify",
    "ListMetadataFormats",
    "ListSets",
    "ListIdentifiers",
    "ListRecords",
    "GetRecord",
)
_IDENTIFIER = re.compile(
    rf"<{PREFIX}identifier>\s*+(?:<!\[CDATA\[([^<\]]++)\]\]>\s*+|([^<]++))</", re.ASCII
)

# By root element: what a server rewrites whenever it saves, indexes or sends a record.
_VOLATILE = {
    "DIDL": etree.XPath(".//*[local-name() = 'modified' or local-name() = 'DIDLInfo']"),
    "dim": etree.XPath("*/@qualifier[. = 'provenance' or . = 'updated']/.."),
    "metadata": etree.XPath("*[@name='others']/*[@name='lastModifyDate'] | *[@name='repository']"),
    "mets": etree.XPath("*[local-name() = 'metsHdr']"),
    "mods": etree.XPath("*[local-name() = 'recordInfo']"),
    "qualifieddc": etree.XPath("*[local-name() = 'modified']"),
    "record": etree.XPath("*[@tag='005']"),
    "resource": etree.XPath("*/*[@dateType='Updated']"),
}
_INDENTATION = re.compile(rb">\s+<")
_SUBJECT_TAG = re.compile("keyword|subject", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Item:
    """A record of a reply, or one header of a list of identifiers."""

    locator: str  # the identifier, or a digest where there is none
    identifier: str | None
    metadata: Element | Drop  # the format's root element, or why it cannot be had
    datestamp: str = ""  # as its header has it: a day, or a time in UTC
    element: Element | None = None  # the whole record, if it is well-formed

    @property
    def landing_page(self) -> Element | None:
        return None if self.element is None else self.element.find(f"{{*}}about/{LANDING_PAGE}")

    @property
    def sets(self) -> list[str]:
        specs = () if self.element is None else self.element.iterfind("{*}header/{*}setSpec")
        return [_text(spec) for spec in specs]

    @property
    def deleted(self) -> bool:
        return isinstance(self.metadata, Drop) and self.metadata.reason is Reason.DELETED


@dataclass(frozen=True, slots=True)
class OaiError:
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.code} ({self.message})" if self.message else self.code


@dataclass(frozen=True, slots=True)
class Reply:
    verb: str | None = None
    items: tuple[Item, ...] = ()
    error: OaiError | None = None
    response_date: str | None = None
    token: str | None = None
    list_size: int | None = None  # `completeListSize`, which may be an estimate
    damage: Drop | None = None  # why records or a token may be missing
    envelope: Element | None = None

    @property
    def about(self) -> dict[str, str]:
        """Give what a reply to Identify says, by the elements' names."""
        found = () if self.envelope is None else self.envelope.iterfind("{*}Identify/*")
        return {local_name(element): _text(element) for element in found}


def read_reply(body: bytes) -> Reply:
    """Read a reply, or records saved with no envelope. No input makes this raise."""
    document = framing.find_document(body)
    if document is None:
        what = "not OAI-PMH" if body.strip() else "empty"
        return Reply(damage=Drop(Reason.UNREADABLE, f"the reply is {what}"))
    text = document.text
    root = parse(text)
    if isinstance(root, Drop):
        text = repaired(text, document.declared_entities)
        root = parse(text)
    if not isinstance(root, Drop) and not _hides_records(root, text):
        return _reply(root)
    if pieces := framing.split_records(document.root, text):
        return _reply_in_pieces(pieces)
    return Reply(damage=root) if isinstance(root, Drop) else _reply(root)


def time_of(datestamp: str | None) -> datetime | None:
    """Read a datestamp or `responseDate` as a time in UTC. A day stands for its start."""
    try:
        time = datetime.fromisoformat(datestamp or "")
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _hides_records(root: Element, text: str) -> bool:
    """True if a CDATA section left open has swallowed records, which leaves the XML well-formed."""
    if "<!" not in text and "<?" not in text:
        return False
    parsed = sum(1 for _ in root.iter("{*}header")) or len(root)
    return len(framing.record_starts(local_name(root), text)) > parsed


def _reply(root: Element) -> Reply:
    if framing.is_dump(local_name(root)):
        return Reply(items=tuple(_dumped_items(root)))
    if local_name(root) != framing.ENVELOPE:
        several = local_name(root) in framing.COLLECTIONS
        return Reply(items=tuple(_items(root)) if several else (_item(root),))
    answers = [child for child in root if local_name(child) in _VERBS]
    error = root.find(".//{*}error" if not any(map(len, answers)) else "{*}error")
    token = root.find("{*}resumptionToken")  # where a few servers misplace it
    token = root.find("*/{*}resumptionToken") if token is None else token
    size = "" if token is None else token.get("completeListSize", "").strip()
    return Reply(
        verb=local_name(answers[0]) if answers else None,
        items=tuple(item for answer in answers for item in _items(answer, "record", "header")),
        error=None if error is None else OaiError(error.get("code", "error"), _text(error)),
        response_date=_text(root.find("{*}responseDate")) or None,
        token=_text(token) or None,
        list_size=int(size) if re.fullmatch(r"[0-9]{1,15}", size) else None,
        envelope=root,
    )


def _reply_in_pieces(pieces: framing.Pieces) -> Reply:
    envelope = parse(pieces.head + pieces.tail)
    if not isinstance(envelope, Drop):
        reply = _reply(envelope)
    elif pieces.tail.rstrip().endswith(f"{framing.ENVELOPE}>"):
        reply = Reply(damage=envelope)
    else:
        reply = Reply(damage=Drop(Reason.UNREADABLE, "the reply is cut short"))
    namespaces = dict(re.findall(r"""\s(xmlns(?::[\w.-]+)?)\s*=\s*["']([^"'<>]*)""", pieces.head))
    scope = " ".join(f"{name}={quoteattr(address)}" for name, address in namespaces.items())
    items = (item for record in pieces.records for item in _items_alone(record, scope))
    return replace(reply, items=(*reply.items, *items))


def _items_alone(record: str, namespaces: str) -> Iterator[Item]:
    holder = parse(f"<records {namespaces}>{record}</records>")
    if not isinstance(holder, Drop):
        yield from _items(holder)
        return
    header = re.split(rf"<{PREFIX}metadata\b", record, maxsplit=1)[0]
    found = _IDENTIFIER.search(header) if "header" in header else None
    identifier = (found[1] or html.unescape(found[2])).strip() if found else None
    yield Item(identifier or _stand_in(record.encode(errors="replace")), identifier or None, holder)


def _items(parent: Element, *names: str) -> Iterator[Item]:
    children = parent.iterchildren(*(f"{{*}}{name}" for name in names))
    return (_item(child) for child in children if local_name(child) != "resumptionToken")


def _dumped_items(parent: Element) -> Iterator[Item]:
    for child in parent:
        name = local_name(child)
        if name in framing.FORMATS or (name == "record" and "header" in _children(child)):
            yield _item(child)
        else:
            yield from _dumped_items(child)


def _item(element: Element) -> Item:
    parts = _children(element) | {local_name(element): element}
    header = _children(parts["header"]) if "header" in parts else {}
    identifier = _text(header.get("identifier")) or None
    locator = identifier or _stand_in(etree.tostring(element, with_tail=False))
    datestamp = _text(header.get("datestamp"))
    return Item(locator, identifier, _metadata(element, parts), datestamp, element)


def _metadata(element: Element, parts: dict[str, Element]) -> Element | Drop:
    header = parts.get("header")
    if header is not None and header.get("status", "").strip().lower() == "deleted":
        return Drop(Reason.DELETED, "the repository has deleted it")
    wrapper = None if "element" in parts else parts.get("metadata")  # xoai's root has that name
    if wrapper is None and header is None and len(element):
        return element
    if wrapper is None or not len(wrapper):
        return Drop(Reason.NO_TEXT, "the record has no metadata")
    return wrapper[0]


def _children(parent: Element) -> dict[str, Element]:
    """Map each name to the first child that has it."""
    return {local_name(child): child for child in reversed(parent)}


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _stand_in(content: bytes) -> str:
    return f"unidentified:{hashlib.sha256(content).hexdigest()[:16]}"


def digest_of(item: Item) -> str:
    """Hash a record without its header, indentation and sessions. Remove its volatile fields."""
    root = item.metadata
    if isinstance(root, Drop):
        return f"{root.reason}: {root.detail}"
    if volatile := _VOLATILE.get(local_name(root)):
        for element in volatile(root):
            element.getparent().remove(element)
    xml = _INDENTATION.sub(b"><", etree.tostring(root, encoding="utf-8", with_tail=False))
    # The start tag repeats the envelope's namespaces, and the end tag names the format as well.
    digest = hashlib.sha256(without_session_links(xml.partition(b">")[2]))
    if (page := item.landing_page) is not None:
        subjects = [tag.values() for tag in page if _SUBJECT_TAG.search(tag.get("name", ""))]
        digest.update(ascii(subjects).encode())
    return digest.hexdigest()


def is_of_metadata(digest: str) -> bool:
    """True if a digest is that of metadata. A record without any has the reason as its digest."""
    return digest.isalnum()


def without_records(body: bytes, locators: Set[str]) -> bytes:
    """Erase records from a reply. The result has UTF-8's mark, which outranks any declaration."""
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
    """Erase the records that cannot be cut from the text, since only the tree shows their place."""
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
