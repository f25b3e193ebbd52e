"""A repository's item page, read from its Dublin Core, Highwire, EPrints or bepress meta tags."""

import re
import tomllib
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import chain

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

_NAMES = tomllib.loads(files(__package__).joinpath("item_pages.toml").read_text("utf-8"))
_FIELDS: dict[str, list[str]] = _NAMES["fields"] | {name: [name] for name in OPT_OUT_TAGS}
_IMPLIED_TYPES: dict[str, str] = _NAMES["implied_types"]
_READ = {*chain(*_FIELDS.values()), *_IMPLIED_TYPES, "citation_abstract"}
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
        """Read meta tags, each given as a function from an attribute's name to its value."""
        for value_of in metas:
            name = (value_of("name") or "").strip().lower()
            if name in _READ and (content := value_of("content")) and not content.isspace():
                language = value_of("xml:lang") or value_of("lang")
                tag = _Tag(name, content, language, value_of("scheme") or "")
                self.setdefault(name, []).append(tag)

    def first_of(self, field: str) -> list[_Tag]:
        for name in _FIELDS[field]:
            if name in self:
                return self[name]
        return []

    def contents(self, field: str) -> tuple[str, ...]:
        return tuple([tag.content.strip() for tag in self.first_of(field)])

    def all_of(self, field: str) -> list[_Tag]:
        return [tag for name in _FIELDS[field] if name in self for tag in self[name]]

    def all_contents(self, field: str) -> list[str]:
        return [tag.content for name in _FIELDS[field] if name in self for tag in self[name]]


def parse_item_page(capture: Capture, source: Source | None = None) -> Record | Drop:
    text = page_text(capture, _end_of_tags(capture.body))
    page = turbohtml.parse(text, positions=False)
    tags = _Tags([meta.attr for meta in page.iter_elements("meta")])
    if not tags.first_of("title"):
        return _no_item(text.encode())
    urls = tags.contents("url") or [
        (link.attr("href") or "").strip() for link in page.select('link[rel="canonical" i]')
    ]
    identifiers = tags.all_contents("identifiers")
    record = Record(
        titles=_titles(tags),
        descriptions=_descriptions(tags),
        subjects=_subjects(tags),
        languages=tags.contents("language"),
        handle=handle_in([*identifiers, *urls]),
        url=next((url for url in urls if url.startswith(("http://", "https://"))), None),
        date=first_date(tags.contents("date")),
        authors=tags.contents("author"),
        rights=rights_statement(tags.contents("rights")),
        categories=tags.contents("discipline"),
        doi=doi_in(tags.all_contents("doi") + identifiers),
        type=document_type(tags.all_contents("type"))
        or next((kind for name, kind in _IMPLIED_TYPES.items() if name in tags), None),
        license=license_id(tags.all_contents("license")),
        publisher=publisher_in(tags.contents("publisher")),
    )
    may_opt_out = capture.headers or not tags.keys().isdisjoint(OPT_OUT_TAGS)
    return with_opt_outs(record, capture, tags.contents) if may_opt_out else record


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
    for tag in tags.first_of("title") + tags.all_of("other_titles"):
        languages[tag.content] = languages.get(tag.content) or tag.language
    return tuple(Text(title, language) for title, language in languages.items())


def _descriptions(tags: _Tags) -> tuple[Text, ...]:
    marked = tags.first_of("abstract")
    # OJS has one citation_abstract, and a DC.Description for every language.
    if not marked and len(tags.get("citation_abstract", ())) >= len(tags.get("dc.description", ())):
        marked = tags.get("citation_abstract", [])
    if marked:
        return tuple(Text(tag.content, tag.language, "abstract") for tag in marked)
    return tuple(
        Text(tag.content, tag.language)
        for tag in tags.first_of("description")
        # The summary for search engines is often the abstract cut short.
        if not (tag.name == "description" and tag.content.rstrip().endswith(("...", "…")))
    )


def _subjects(tags: _Tags) -> tuple[Subject, ...]:
    found = tags.first_of("subject")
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
    """True if `citation_keywords` has the type and discipline, as DSpace 4 and 5 write for none."""
    if subjects[0].name != "citation_keywords":
        return False
    parts = {part.strip() for tag in subjects for part in tag.content.split(";")}
    return not parts.isdisjoint(tag.content.strip() for tag in tags.get("dc.type", ()))
