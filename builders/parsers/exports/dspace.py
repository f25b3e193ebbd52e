"""A row of DSpace's metadata CSV, whose fields are those that it serves over OAI-PMH."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from kpcorpus.builders.parsers.oai.dspace import SCHEMAS
from kpcorpus.builders.parsers.oai.dublin_core import Field, record_from
from kpcorpus.builders.parsers.oai.elements import language_tag
from kpcorpus.exports.identity import Identity
from kpcorpus.exports.shapes import DSPACE_COLUMN
from kpcorpus.records import Record, Revision


def dspace_record(cells: Mapping[str, list[str]], identity: Identity, order: str) -> Record:
    """It is named by its `id` and not by its handle, since a batch edit takes only that UUID."""
    record = record_from(_fields(cells), identity.key)
    revision = Revision(identity.record, order, series="-", is_sure=False)
    is_whole = record.descriptions and record.subjects  # an export may leave out columns
    handle = record.handle if identity.key.startswith("text:") else None  # it has no `id`
    return replace(record, handle=handle, revision=revision if is_whole else None)


def _fields(cells: Mapping[str, list[str]]) -> Iterator[Field]:
    for header, values in cells.items():
        if column := DSPACE_COLUMN.fullmatch(header.strip()):
            schema, element, qualifier, language = column.groups("")
            if schema.lower() in SCHEMAS or element.lower() == "degree":
                yield from (
                    Field(element, qualifier, one, language_tag(language)) for one in values
                )
