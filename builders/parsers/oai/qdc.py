"""Qualified Dublin Core: DCMI terms such as `dcterms:abstract`, and subjects with a scheme."""

from collections.abc import Iterator

from kpcorpus.builders.parsers.oai.dublin_core import Field, record_from
from kpcorpus.builders.parsers.oai.elements import language_of, text_of
from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.records import Record

_XSI_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"


def read(root: Element, identifier: str | None) -> Record:
    return record_from(map(field_of, terms(root)), identifier)


def terms(root: Element) -> Iterator[Element]:
    """The fields, which some servers wrap in a second `dc` element."""
    for child in root:
        if local_name(child) == "dc":
            yield from terms(child)
        else:
            yield child


def field_of(term: Element) -> Field:
    # Digital Commons writes a qualifier into the tag: <dc:description.abstract>.
    element, _, qualifier = local_name(term).partition(".")
    if element == "subject" and not qualifier:
        qualifier = (term.get("scheme") or term.get(_XSI_TYPE, "")).rpartition(":")[2]
    return Field(element, qualifier, text_of(term), language_of(term))
