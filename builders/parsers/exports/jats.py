"""JATS, in which publishers and PubMed Central keep articles."""

import re
from collections.abc import Iterator

from kpcorpus.builders.parsers.exports.inline import text_of
from kpcorpus.builders.parsers.exports.sections import as_prose
from kpcorpus.builders.parsers.fields import first_date, rights_statement
from kpcorpus.oai.strict_xml import XML_LANG, Element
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
    meta = article.find("front/article-meta")
    if meta is None:
        return Drop(Reason.UNREADABLE, "the article has no <article-meta>", key)
    revision = Revision(f"jats {key}", order, series="jats", is_sure=False)
    if meta.find("related-article[@related-article-type='retraction-forward']") is not None:
        return Drop(Reason.RETRACTED, "the paper is retracted", key, revision)
    translations = article.iterfind("sub-article[@article-type='translation']/front-stub")
    fronts = [meta, *translations]
    groups = [group for front in fronts for group in front.iterfind("kwd-group")]
    doi = doi_in(map(text_of, meta.iterfind("article-id[@pub-id-type='doi']")))
    licenses = [value for found in meta.iter("license") for value in _statements(found)]
    return Record(
        titles=tuple(title for front in fronts for title in _titles(front)),
        descriptions=tuple(abstract for front in fronts for abstract in _abstracts(front)),
        subjects=tuple(
            Subject(term, _language(group), "keyword", is_single=len(group.findall("kwd")) > 1)
            for group in groups
            if _is_by_authors(group)
            for term in _terms(group)
        ),
        languages=tuple(filter(None, [article.get(XML_LANG)])),
        identifier=key,
        url=doi and doi_address(doi),
        date=first_date(map(_date, meta.iterfind("pub-date"))),
        authors=tuple(_authors(meta)),
        categories=tuple(dict.fromkeys(_categories(meta, groups))),
        rights=rights_statement(map(text_of, meta.iter("copyright-statement"))),
        doi=doi,
        type="article",
        license=" ".join(licenses) or None,
        publisher=text_of(article.find("front/journal-meta/publisher/publisher-name")) or None,
        database="pmc" if meta.xpath("article-id[starts-with(@pub-id-type, 'pmc')]") else None,
        revision=revision,
    )


def _titles(front: Element) -> Iterator[Text]:
    for group in front.iterfind("title-group"):
        for title in group.iter("article-title", "trans-title"):
            yield Text(text_of(title), _language(title))


def _abstracts(front: Element) -> Iterator[Text]:
    """A teaser, a lay summary or a picture's caption counts only where there is nothing else."""
    found = list(front.iterchildren("abstract", "trans-abstract"))
    main = [one for one in found if not _OTHER_ABSTRACT.search(one.get("abstract-type", ""))]
    languages = set()
    for abstract in main or [one for one in found if one.get("abstract-type") == "summary"]:
        language = _language(abstract)
        if (abstract.tag, language) not in languages and (
            text := as_prose(_sections(abstract, ""))
        ):
            languages.add(
                (abstract.tag, language) if language or abstract.tag == "abstract" else ()
            )
            yield Text(text, language, "abstract")


def _sections(section: Element, label: str) -> Iterator[tuple[str, str]]:
    for child in section:
        if child.tag == "sec":
            yield from _sections(child, text_of(child.find("title")).rstrip(":. "))
        elif child.tag in ("p", "list"):
            yield label, text_of(child)


def _kind(group: Element) -> str:
    marks = (group.get(name, "") for name in ("kwd-group-type", "vocab", "specific-use"))
    return " ".join([*marks, text_of(group.find("title")), text_of(group.find("label"))])


def _is_by_authors(group: Element) -> bool:
    kind = _OWN_TERMS.sub("", _kind(group))  # as some journals head their authors' keywords
    is_claimed = "author" in group.get("kwd-group-type", "").lower()
    is_other = _INDEX_TERMS.search(kind) and not (is_claimed and group.find("title") is None)
    return not (is_other or _ABBREVIATIONS.search(kind))


def _terms(group: Element) -> Iterator[str]:
    for keyword in group.iter("kwd", "compound-kwd", "unstructured-kwd-group"):
        parts = [part for part in keyword if part.get("content-type") not in ("code", "abbrev")]
        is_compound = keyword.tag == "compound-kwd"
        if term := text_of(parts[-1] if is_compound and parts else keyword):
            yield term


def _categories(meta: Element, groups: list[Element]) -> Iterator[str]:
    for group in meta.iter("subj-group"):
        if group.get("subj-group-type") not in ("heading", "display-channel"):
            yield from filter(None, map(text_of, group.iterchildren("subject")))
    for group in groups:
        if not _is_by_authors(group) and not _ABBREVIATIONS.search(_kind(group)):
            yield from _terms(group)


def _authors(meta: Element) -> Iterator[str]:
    for person in meta.iterfind("contrib-group/contrib"):
        name = next(person.iter("name", "string-name", "collab"), None)
        if name is not None and person.get("contrib-type", "author") == "author":
            parts = map(text_of, (name.find("surname"), name.find("given-names")))
            yield ", ".join(filter(None, parts)) or (name.text or "").strip()


def _statements(license: Element) -> list[str]:
    """Its address, which is surer than its words."""
    links = (value for part in license.iter() for value in part.values() if "://" in value)
    return [next(links, text_of(license))]


def _date(date: Element) -> str:
    return "-".join(filter(None, (text_of(date.find(part)) for part in ("year", "month", "day"))))


def _language(element: Element) -> str | None:
    """A translation that states none is not in the language of its article."""
    holders = [element, *element.iterancestors()]
    if str(element.tag).startswith("trans-"):
        holders = holders[:2]
    return next(filter(None, (holder.get(XML_LANG) for holder in holders)), None)
