"""Records from OAI-PMH replies, and from metadata saved with no envelope."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from kpcorpus.builders.parsers.item_pages import subjects_in
from kpcorpus.builders.parsers.oai.elements import Metadata
from kpcorpus.builders.parsers.registry import Parsed, Parser, parser_for
from kpcorpus.config.sources import Source
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import Item, Reply, read_reply, time_of
from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.records import Capture, Drop, Reason, Record, Revision

_WRAPPERS = ("mets", "DIDL", "oai_datacite", "payload", "collection", "modsCollection")
_ABOUT_THE_FILES = ("amdSec", "fileSec")  # of METS
# A format's fields may lie loose in the wrapper, with no root. Its title then gives it away.
_FORMAT_BY_TITLE = {"titleInfo": "mods", "title": "dc"}


def parse_reply(capture: Capture, source: Source | None = None) -> Iterator[tuple[str, Parsed]]:
    """Give a reply's records with their locators. A reply with none, or cut short, is a drop."""
    reply = read_reply(capture.body)
    items = tuple(item for item in reply.items if item.deleted or reply.verb != "ListIdentifiers")
    if capture.harvested:  # the ledger has one entry for a record that a page repeats
        items = tuple({item.locator: item for item in items}.values())
    for item in items:
        try:
            found = _read_item(item, source)
            yield item.locator, found if capture.harvested else _as_revision(found, item, reply)
        except Exception as error:
            yield item.locator, error
    if not capture.harvested and (reply.damage or not items):
        yield capture.locator, reply.damage or _no_records(reply)


REPLY = Parser(Capture, lambda capture, _: is_xml_records(capture.body), parse_reply)


def _read_item(item: Item, source: Source | None) -> Parsed:
    if isinstance(item.metadata, Drop):
        return item.metadata
    metadata = Metadata(local_name(item.metadata), item.metadata, item.identifier)
    is_wrapper = metadata.name in _WRAPPERS
    parts = [metadata] if parser_for(metadata, source) else _unwrapped(metadata, source)
    read = [parser.parse(part, source) for part in parts if (parser := parser_for(part, source))]
    if not read:
        fault = "holds no format" if is_wrapper else "is not one"
        return Drop(Reason.UNREADABLE, f"the format <{metadata.name}> {fault} that is read")
    found = max(read, key=_fullness)
    if isinstance(found, Record):
        found = replace(found, identifier=found.identifier or item.identifier)
        return _with_landing_page(found, item)
    return cast("Parsed", found)


def _as_revision(found: Parsed, item: Item, reply: Reply) -> Parsed:
    """Rank a saved record by its dates, so that of several copies the server's latest counts."""
    if item.identifier is None or not isinstance(found, Record | Drop):
        return found
    changed = time_of(item.datestamp)
    times = (time_of(reply.response_date) or changed, changed)
    order = " ".join(time.isoformat() for time in times if time)
    return replace(found, revision=Revision(item.identifier, order))


def _fullness(found: object) -> int:
    return bool(found.descriptions) + bool(found.subjects) if isinstance(found, Record) else -1


def _no_records(reply: Reply) -> Drop:
    if reply.error:
        return Drop(Reason.ERROR_PAGE, f"the OAI-PMH error {reply.error}")
    return Drop(Reason.NO_TEXT, f"this {reply.verb or 'XML'} reply holds no records")


def _unwrapped(wrapper: Metadata, source: Source | None) -> list[Metadata]:
    """Find the first record of each known format in a wrapper. Later ones describe parts."""

    def inside(parent: Element) -> Iterator[Metadata]:
        for child in parent:
            part = Metadata(local_name(child), child, wrapper.identifier)
            if parser_for(part, source):
                yield part
            elif part.name in _FORMAT_BY_TITLE and wrapper.name in _WRAPPERS:
                yield Metadata(_FORMAT_BY_TITLE[part.name], parent, wrapper.identifier)
            elif part.name not in _ABOUT_THE_FILES:
                yield from inside(child)

    first: dict[str, Metadata] = {}
    for part in inside(wrapper.root):
        first.setdefault(part.name, part)
    return sorted(first.values(), key=lambda part: part.name == "dc")  # which marks the least


def _with_landing_page(record: Record, item: Item) -> Record:
    """Take the authors' keywords from the landing page, and other subjects as classifications."""
    if (page := item.landing_page) is None:
        return record
    record = replace(record, url=page.get("url"))
    on_page = subjects_in(page)
    values = {subject.value.strip() for subject in on_page}
    if values <= {subject.value for subject in record.subjects}:
        return record
    keywords = (replace(subject, role=subject.role or "keyword") for subject in on_page)
    others = (
        replace(subject, role=subject.role or "classification")
        for subject in record.subjects
        if subject.value not in values
    )
    return replace(record, subjects=(*keywords, *others))
