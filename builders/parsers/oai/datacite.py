"""DataCite, and OpenAIRE's format, which mixes DataCite's elements with Dublin Core's."""

from collections.abc import Iterator

from kpcorpus.builders.parsers.fields import (
    document_type,
    first_date,
    handle_and_page,
    publisher_in,
    rights_statement,
)
from kpcorpus.builders.parsers.oai.elements import (
    description_role,
    find_all,
    language_of,
    metadata_format,
    subject_role,
    text_of,
    texts,
)
from kpcorpus.oai.strict_xml import Element
from kpcorpus.records import Record, Subject, Text
from kpcorpus.text.dois import doi_in
from kpcorpus.text.licenses import license_id

_SCHEME_ATTRIBUTES = ("subjectScheme", "schemeURI", "valueURI", "classificationCode")


def read_datacite(root: Element, identifier: str | None) -> Record:
    addresses = list(_identifiers(root))
    handle, url = handle_and_page(identifier, addresses)
    return Record(
        titles=tuple(_titles(_listed(root, "titles/title"))),
        descriptions=tuple(_descriptions(_listed(root, "descriptions/description"))),
        subjects=tuple(map(_subject, _listed(root, "subjects/subject"))),
        languages=tuple(texts(root, "language")),
        identifier=identifier,
        handle=handle,
        url=url,
        date=first_date(
            _dates(root, "Issued") + texts(root, "publicationYear") + _dates(root, "Accepted")
        ),
        authors=tuple(texts(root, "creators/creator/creatorName")),
        rights=rights_statement(_rights(root)),
        doi=doi_in(addresses),
        type=document_type(_types(root)),
        license=license_id([*_rights(root), *_rights_identifiers(root)]),
        publisher=publisher_in(texts(root, "publisher")),
    )


def _listed(root: Element, path: str) -> list[Element]:
    """Find the elements on a path, also without the list element, which OpenAIRE leaves out."""
    return find_all(root, path) + find_all(root, path.partition("/")[2])


def _titles(titles: list[Element]) -> Iterator[Text]:
    subtitles = {
        language_of(title): text_of(title)
        for title in reversed(titles)
        if title.get("titleType") == "Subtitle"
    }
    for title in sorted(titles, key=lambda title: bool(title.get("titleType"))):
        if title.get("titleType") != "Subtitle":
            subtitle = subtitles.pop(language_of(title), None)
            yield Text(": ".join(filter(None, (text_of(title), subtitle))), language_of(title))


def _descriptions(descriptions: list[Element]) -> Iterator[Text]:
    roles = [description_role(element.get("descriptionType")) for element in descriptions]
    has_abstract = "abstract" in roles
    for element, role in zip(descriptions, roles, strict=True):
        # The type is compulsory, so "Other" with no "Abstract" beside it may well be one.
        if has_abstract and element.get("descriptionType") == "Other":
            role = "note"
        yield Text(text_of(element), language_of(element), role)


def _subject(element: Element) -> Subject:
    scheme = next(filter(None, map(element.get, _SCHEME_ATTRIBUTES)), None)
    return Subject(text_of(element), language_of(element), subject_role(scheme))


def _identifiers(root: Element) -> Iterator[str]:
    alternates = _listed(root, "alternateIdentifiers/alternateIdentifier")
    for element in find_all(root, "identifier") + alternates:
        kind = element.get("identifierType") or element.get("alternateIdentifierType", "")
        value = text_of(element)
        yield f"hdl:{value}" if kind.lower() == "handle" and value[0].isdigit() else value


def _dates(root: Element, kind: str) -> list[str]:
    return [text_of(date) for date in _listed(root, "dates/date") if date.get("dateType") == kind]


def _rights(root: Element) -> Iterator[str]:
    for path in ("{*}rightsList/{*}rights", "{*}rights", "{*}licenseCondition"):
        for element in root.iterfind(path):
            yield text_of(element)
            yield element.get("rightsURI") or element.get("uri", "")


def _rights_identifiers(root: Element) -> list[str | None]:
    return [rights.get("rightsIdentifier") for rights in root.iterfind("{*}rightsList/{*}rights")]


def _types(root: Element) -> Iterator[str | None]:
    for element in root.iterchildren("{*}resourceType"):
        yield from (element.get("uri"), element.get("resourceTypeGeneral"), text_of(element))


DATACITE = metadata_format(read_datacite, "resource")
