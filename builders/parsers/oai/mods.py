"""MODS. Only the root's own children are read: `relatedItem` describes other works."""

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
from kpcorpus.oai.strict_xml import Element, local_name
from kpcorpus.records import Record, Subject, Text
from kpcorpus.text.dois import doi_in

_AUTHOR_ROLES = {"aut", "author", "cre", "creator", "dis", "dissertant"}
_DATES = ("dateIssued", "dateCreated", "copyrightDate")
_XLINK = "{http://www.w3.org/1999/xlink}href"


def read_mods(root: Element, identifier: str | None) -> Record:
    addresses = [*_identifiers(root), *texts(root, "location/url")]
    titles = sorted(find_all(root, "titleInfo"), key=lambda title: bool(title.get("type")))
    handle, url = handle_and_page(identifier, addresses)
    return Record(
        titles=tuple(map(_title, titles)),
        descriptions=tuple(_descriptions(root)),
        subjects=tuple(_subjects(root)),
        languages=tuple(
            term
            for language in find_all(root, "language")
            if not language.get("objectPart")  # the language of a summary, say
            for term in texts(language, "languageTerm")
        ),
        identifier=identifier,
        handle=handle,
        url=url,
        date=first_date(date for name in _DATES for date in texts(root, f"originInfo/{name}")),
        authors=tuple(filter(None, map(_author, find_all(root, "name")))),
        rights=rights_statement(
            value
            for condition in root.iterchildren("{*}accessCondition")
            for value in (text_of(condition), condition.get(_XLINK, ""))
        ),
        categories=tuple(dict.fromkeys(_extensions(root, "discipline"))),
        doi=doi_in(addresses),
        type=document_type(_genres(root)) or ("thesis" if _extensions(root, "degree") else None),
        publisher=publisher_in(texts(root, "originInfo/publisher") + _extensions(root, "grantor")),
    )


def _title(info: Element) -> Text:
    article = "".join(texts(info, "nonSort"))
    space = " " if article[-1:].isalnum() else ""  # "The ", but "L'"
    parts = texts(info, "title") + texts(info, "subTitle")
    language = next(filter(None, map(language_of, [info, *info])), None)
    return Text(article + space + (": ".join(parts) or text_of(info)), language)


def _descriptions(root: Element) -> Iterator[Text]:
    for element in root.iterchildren("{*}abstract", "{*}note"):
        if value := text_of(element):
            marked = description_role(element.get("type"))
            is_abstract = local_name(element) == "abstract"
            yield Text(
                value, language_of(element), marked or ("abstract" if is_abstract else "note")
            )


def _subjects(root: Element) -> Iterator[Subject]:
    for subject in root.iterchildren("{*}subject", "{*}classification"):
        if local_name(subject) == "classification" and text_of(subject):
            yield Subject(text_of(subject), language_of(subject), "classification")
        for topic in find_all(subject, "topic"):
            language = language_of(topic) or language_of(subject)
            yield Subject(
                text_of(topic), language, subject_role(_scheme(topic) or _scheme(subject))
            )


def _scheme(element: Element) -> str | None:
    return element.get("authority") or element.get("authorityURI") or element.get("valueURI")


def _identifiers(root: Element) -> Iterator[str]:
    for element in find_all(root, "identifier"):
        value = text_of(element)
        if element.get("invalid") != "yes":
            is_bare_handle = element.get("type") in ("hdl", "handle") and value[0].isdigit()
            yield f"hdl:{value}" if is_bare_handle else value


def _genres(root: Element) -> Iterator[str | None]:
    for genre in root.iterchildren("{*}genre"):
        if not genre.get("type", "").startswith("contentType"):  # whether it is refereed
            yield from (genre.get("valueURI"), text_of(genre))


def _extensions(root: Element, name: str) -> list[str]:
    """Read the texts of an ETD-MS element, which MODS can only hold as an extension."""
    return list(filter(None, map(text_of, root.iterfind(f"{{*}}extension//{{*}}{name}"))))


def _author(name: Element) -> str | None:
    roles = {role.lower() for role in texts(name, "role/roleTerm")}
    if roles and not roles & _AUTHOR_ROLES:
        return None
    parts = find_all(name, "namePart")
    family, given, whole = (
        " ".join(text_of(part) for part in parts if part.get("type") == kind)
        for kind in ("family", "given", None)
    )
    return ", ".join(filter(None, (family, given))) or whole or "".join(texts(name, "displayForm"))


MODS = metadata_format(read_mods, "mods")
