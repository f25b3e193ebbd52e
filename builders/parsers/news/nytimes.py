"""The New York Times, in every template since 2006.

The template follows the day on which a page was served, not the article's date. What it reads is
in the rows of `kptimes-2019`, which never change.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from kpcorpus.builders.parsers.fields import iso_date
from kpcorpus.builders.parsers.news.body import Layout, paragraphs_in
from kpcorpus.builders.parsers.news.metadata import (
    article,
    categories_in_url,
    date_in_url,
    names_in,
)
from kpcorpus.builders.parsers.news.page import Page, plain_text, unescaped
from kpcorpus.builders.parsers.registry import Parser
from kpcorpus.config.sources import Source
from kpcorpus.records import Record, Subject

_INDEX_TAGS = ("des", "per", "org", "geo")  # these keep their commas, and separate with ";"
_COMMA = re.compile(r",(?![^()]{0,200}\))")  # but not that of "Capitol (Jan, 2021)"
_BARE_COMMA = re.compile(_COMMA.pattern + "(?! )")
_LOST_COMMA = re.compile(r"(?<=\S)  (?=\S)")  # "Obama  Barack"
_INTERNAL_LABEL = re.compile(r"(?>\S*([a-z][A-Z]|_))\S*+")  # "GoogleMaps"

# Their pages have no canonical URL.
_EARLY_TEMPLATES = 'nyt_text, nyt_headline, div#blog_wrapper p.post-author a[href*=".nytimes.com/"]'
_EARLY_BLOG = Layout("div.blog_post div.post-content", "div.post-content > div")
_NOTES = "nyt_author_id, nyt_correction_top, nyt_correction_bottom, nyt_update_bottom"
LAYOUTS = (
    # Since 2018. A column's `div`s are promotions, and `etfikam0` is the class of end notes.
    Layout(
        "div.StoryBodyCompanionColumn > div, div.StoryBodyCompanionColumn > p",
        "div > div, section, p.etfikam0",
    ),
    # 2014 to 2017, blogs included
    Layout("p.story-body-text, h4.story-subheading", ".visually-hidden"),
    # 2010 to 2013
    Layout("div.articleBody", f".articleInline, #pageLinks, {_NOTES}"),
    # 2006 to 2009
    Layout("div#articleBody", f"div#articleBody div, {_NOTES}"),
    # Interactive features
    Layout("div.rad-story-body > p, div.rad-story-body > h4, p.g-body", ".visually-hidden"),
    Layout("div.entry-content", "div.entry-content > div"),  # blogs, 2008 to 2013
    _EARLY_BLOG,
)
_AROUND_TITLE = re.compile(
    r"^Opinion \| | \(Published \d{4}\)$| - (The )?New York Times$| - NYTimes\.com$"
)
_END_NOTE = re.compile(
    r"(Photos?|Drawings?|Maps?|Charts?|Graphs?)(:| \()"
    r"|The Times is committed to publishing|Follow (The New York Times|NYT|@)"
    r"|.{0,300} contributed (reporting|research)\b[^“”]{0,300}$"
)
_PROMOTION = re.compile(r"\[[^][]{20,}\]")  # a paragraph in brackets
_DATELINE = re.compile(r"[A-Z][A-Z .-]{2,30}(, [A-Z][a-z]+\.?)?")  # alone in its paragraph
_PREVIEW_MARKS = (b'"isOptimisticallyTruncated":true', b'data-testid="optimistic-truncator-')
_SHARED_URL = re.compile(rb"function getShareURL\(\) \{\s*return encodeURIComponent\('([^']+)'")


def accepts(page: Page, source: Source | None) -> bool:
    return page.is_on("nytimes.com") or bool(page.select(_EARLY_TEMPLATES))


def read(page: Page, source: Source | None) -> Record:
    url = _url(page)
    address = url or page.address
    paragraphs = _without_notes(paragraphs_in(page, LAYOUTS))
    # The tags of an early blog's post describe the blog.
    is_early_blog = not page.metas("pdate") and bool(page.select(_EARLY_BLOG.body))
    record = article(page, _title(page), paragraphs, () if is_early_blog else _subjects(page))
    dates = page.texts("small.post-date") if is_early_blog else page.metas("pdate")
    return replace(
        record,
        url=url,
        date=date_in_url(address) or record.date or iso_date(" ".join(dates)),
        authors=_authors(page),
        categories=categories_in_url(address) or record.categories,
        headline=None if is_early_blog else record.headline,
        partial=_why_partial(page),
        publisher="nytimes.com",
    )


NEW_YORK_TIMES = Parser(Page, accepts, read)


def _url(page: Page) -> str | None:
    """Give the address without its query, which is noise. Before 2009 only a script names it."""
    shared = None if page.url else _SHARED_URL.search(page.source)
    url = page.absolute(shared[1].decode()) if shared else page.url
    return url.partition("?")[0] if url else None


def _title(page: Page) -> str:
    title = page.meta("og:title", "hdl")
    if title is None:
        title = next(iter(page.texts("nyt_headline, h2.post-title, .entry-title")), page.title)
    return _AROUND_TITLE.sub("", title)


def _without_notes(paragraphs: list[str]) -> list[str]:
    kept = [paragraph for paragraph in paragraphs if not _PROMOTION.fullmatch(paragraph)]
    while kept and _END_NOTE.match(kept[-1]):
        kept.pop()
    return kept[1:] if kept and _DATELINE.fullmatch(kept[0]) else kept


def _authors(page: Page) -> tuple[str, ...]:
    names = names_in(page.metas("byl") or page.texts("p.post-author"))
    # Bylines were in capitals until 2018, while `author`, where there is one, was not.
    spellings = {name.casefold(): name for name in names_in(page.metas("author"))}
    return tuple(spellings.get(name.casefold(), name) for name in names or spellings.values())


def _why_partial(page: Page) -> str | None:
    if page.select("div#pageLinks a"):
        return "it is one page of several"
    if any(mark in page.source for mark in _PREVIEW_MARKS):
        return "it is a preview of a paid article"
    return None


def _subjects(page: Page) -> list[Subject]:
    """Read the keywords from `news_keywords`, else `keywords`, else the index tags."""
    terms = map(str.strip, plain_text(";".join(page.metas(*_INDEX_TAGS))).split(";"))
    index = {plain_text(term.replace(",", " ")): term for term in terms if term}
    keywords = _entries(_first_meta(page, "keywords"), _COMMA)
    if index:
        words = map(str.strip, keywords)
        keywords = [word for word in words if word in index or not _INTERNAL_LABEL.fullmatch(word)]
    entries = _news_entries(page, len(keywords)) or keywords or list(index.values())
    return [_subject(entry, index) for entry in entries]


def _news_entries(page: Page, keyword_count: int) -> list[str]:
    """Split `news_keywords`. In 2014 and 2015 ";" separated them; otherwise it joins variants."""
    tag = _first_meta(page, "news_keywords")
    if ";" in tag and not _BARE_COMMA.search(tag) and keyword_count > 1:
        return _entries(tag, re.compile(";"))
    return _entries(tag, _COMMA)


def _first_meta(page: Page, name: str) -> str:
    return unescaped(next(iter(page.metas(name)), ""))


def _entries(tag: str, separator: re.Pattern[str]) -> list[str]:
    entries = separator.split(tag)
    return [entry for entry in entries if plain_text(entry.replace(";", " ")) not in ("", "null")]


def _subject(entry: str, index: Mapping[str, str]) -> Subject:
    first, *others = (form.strip() for form in entry.split(";") if plain_text(form))
    listed = plain_text(first)
    value = index.get(listed) or plain_text(_LOST_COMMA.sub(", ", first))
    return Subject(
        value,
        role="keyword",
        variants=tuple(plain_text(form) for form in others if form != "null"),
        without_commas=listed if listed != value else None,
    )
