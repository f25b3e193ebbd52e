"""Records from OAI-PMH replies, and from metadata saved with no envelope."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from kpcorpus.builders.parsers.oai.elements import Metadata
from kpcorpus.builders.parsers.registry import Parsed, Parser, parser_for
from kpcorpus.config.sources import Source
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import Item, Reply, read_reply
from kpcorpus.oai.strict_xml import local_name
from kpcorpus.records import Capture, Drop, Reason, Record

_WRAPPERS = ("oai_datacite", "payload", "collection", "modsCollection")


def parse_reply(capture: Capture, source: Source | None = None) -> Iterator[tuple[str, Parsed]]:
    """Each record with its locator. A reply with none, or one cut short, is a drop itself."""
    reply = read_reply(capture.body)
    items = () if reply.verb == "ListIdentifiers" else reply.items
    if capture.harvested:  # the ledger has one entry for a record that a page repeats
        items = tuple({item.locator: item for item in items}.values())
    for item in items:
        try:
            yield item.locator, _read_item(item, source)
        except Exception as error:
            yield item.locator, error
    if not capture.harvested and (reply.damage or not items):
        yield capture.locator, reply.damage or _no_records(reply)


REPLY = Parser(Capture, lambda capture, _: is_xml_records(capture.body), parse_reply)


def _read_item(item: Item, source: Source | None) -> Parsed:
    if isinstance(item.metadata, Drop):
        return item.metadata
    metadata = Metadata(local_name(item.metadata), item.metadata, item.identifier)
    while (parser := parser_for(metadata, source)) is None:
        if metadata.name not in _WRAPPERS or not len(metadata.root):
            return Drop(Reason.UNREADABLE, f"the format <{metadata.name}> is not one that is read")
        parts = [Metadata(local_name(part), part, item.identifier) for part in metadata.root]
        known = (part for part in parts if part.name in _WRAPPERS or parser_for(part, source))
        metadata = next(known, parts[0])
    found = parser.parse(metadata, source)
    if isinstance(found, Record) and found.identifier is None:
        return replace(found, identifier=item.identifier)
    return cast("Parsed", found)


def _no_records(reply: Reply) -> Drop:
    if reply.error:
        return Drop(Reason.ERROR_PAGE, f"the OAI-PMH error {reply.error}")
    return Drop(Reason.NO_TEXT, f"this {reply.verb or 'XML'} reply holds no records")
