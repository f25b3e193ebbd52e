"""MARC 21 in XML. The tags are those of the Library of Congress's bibliographic format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kpcorpus.builders.parsers.fields import (
    document_type,
    first_date,
    handle_and_page,
    publisher_in,
    rights_statement,
)
from kpcorpus.builders.parsers.oai.elements import metadata_format, text_of
from kpcorpus.oai.strict_xml import Element
from kpcorpus.records import Record, Subject, Text
from kpcorpus.text.dois import doi_in

_KEYWORDS, _SUMMARY, _DISSERTATION_NOTE = "653", "520", "502"
_HEADINGS = ("600", "610", "611", "630", "648", "650", "651")
_NOTES = ("500", "502", "504", "505", "536")
_AUTHOR_ROLES = ("aut", "dis", "cre")  # as codes in $4, and as the start of terms in $e


@dataclass(frozen=True, slots=True)
class _Field:
    tag: str
    indicators: tuple[str, str]
    subfields: list[tuple[str, str]]

    def values(self, codes: str) -> list[str]:
        return [value for code, value in self.subfields if code in codes]

    @property
    def language(self) -> str | None:
        """Read the language where Invenio puts it: in $9, which also names a text's origin."""
        return next((tag for tag in self.values("9") if re.fullmatch(r"[a-z]{2,3}", tag)), None)


def read_marcxml(root: Element, identifier: str | None) -> Record:
    fields = list(map(_field, root.iterchildren("{*}datafield")))

    def tagged(*tags: str) -> list[_Field]:
        return [field for tag in tags for field in fields if field.tag == tag]

    def values(codes: str, *tags: str) -> list[str]:
        return [value for field in tagged(*tags) for value in field.values(codes)]

    addresses = [address for field in tagged("024", "856") for address in _addresses(field)]
    fixed = root.findtext("{*}controlfield[@tag='008']") or ""
    published = [field for field in tagged("264") if field.indicators[1] == "1"]
    dates = [date for field in published for date in field.values("c")]
    publishers = [name for field in published for name in field.values("b")]
    publishers += values("b", "260") + values("c", _DISSERTATION_NOTE)
    handle, url = handle_and_page(identifier, addresses)
    return Record(
        titles=tuple(_title(field) for field in tagged("245", "242", "246") if field.values("a")),
        descriptions=tuple(text for field in fields for text in _descriptions(field)),
        subjects=tuple(subject for field in fields for subject in _subjects(field)),
        languages=tuple(values("a", "041") or re.findall(r"[a-z]{3}", fixed[35:38])),
        identifier=identifier,
        handle=handle,
        url=url,
        date=first_date([*dates, *values("c", "260"), *values("ac", "269"), fixed[7:11]]),
        authors=tuple(name for field in tagged("100", "700", "720") for name in _authors(field)),
        rights=rights_statement(values("afu", "540", "506")),
        doi=doi_in(addresses),
        type="thesis" if tagged(_DISSERTATION_NOTE) else document_type(values("ab", "655", "980")),
        publisher=publisher_in(name.rstrip(" ,;:") for name in publishers),
    )


def _field(element: Element) -> _Field:
    first, second = (element.get(name, "").strip() for name in ("ind1", "ind2"))
    subfields = [(part.get("code") or "?", text_of(part)) for part in element]
    return _Field(element.get("tag", ""), (first, second), [pair for pair in subfields if pair[1]])


def _title(field: _Field) -> Text:
    # Cataloguers end each part with the sign that introduces the next: "Title :", "subtitle /".
    parts = [part.rstrip(" /:;=") for part in field.values("ab")]
    return Text(": ".join(parts), next(iter(field.values("y")), field.language))


def _descriptions(field: _Field) -> Iterator[Text]:
    if field.tag in (_SUMMARY, *_NOTES) and (value := " ".join(field.values("ab"))):
        # The other first indicators of a summary mean a review or advice on the content.
        is_abstract = field.tag == _SUMMARY and field.indicators[0] not in ("1", "4")
        yield Text(value, field.language, "abstract" if is_abstract else "note")


def _subjects(field: _Field) -> Iterator[Subject]:
    if field.tag == _KEYWORDS:
        yield from (Subject(value, field.language, "keyword") for value in field.values("a"))
    elif field.tag in _HEADINGS and (heading := "--".join(field.values("avxyz"))):
        from_no_thesaurus = field.indicators[1] == "4"
        yield Subject(heading, field.language, None if from_no_thesaurus else "classification")


def _addresses(field: _Field) -> list[str]:
    if field.tag == "856":
        return [] if field.indicators[1] == "2" else field.values("u")  # 2: a related resource
    is_handle = "hdl" in map(str.lower, field.values("2"))
    return [f"hdl:{one}" if is_handle and one[0].isdigit() else one for one in field.values("a")]


def _authors(field: _Field) -> list[str]:
    roles = [role.lower() for role in field.values("e4")]
    if roles and not any(role.startswith(_AUTHOR_ROLES) for role in roles):
        return []
    return [name.rstrip(",") for name in field.values("a")]


MARCXML = metadata_format(read_marcxml, "record")
