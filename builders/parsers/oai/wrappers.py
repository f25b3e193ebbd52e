"""Formats that only carry others: METS, DIDL, DataCite's envelope, and any unknown element."""

from collections.abc import Iterator

from kpcorpus.builders.parsers.oai.elements import Metadata
from kpcorpus.builders.parsers.registry import parser_for
from kpcorpus.config.sources import Source
from kpcorpus.oai.strict_xml import Element, local_name

WRAPPERS = ("mets", "DIDL", "oai_datacite", "payload", "collection", "modsCollection")
_ABOUT_THE_FILES = ("amdSec", "fileSec")  # of METS
# A format's fields may lie loose in the wrapper, with no root. Its title then gives it away.
_FORMAT_BY_TITLE = {"titleInfo": "mods", "title": "dc"}


def unwrapped(wrapper: Metadata, source: Source | None) -> list[Metadata]:
    """The first record in each format that is read. Later ones describe the item's parts."""

    def inside(parent: Element) -> Iterator[Metadata]:
        for child in parent:
            part = Metadata(local_name(child), child, wrapper.identifier)
            if parser_for(part, source):
                yield part
            elif part.name in _FORMAT_BY_TITLE and wrapper.name in WRAPPERS:
                yield Metadata(_FORMAT_BY_TITLE[part.name], parent, wrapper.identifier)
            elif part.name not in _ABOUT_THE_FILES:
                yield from inside(child)

    first: dict[str, Metadata] = {}
    for part in inside(wrapper.root):
        first.setdefault(part.name, part)
    return sorted(first.values(), key=lambda part: part.name == "dc")  # which marks the least
