"""DSpace's own formats: every field of an item, as a list (dim) or as a tree (xoai).

Aggregators use the same tags for DataCite's tree, with the language as a field beside the value.
"""

from collections.abc import Iterator

from kpcorpus.builders.parsers.oai.dublin_core import Field, record_from
from kpcorpus.builders.parsers.oai.elements import (
    language_of,
    language_tag,
    metadata_format,
    text_of,
)
from kpcorpus.oai.strict_xml import Element
from kpcorpus.records import Record

# In a repository's other schemas, such as `local`, most names can mean anything.
SCHEMAS = ("dc", "dcterms", "datacite")
_IN_ANY_SCHEMA = ("degree", "resourceType", "licenseCondition")

_DATACITE_LISTS = ("titles", "creators", "subjects", "dates", "descriptions", "rightsList")
_DATACITE_QUALIFIERS = ("titleType", "subjectScheme", "dateType", "descriptionType")


def read_dim(root: Element, identifier: str | None) -> Record:
    fields = (
        Field(tag.get("element", ""), tag.get("qualifier", ""), text_of(tag), language_of(tag))
        for tag in root.iterchildren("{*}field")
        if tag.get("mdschema", "dc") in SCHEMAS or tag.get("element") in _IN_ANY_SCHEMA
    )
    return record_from(fields, identifier)


def read_xoai(root: Element, identifier: str | None) -> Record:
    fields: list[Field] = []
    for schema in root.iterchildren("{*}element"):
        for element in schema.iterchildren("{*}element"):
            if schema.get("name") in SCHEMAS or element.get("name") in _IN_ANY_SCHEMA:
                fields += _fields(element, [element.get("name", "")])
        if schema.get("name") == "others" and (handle := _named(schema).get("handle")):
            fields.append(Field("identifier", "handle", f"hdl:{handle}", None))
    return record_from(fields, identifier)


def _fields(node: Element, path: list[str]) -> Iterator[Field]:
    beside = _named(node)
    if path[0] in _DATACITE_LISTS or len(path) == 1:
        names, language = path[1:] or path, beside.get("lang")
    else:
        names, language = path[:-1], path[-1]
    qualifiers = [
        *names[1:],
        *(beside[name] for name in _DATACITE_QUALIFIERS if name in beside),
        "",
    ]
    for field in node.iterchildren("{*}field"):
        if field.get("name") == "value":
            yield Field(names[0], qualifiers[0], text_of(field), language_tag(language))
    for child in node.iterchildren("{*}element"):
        yield from _fields(child, [*path, child.get("name", "")])


def _named(node: Element) -> dict[str, str]:
    return {field.get("name", ""): text_of(field) for field in node.iterchildren("{*}field")}


DIM = metadata_format(read_dim, "dim")
XOAI = metadata_format(read_xoai, "metadata")
