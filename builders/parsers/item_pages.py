"""A repository's item page, read from its Dublin Core, Highwire, EPrints or bepress meta tags."""

import re
from collections.abc import Callable, Iterable

import msgspec
import turbohtml
from lxml import etree

from kpcorpus.builders.parsers.fields import (
    document_type,
    first_date,
    handle_in,
    publisher_in,
    rights_statement,
)
from kpcorpus.builders.parsers.html import html_tree, is_html, page_text
from kpcorpus.builders.parsers.opt_outs import OPT_OUT_TAGS, with_opt_outs
from kpcorpus.builders.parsers.registry import Parser
from kpcorpus.config.sources import Source
from kpcorpus.records import Capture, Drop, Reason, Record, Subject, Text
from kpcorpus.text.dois import doi_in
from kpcorpus.text.licenses import license_id

# A page repeats a field in several vocabularies. The first of these tags that it has is used.
TITLE = ("citation_title", "bepress_citation_title", "eprints.title", "dc.title", "dcterms.title")
ABSTRACT = ("dcterms.abstract", "dc.description.abstract", "eprints.abstract")
DESCRIPTION = ("dc.description", "dcterms.description", "description")
SUBJECT = (
    "eprints.keywords",
    "dc.subject",
    "citation_keywords",
    "citation_keyword",
    "bepress_citation_keywords",
    "dcterms.subject",
    "keywords",
)
AUTHOR = (
    "citation_author",
    "bepress_citation_author",
    "eprints.creators_name",
    "dc.creator",
    "dc.creator.personalname",
    "dcterms.creator",
)
DATE = (
    "dcterms.issued",
    "dc.date.issued",
    "citation_publication_date",
    "citation_date",
    "bepress_citation_date",
    "eprints.date",
    "dc.date",
)
LANGUAGE = ("citation_language", "dc.language", "dcterms.language", "eprints.language")
RIGHTS = ("dcterms.license", "dc.rights", "dcterms.rights")
URL = ("citation_abstract_html_url", "bepress_citation_abstract_html_url")
PUBLISHER = (
    "citation_publisher",
    "bepress_citation_publisher",
    "eprints.publisher",
    "dc.publisher",
    "dcterms.publisher",
    "citation_dissertation_institution",
    "bepress_citation_dissertation_institution",
    "citation_technical_report_institution",
    "eprints.institution",
)
DISCIPLINE = ("thesis.degree.discipline", "etd.degree.discipline", "dc.degree.discipline")
# All of these are used.
DOI = (
    "citation_doi",
    "bepress_citation_doi",
    "dc.identifier.doi",
    "prism.doi",
    "eprints.id_number",
)
TYPE = ("eprints.type", "dc.type", "dcterms.type")
LICENSE = (*RIGHTS, "dc.rights.uri", "dc.rights.license", "citation_license")
OTHER_TITLES = ("dc.title", "dc.title.alternative", "dcterms.alternative")
IDENTIFIERS = ("dc.identifier", "dc.identifier.uri", "dcterms.identifier")
# Where no type is stated, the first of these tags that a page has implies one.
IMPLIED_TYPES = {
    prefix + name: kind
    for name, kind in {
        "citation_dissertation_institution": "thesis",
        "citation_dissertation_name": "thesis",
        "citation_conference_title": "conference",
        "citation_inbook_title": "chapter",
        "citation_technical_report_institution": "report",
        "citation_journal_title": "article",
    }.items()
    for prefix in ("", "bepress_")
}

_READ = {*TITLE, *ABSTRACT, *DESCRIPTION, *SUBJECT, *AUTHOR, *DATE, *LANGUAGE, *RIGHTS, *URL}
_READ |= {*OTHER_TITLES, *IDENTIFIERS, *PUBLISHER, *DISCIPLINE, *DOI, *TYPE, *LICENSE}
_READ |= {*IMPLIED_TYPES, "citation_abstract", *OPT_OUT_TAGS}
_VOCABULARIES = {"lcsh", "lcc", "mesh", "ddc", "udc"}
_HEAD_END = re.compile(rb"</[hH][eE][aA][dD]>")
_MORE_HEAD = re.compile(rb"<(?i:meta|/head>)")


class _Tag(msgspec.Struct, frozen=True, gc=False):
    name: str
    content: str
    language: str | None
    scheme: str


