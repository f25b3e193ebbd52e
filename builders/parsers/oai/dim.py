"""DSpace's own format: every field of an item, with its schema, qualifier and language."""

from kpcorpus.builders.parsers.oai.dublin_core import Field, record_from
from kpcorpus.builders.parsers.oai.elements import language_of, text_of
from kpcorpus.oai.strict_xml import Element
from kpcorpus.records import Record

# In a repository's other schemas, such as `thesis` or `local`, a name can mean anything.
SCHEMAS = ("dc", "dcterms", "datacite")


def read(root: Element, identifier: str | None) -> Record:
    fields = (
        Field(tag.get("element", ""), tag.get("qualifier", ""), text_of(tag), language_of(tag))
        for tag in root.iterchildren("{*}field")
        if tag.get("mdschema", "dc") in SCHEMAS
    )
    return record_from(fields, identifier)
