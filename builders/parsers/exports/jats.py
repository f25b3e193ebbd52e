"""JATS, in which publishers and PubMed Central keep articles."""

import re
from collections.abc import Iterator
from itertools import takewhile

from turbohtml import Element

from kpcorpus.builders.parsers.exports.prose import as_prose, text_of
from kpcorpus.builders.parsers.fields import first_date, rights_statement
from kpcorpus.exports.xml_articles import children
from kpcorpus.records import Drop, Reason, Record, Revision, Subject, Text
from kpcorpus.text.dois import doi_address, doi_in

_OTHER_ABSTRACT = re.compile(
    r"graphic|teaser|toc|summary|highlight|precis|short|plain|lay|key-?(?:point|message)|editor"
    r"|video|synopsis|digest|significance|executive|eloc|impact",
    re.IGNORECASE,
)
_OWN_TERMS = re.compile(r"uncontrolled|index(?:ing)? (?:terms|words)", re.IGNORECASE)
_ABBREVIATIONS = re.compile(r"abbr|acronym|nomenclature|glossary", re.IGNORECASE)
_INDEX_TERMS = re.compile(
    r"jel|pacs|msc|\bams|ocis|mesh|ccs|inspec|ieee|class|code|subject|categor|organism|discipline"
    r"|taxonom|thesaurus|controlled|index|heading|generated-?by|machine|topic",
    re.IGNORECASE,
)


def jats_record(article: Element, key: str, order: str) -> Record | Drop:
    meta = article.select_one(":scope > front > article-meta")
    if meta is None:
        return Drop(Reason.UNREADABLE, "the article has no <article-meta>", key)
    revision = Revision(f"jats {key}", order, series="jats", is_sure=False)
    if meta.select(":scope > related-article[related-article-type=retraction-forward]"):
        return Drop(Reason.RETRACTED, "the paper is retracted", key, revision)
    fronts = [meta, *article.select(":scope > sub-article[article-type=translation] > front-stub")]
    groups = [group for front in fronts for group in children(front, "kwd-group")]
    doi = doi_in(map(text_of, meta.select(":scope > article-id[pub-id-type=doi]")))
    publisher = article.select_one(":scope > front > journal-meta > publisher > publisher-name")
    return Record(
        titles=tuple(
            Text(text_of(title), _language(title))
            for front in fronts
            for title in front.select(":scope > title-group :is(article-title, trans-title)")
        ),
        descriptions=tuple(abstract for front in fronts for abstract in _abstracts(front)),
        subjects=tuple(
            Subject(term, _language(group), "keyword", is_single=len(children(group, "kwd")) > 1)
            for group in filter(_is_by_authors, groups)
            for term in _terms(group)
        ),
        languages=tuple(filter(None, [article.attr("xml:lang")])),
        identifier=key,
        url=doi and doi_address(doi),
        date=first_date(map(_date, children(meta, "pub-date"))),
        authors=tuple(_authors(meta)),
        categories=tuple(dict.fromkeys(_categories(meta, groups))),
        rights=rights_statement(map(text_of, meta.iter_elements("copyright-statement"))),
        doi=doi,
        type="article",
        license=" ".join(map(_license, meta.iter_elements("license"))) or None,
        publisher=text_of(publisher) or None,
        database="pmc" if meta.select(":scope > article-id[pub-id-type^=pmc]") else None,
        revision=revision,
    )


def _abstracts(front: Element) -> Iterator[Text]:
    """Give one abstract for each language. A summary counts only where there is nothing else."""
    found = children(front, "abstract", "trans-abstract")
    main = [one for one in found if not _OTHER_ABSTRACT.search(one.attr("abstract-type") or "")]
    seen = set()
    for abstract in main or [one for one in found if one.attr("abstract-type") == "summary"]:
        language = _language(abstract)
        if (abstract.tag, language) not in seen and (text := as_prose([*_sections(abstract, "")])):
            if language or abstract.tag == "abstract":
                seen.add((abstract.tag, language))
            yield Text(text, language, "abstract")


def _sections(section: Element, label: str) -> Iterator[tuple[str, str]]:
    for child in children(section, "sec", "p", "list"):
        if child.tag == "sec":
            yield from _sections(child, _field(child, "title").rstrip(":. "))
        else:
            yield label, text_of(child)


def _kind(group: Element) -> str:
    marks = (group.attr(name) or "" for name in ("kwd-group-type", "vocab", "specific-use"))
    return " ".join([*marks, _field(group, "title"), _field(group, "label")])


def _is_by_authors(group: Element) -> bool:
    kind = _OWN_TERMS.sub("", _kind(group))  # as some journals head their authors' keywords
    is_claimed = "author" in (group.attr("kwd-group-type") or "").lower()
    is_other = _INDEX_TERMS.search(kind) and not (is_claimed and not children(group, "title"))
    return not (is_other or _ABBREVIATIONS.search(kind))


def _terms(group: Element) -> Iterator[str]:
    for keyword in group.iter_elements(("kwd", "compound-kwd", "unstructured-kwd-group")):
        parts = children(keyword) if keyword.tag == "compound-kwd" else []
        named = [part for part in parts if part.attr("content-type") not in ("code", "abbrev")]
        if term := text_of(named[-1] if named else keyword):
            yield term


def _categories(meta: Element, groups: list[Element]) -> Iterator[str]:
    for group in meta.iter_elements("subj-group"):
        if group.attr("subj-group-type") not in ("heading", "display-channel"):
            yield from filter(None, map(text_of, children(group, "subject")))
    for group in groups:
        if not _is_by_authors(group) and not _ABBREVIATIONS.search(_kind(group)):
            yield from _terms(group)


def _authors(meta: Element) -> Iterator[str]:
    for person in meta.select(":scope > contrib-group > contrib"):
        name = person.select_one("name, string-name, collab")
        if name is not None and person.attr("contrib-type") in (None, "author"):
            parts = filter(None, (_field(name, "surname"), _field(name, "given-names")))
            opening = takewhile(lambda node: not isinstance(node, Element), name)
            yield ", ".join(parts) or "".join(node.text for node in opening).strip()


def _license(license: Element) -> str:
    """Give a licence's address if it has one, since that is surer than its words."""
    parts = license.iter_elements(include_self=True)
    values = (part.attr(name) or "" for part in parts for name in part.attrs)
    return next((link for link in values if "://" in link), text_of(license))


def _date(date: Element) -> str:
    return "-".join(filter(None, (_field(date, part) for part in ("year", "month", "day"))))


def _language(element: Element) -> str | None:
    """Find the nearest `xml:lang`. A translation with none is not in its article's language."""
    holders = [element, *(up for up in element.ancestors if isinstance(up, Element))]
    if element.tag.startswith("trans-"):
        holders = holders[:2]
    return next(filter(None, (holder.attr("xml:lang") for holder in holders)), None)


def _field(parent: Element, name: str) -> str:
    return text_of(next(iter(children(parent, name)), None))