class _Tags(dict[str, list[_Tag]]):
    """A page's meta tags that have content, by lower-cased name."""

    def __init__(self, metas: Iterable[Callable[[str], str | None]]) -> None:
        """Each of `metas` gives the value of one of a tag's attributes."""
        for value_of in metas:
            name = (value_of("name") or "").strip().lower()
            if name in _READ and (content := value_of("content")) and not content.isspace():
                language = value_of("xml:lang") or value_of("lang")
                tag = _Tag(name, content, language, value_of("scheme") or "")
                self.setdefault(name, []).append(tag)

    def first_of(self, names: tuple[str, ...]) -> list[_Tag]:
        for name in names:
            if name in self:
                return self[name]
        return []

    def all_of(self, names: tuple[str, ...]) -> list[_Tag]:
        return [tag for name in names if name in self for tag in self[name]]

    def all_contents(self, names: tuple[str, ...]) -> list[str]:
        return [tag.content for name in names if name in self for tag in self[name]]

    def contents(self, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name in self:
                return tuple([tag.content.strip() for tag in self[name]])
        return ()


def parse_item_page(capture: Capture, source: Source | None = None) -> Record | Drop:
    text = page_text(capture, _end_of_tags(capture.body))
    page = turbohtml.parse(text, positions=False)
    tags = _Tags([meta.attr for meta in page.iter_elements("meta")])
    if not tags.first_of(TITLE):
        return _no_item(text.encode())
    urls = tags.contents(URL) or [
        (link.attr("href") or "").strip() for link in page.select('link[rel="canonical" i]')
    ]
    identifiers = tags.all_contents(IDENTIFIERS)
    record = Record(
        titles=_titles(tags),
        descriptions=_descriptions(tags),
        subjects=_subjects(tags),
        languages=tags.contents(LANGUAGE),
        handle=handle_in([*identifiers, *urls]),
        url=next((url for url in urls if url.startswith(("http://", "https://"))), None),
        date=first_date(tags.contents(DATE)),
        authors=tags.contents(AUTHOR),
        rights=rights_statement(tags.contents(RIGHTS)),
        categories=tags.contents(DISCIPLINE),
        doi=doi_in(tags.all_contents(DOI) + identifiers),
        type=document_type(tags.all_contents(TYPE))
        or next((kind for name, kind in IMPLIED_TYPES.items() if name in tags), None),
        license=license_id(tags.all_contents(LICENSE)),
        publisher=publisher_in(tags.contents(PUBLISHER)),
    )
    if capture.headers or tags.first_of(OPT_OUT_TAGS):
        return with_opt_outs(record, capture, lambda name: tags.contents((name,)))
    return record


ITEM_PAGE = Parser(Capture, is_html, parse_item_page, genre="scholarly")


def subjects_in(head: etree._Element) -> tuple[Subject, ...]:
    """Read the subjects from the meta tags in an element, whatever other tags are missing."""
    return _subjects(_Tags(dict(meta.items()).get for meta in head.iter("meta")))


def _end_of_tags(page: bytes) -> int | None:
    """Find the end of the head, if no meta tag follows. The body would be most of the work."""
    end = _HEAD_END.search(page)
    # An abstract pasted from a word processor can bring its own head, inside an attribute.
    return end.start() if end and not _MORE_HEAD.search(page, end.end()) else None


def _no_item(page: bytes) -> Drop:
    root = html_tree(page, etree.HTMLParser(encoding="utf-8", collect_ids=False, huge_tree=True))
    if isinstance(root, Drop):
        return root
    title = " ".join(root.findtext(".//title", "").split())[:100]
    return Drop(Reason.ERROR_PAGE, f"no citation_title or DC.title tag in the page {title!r}")


def _titles(tags: _Tags) -> tuple[Text, ...]:
    languages: dict[str, str | None] = {}
    for tag in tags.first_of(TITLE) + tags.all_of(OTHER_TITLES):
        languages[tag.content] = languages.get(tag.content) or tag.language
    return tuple(Text(title, language) for title, language in languages.items())


def _descriptions(tags: _Tags) -> tuple[Text, ...]:
    marked = tags.first_of(ABSTRACT)
    # OJS has one citation_abstract, and a DC.Description for every language.
    if not marked and len(tags.get("citation_abstract", ())) >= len(tags.get("dc.description", ())):
        marked = tags.get("citation_abstract", [])
    if marked:
        return tuple(Text(tag.content, tag.language, "abstract") for tag in marked)
    return tuple(
        Text(tag.content, tag.language)
        for tag in tags.first_of(DESCRIPTION)
        # The summary for search engines is often the abstract cut short.
        if not (tag.name == "description" and tag.content.rstrip().endswith(("...", "…")))
    )


def _subjects(tags: _Tags) -> tuple[Subject, ...]:
    found = tags.first_of(SUBJECT)
    if not found or _is_dspace_mixture(found, tags):
        return ()
    is_eprints_subject_tree = found[0].name == "dc.subject" and "eprints.title" in tags
    return tuple(
        Subject(tag.content, tag.language, "classification")
        if is_eprints_subject_tree
        or (tag.scheme and tag.scheme.lower().rpartition(".")[2] in _VOCABULARIES)
        else Subject(tag.content, tag.language)
        for tag in found
    )


def _is_dspace_mixture(subjects: list[_Tag], tags: _Tags) -> bool:
    """With no DC.subject, DSpace 4 and 5 still write "Thesis; Sociology": type and discipline."""
    if subjects[0].name != "citation_keywords":
        return False
    parts = {part.strip() for tag in subjects for part in tag.content.split(";")}
    return not parts.isdisjoint(tags.contents(("dc.type",)))
