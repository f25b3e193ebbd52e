"""Dublin Core: simple, qualified and ETD-MS. DSpace's formats come down to its fields too."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from kpcorpus.builders.parsers.fields import first_date, landing_page, own_handle, rights_statement
from kpcorpus.builders.parsers.oai.elements import (
    description_role,
    language_of,
    metadata_format,
    names_language,
    subject_role,
    text_of,
)
from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.records import Record, Subject, Text

# DCMI terms that refine one of the fifteen elements.
_REFINES = {
    "abstract": "description",
    "tableofcontents": "description",
    "alternative": "title",
    "alternativetitle": "title",
    "keyword": "subject",
    "keywords": "subject",
    "issued": "date",
    "created": "date",
    "dateaccepted": "date",
    "datecopyrighted": "date",
    "datesubmitted": "date",
    "license": "rights",
    "accessrights": "rights",
}
# The surest first. Dates of deposit (accessioned, available, updated) are never taken.
_DATE_QUALIFIERS = (
    *("issued", "published", "", "created", "copyright", "datecopyrighted"),
    *("accepted", "dateaccepted", "submitted", "datesubmitted"),
)
_OWN_ADDRESSES = ("uri", "handle", "hdl", "", "url", "doi")
_TIME_OF_DAY = re.compile(r"\d[T ]\d\d:\d\d")
_XSI_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"


class Field(NamedTuple):
    """dc.description.abstract has the element "description" and the qualifier "abstract"."""

    element: str
    qualifier: str
    value: str
    language: str | None


def read_dublin_core(root: Element, identifier: str | None) -> Record:
    return record_from(map(_field, _terms(root)), identifier)


def read_etdms(root: Element, identifier: str | None) -> Record:
    return record_from(map(_etdms_field, _terms(root)), identifier)


def _terms(root: Element) -> Iterator[Element]:
    """The fields, which some servers wrap in a second `dc` element."""
    for child in root:
        yield from _terms(child) if local_name(child) == "dc" else (child,)


def _field(term: Element) -> Field:
    # Digital Commons writes a qualifier into the tag: <dc:description.abstract>.
    element, _, qualifier = local_name(term).partition(".")
    if element == "subject" and not qualifier:
        qualifier = (term.get("scheme") or term.get(_XSI_TYPE, "")).rpartition(":")[2]
    return Field(element, qualifier, text_of(term), language_of(term))


def _etdms_field(term: Element) -> Field:
    field = _field(term)
    if field.element in ("description", "contributor") and (role := term.get("role")):
        return field._replace(qualifier=role)
    return field


def record_from(fields: Iterable[Field], identifier: str | None) -> Record:
    found = _by_element(fields)
    addresses = _values(found["identifier"], _OWN_ADDRESSES)
    authors = _values(found["creator"], ("", "author", "creatorname"))
    titles = sorted(found["title"], key=lambda title: bool(title.qualifier))
    return Record(
        titles=tuple(Text(title.value, title.language) for title in titles),
        descriptions=_descriptions(found["description"]),
        subjects=_subjects(found["subject"]),
        languages=tuple(field.value for field in found["language"]),
        handle=own_handle(identifier, addresses),
        identifier=identifier,
        url=landing_page(identifier, addresses),
        date=_issue_date(found["date"]),
        authors=tuple(dict.fromkeys(authors + _values(found["contributor"], ("author",)))),
        rights=rights_statement(
            field.value for field in found["rights"] if field.qualifier != "holder"
        ),
    )


def _by_element(fields: Iterable[Field]) -> defaultdict[str, list[Field]]:
    found: defaultdict[str, list[Field]] = defaultdict(list)
    for element, qualifier, value, language in fields:
        element, qualifier = element.lower(), qualifier.lower()
        if qualifier and names_language(qualifier):
            qualifier, language = "", qualifier
        if element in _REFINES:
            element, qualifier = _REFINES[element], element
        if value:
            found[element].append(Field(element, qualifier, value, language))
    return found


def _values(fields: list[Field], qualifiers: tuple[str, ...]) -> list[str]:
    return [field.value for wanted in qualifiers for field in fields if field.qualifier == wanted]


def _descriptions(fields: list[Field]) -> tuple[Text, ...]:
    """Where a record marks its abstract, a plain description is a note."""
    has_abstract = any(description_role(field.qualifier) == "abstract" for field in fields)
    plain_role: Literal["note"] | None = "note" if has_abstract else None
    return tuple(
        Text(value, language, description_role(qualifier) if qualifier else plain_role)
        for _, qualifier, value, language in fields
        if qualifier != "provenance"  # a log of the deposit, with e-mail addresses
    )


def _subjects(fields: list[Field]) -> tuple[Subject, ...]:
    # `subject.other` is a local scheme beside keywords, and often the keywords where it is alone.
    has_keywords = any(subject_role(field.qualifier) != "classification" for field in fields)
    return tuple(
        Subject(
            value, language, subject_role(scheme) if scheme != "other" or has_keywords else None
        )
        for _, scheme, value, language in fields
    )


def _issue_date(fields: list[Field]) -> str | None:
    """Without qualifiers, DSpace's dates of deposit are known by their time of day."""
    issued = first_date(_values(fields, ("issued",)))
    dates = [date for date in _values(fields, _DATE_QUALIFIERS) if "embargo" not in date.lower()]
    days = [date for date in dates if not _TIME_OF_DAY.search(date)]
    return issued or first_date(days) or first_date(sorted(dates))


# Servers send qualified terms under `dc` too, against the schema.
DUBLIN_CORE = metadata_format(read_dublin_core, "dc", "qualifieddc")
ETDMS = metadata_format(read_etdms, "thesis")
