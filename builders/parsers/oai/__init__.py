"""Records from OAI-PMH replies, and from metadata saved with no envelope."""

from collections.abc import Callable, Iterator

from kpcorpus.builders.parsers.oai.datacite import read_datacite
from kpcorpus.builders.parsers.oai.dspace import read_dim, read_xoai
from kpcorpus.builders.parsers.oai.dublin_core import read_dublin_core, read_etdms
from kpcorpus.builders.parsers.oai.marcxml import read_marcxml
from kpcorpus.builders.parsers.oai.mods import read_mods
from kpcorpus.oai.framing import is_xml_records
from kpcorpus.oai.replies import Item, Reply, read_reply
from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.records import Capture, Drop, Reason, Record

__all__ = ["is_xml_records", "parse_reply"]

# A format is known by its root element, since every server has its own names for them.
# Its reader takes that element and the record's OAI identifier.
FORMATS: dict[str, Callable[[Element, str | None], Record]] = {
    "dc": read_dublin_core,  # servers send qualified terms here too, against the schema
    "qualifieddc": read_dublin_core,
    "dim": read_dim,
    "metadata": read_xoai,
    "mods": read_mods,
    "thesis": read_etdms,
    "resource": read_datacite,
    "record": read_marcxml,
}
_WRAPPERS = ("oai_datacite", "payload", "collection", "modsCollection")


def parse_reply(capture: Capture) -> Iterator[tuple[str, Record | Drop | Exception]]:
    """Each record with its locator. A reply with none, or one cut short, is a drop itself."""
    reply = read_reply(capture.body)
    items = () if reply.verb == "ListIdentifiers" else reply.items
    if capture.harvested:  # the ledger has one entry for a record that a page repeats
        items = tuple({item.locator: item for item in items}.values())
    for item in items:
        try:
            yield item.locator, _read_item(item)
        except Exception as error:
            yield item.locator, error
    if not capture.harvested and (reply.damage or not items):
        yield capture.locator, reply.damage or _no_records(reply)


def _read_item(item: Item) -> Record | Drop:
    if isinstance(item.metadata, Drop):
        return item.metadata
    root = item.metadata
    while local_name(root) in _WRAPPERS and len(root):
        root = next((part for part in root if local_name(part) in (*FORMATS, *_WRAPPERS)), root[0])
    if read := FORMATS.get(local_name(root)):
        return read(root, item.identifier)
    return Drop(Reason.UNREADABLE, f"the format <{local_name(root)}> is not one that is read")


def _no_records(reply: Reply) -> Drop:
    if reply.error:
        return Drop(Reason.ERROR_PAGE, f"the OAI-PMH error {reply.error}")
    return Drop(Reason.NO_TEXT, f"this {reply.verb or 'XML'} reply holds no records")
