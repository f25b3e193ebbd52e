"""ETD-MS: Dublin Core for theses, with a `role` on descriptions and contributors."""

from kpcorpus.builders.parsers.oai import qdc
from kpcorpus.builders.parsers.oai.dublin_core import Field, record_from
from kpcorpus.oai.strict_xml import Element
from kpcorpus.records import Record


def read(root: Element, identifier: str | None) -> Record:
    return record_from(map(_field_of, qdc.terms(root)), identifier)


def _field_of(term: Element) -> Field:
    field = qdc.field_of(term)
    if field.element in ("description", "contributor") and (role := term.get("role")):
        return field._replace(qualifier=role)
    return field
