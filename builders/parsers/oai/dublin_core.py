"""Dublin Core: simple, qualified, ETD-MS, and DSpace's list (dim) and tree (xoai) of fields."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from kpcorpus.builders.parsers.fields import (
    document_type,
    first_date,
    handle_and_page,
    publisher_in,
    rights_statement,
)
from kpcorpus.builders.parsers.oai.elements import (
    description_role,
    language_of,
    language_tag,
    metadata_format,
    names_language,
    subject_role,
    text_of,
)
from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.records import Record, Subject, Text
from kpcorpus.text.dois import doi_in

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
    "licensecondition": "rights",
    "resourcetype": "type",
}
# The surest first. Dates of deposit (accessioned, available, updated) are never taken.
_DATE_QUALIFIERS = (
    *("issued", "published", "", "created", "copyright", "datecopyrighted"),
    *("accepted", "dateaccepted", "submitted", "datesubmitted"),
)
_OWN_ADDRESSES = ("uri", "handle", "hdl", "", "url", "doi")
_ALTERNATE_IDENTIFIER = "info:eu-repo/semantics/altidentifier/"
_THESES = re.compile(r"\b(?:Theses|Dissertations|ETDs)\b")
_TIME_OF_DAY = re.compile(r"\d[T ]\d\d:\d\d")
_XSI_TYPE = "{http://www.w3.org/2001/XMLSchema-instance}type"

# In a repository's other schemas, such as `local`, most names can mean anything.
SCHEMAS = ("dc", "dcterms", "datacite")
_IN_ANY_SCHEMA = ("degree", "resourceType", "licenseCondition")

_DATACITE_LISTS = ("titles", "creators", "subjects", "dates", "descriptions", "rightsList")
_DATACITE_QUALIFIERS = ("titleType", "subjectScheme", "dateType", "descriptionType")


class Field(NamedTuple):
    """A field: dc.description.abstract has the element "description" and qualifier "abstract"."""

    element: str
    qualifier: str
    value: str
    language: str | None


def read_dublin_core(root: Element, identifier: str | None) -> Record:
    return record_from(map(_field, _terms(root)), identifier)


def read_etdms(root: Element, identifier: str | None) -> Record:
    return replace(record_from(map(_etdms_field, _terms(root)), identifier), type="thesis")


def _terms(root: Element) -> Iterator[Element]:
    """Give the elements of the fields, also from within a `degree` or a second `dc` element."""
    for child in root:
        is_wrapper = local_name(child) in ("dc", "degree") and len(child)
        yield from _terms(child) if is_wrapper else (child,)


def _field(term: Element) -> Field:
    # Digital Commons writes a qualifier into the tag: <dc:description.abstract>.
    element, _, qualifier = local_name(term).removeprefix("thesis.").partition(".")
    if element in ("name", "level", "discipline", "grantor"):
        element, qualifier = "degree", element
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
    handle, url = handle_and_page(identifier, addresses)
    return Record(
        titles=tuple(Text(title.value, title.language) for title in titles),
        descriptions=_descriptions(found["description"]),
        subjects=_subjects(found["subject"]),
        languages=tuple(field.value for field in found["language"]),
        identifier=identifier,
        handle=handle,
        url=url,
        date=_issue_date(found["date"]),
        authors=tuple(dict.fromkeys(authors + _values(found["contributor"], ("author",)))),
        rights=rights_statement(
            field.value for field in found["rights"] if field.qualifier != "holder"
        ),
        categories=tuple(dict.fromkeys(_values(found["degree"], ("discipline",)))),
        doi=doi_in([*addresses, *_values(found["identifier"], ("other",))])
        or _alternate_doi(found["relation"]),
        type=_type(found),
        publisher=publisher_in(
            _values(found["publisher"], ("", "institution", "name"))
            + _values(found["degree"] + found["contributor"], ("grantor",))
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


def _type(found: dict[str, list[Field]]) -> str | None:
    """Name the type. Where that is only "text", a degree or the series may tell of a thesis."""
    is_thesis = found["degree"] or any(_THESES.search(field.value) for field in found["source"])
    return document_type(field.value for field in found["type"]) or (
        "thesis" if is_thesis else None
    )


def _alternate_doi(relations: list[Field]) -> str | None:
    """Find a DOI marked as an alternate identifier. Other relations may name cited works."""
    values = (field.value for field in relations)
    dois = {doi_in([value]) for value in values if value.lower().startswith(_ALTERNATE_IDENTIFIER)}
    dois.discard(None)
    return dois.pop() if len(dois) == 1 else None


def _descriptions(fields: list[Field]) -> tuple[Text, ...]:
    """Give descriptions their roles. Where a record marks its abstract, a plain one is a note."""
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
    """Choose the date of issue. DSpace's unqualified dates of deposit have a time of day."""
    issued = first_date(_values(fields, ("issued",)))
    dates = [date for date in _values(fields, _DATE_QUALIFIERS) if "embargo" not in date.lower()]
    days = [date for date in dates if not _TIME_OF_DAY.search(date)]
    return issued or first_date(days) or first_date(sorted(dates))


# Servers send qualified terms under `dc` too, against the schema.
DUBLIN_CORE = metadata_format(read_dublin_core, "dc", "qualifieddc")
ETDMS = metadata_format(read_etdms, "thesis")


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
                fields += _xoai_fields(element, [element.get("name", "")])
        if schema.get("name") == "others" and (handle := _named(schema).get("handle")):
            fields.append(Field("identifier", "handle", f"hdl:{handle}", None))
    return record_from(fields, identifier)


def _xoai_fields(node: Element, path: list[str]) -> Iterator[Field]:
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
        yield from _xoai_fields(child, [*path, child.get("name", "")])


def _named(node: Element) -> dict[str, str]:
    return {field.get("name", ""): text_of(field) for field in node.iterchildren("{*}field")}


DIM = metadata_format(read_dim, "dim")
XOAI = metadata_format(read_xoai, "metadata")
