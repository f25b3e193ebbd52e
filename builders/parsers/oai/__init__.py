"""Records from OAI-PMH replies, and from metadata saved with no envelope."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from kpcorpus.builders.parsers.oai.elements import Metadata
from kpcorpus.builders.parsers.oai.wrappers import WRAPPERS, unwrapped
from kpcorpus.builders.parsers.registry import Parsed, Parser, parser_for
from kpcorpus.config.sources import Source
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import Item, Reply, read_reply
from kpcorpus.oai.strict_xml import local_name
from kpcorpus.records import Capture, Drop, Reason, Record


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
    is_wrapper = metadata.name in WRAPPERS and not parser_for(metadata, source)
    parts = unwrapped(metadata, source) if is_wrapper else [metadata]
    read = [parser.parse(part, source) for part in parts if (parser := parser_for(part, source))]
    if not read:
        fault = "holds no format" if is_wrapper else "is not one"
        return Drop(Reason.UNREADABLE, f"the format <{metadata.name}> {fault} that is read")
    found = max(read, key=_fullness)
    if isinstance(found, Record) and found.identifier is None:
        return replace(found, identifier=item.identifier)
    return cast("Parsed", found)


def _fullness(found: object) -> int:
    return bool(found.descriptions) + bool(found.subjects) if isinstance(found, Record) else -1


def _no_records(reply: Reply) -> Drop:
    if reply.error:
        return Drop(Reason.ERROR_PAGE, f"the OAI-PMH error {reply.error}")
    return Drop(Reason.NO_TEXT, f"this {reply.verb or 'XML'} reply holds no records")
