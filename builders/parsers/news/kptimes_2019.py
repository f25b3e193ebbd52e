"""How the recipe `kptimes-2019` reads a site that has no parser of its own. Do not improve it.

People cite that recipe's rows, so they stay those of version 0.1.0, faults included. This is the
general parser as it was then. Better rules go in general.py, which serves the recipe `news`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

from kpcorpus.builders.parsers.news.body import plain_paragraphs
from kpcorpus.builders.parsers.news.metadata import (
    SiteNames,
    article,
    authors_of,
    names_in,
    strings_in,
)
from kpcorpus.builders.parsers.news.non_articles import has_other_pages
from kpcorpus.builders.parsers.news.page import ARTICLE_TYPES, Page, plain_text
from kpcorpus.limits import MAX_SUBJECTS
from kpcorpus.records import Record, Subject

_BEFORE_SITE_NAME = re.compile(r" [-–—|·»] |--|[|｜：]")
_SEPARATOR = re.compile(r"[,;|，；、،](?![^()]{0,200}\)|(?<=\d,)000)")
_SPACED_IDEOGRAPHS = re.compile(r"[\u3040-\u9fff]+(\s+[\u3040-\u9fff]+){2,}")
_HOUSEKEEPING = re.compile(
    "articles?|autoplay|breaking( news)?|default|editors picks?|explainers?|featured|front page"
    "|gallery|general|graphics|home(page)?|latest( news)?|major news|n/a|no autolink|noads|noindex"
    "|none|null|premium|reports|serversidehawk|sponsored|standard|top news|top stories"
    "|uncategori[sz]ed|undefined|video(article|s)?|wire"
)
_NEWS = re.compile(
    r"(?i)\b(?:news|newspaper|actualités|berita|haber(?:ler)?|son dakika(?: haber)?|nachrichten"
    r"|nieuws|not[ií]cias|notizie|nyheter|новости|أخبار)\b|ニュース|新聞|新闻|速報|뉴스"
)
_ENTITY_TYPE = re.compile(r"\b(?:PERSON|NEWSMAKER|SPORTS_FIGURE|GOVERNMENT_FIGURE)\b")
_WRAPPING = re.compile("^(?:topic|person|organi[sz]ation|location|tag)[/:]")
_MACHINE_LABEL = re.compile(
    r"^[@$%&{\[]|_|^[\w-]+[:=]\S*[^\W\d]|^[\w-]+=|^[a-z-]+:\d|://|^\d{5,}$|\(3rd Party\)$|\S - \S"
    r"|(?i:^(?:category|section|type|source)s?[:/-]|^slideshow\b|^[a-z]{1,2} wire$)"
)
_ODD_SHAPE = re.compile(
    r"[a-z][\w-]*(?:/[\w-]+)+|[\w-]+\.(?:com|net|org)|[A-Z\d]{1,6}\.[A-Z]{1,2}|[a-z]{1,2}"
    r"|[a-z]{3,}[A-Z][a-z]\w*"
)


class FrozenPage(Page):
    @cached_property
    def linked_data(self) -> dict[str, Any]:
        """Give the JSON-LD article, but not one that is another item's `mainEntity`."""
        items = self.outer_items
        return next((one for one in items if re.search(ARTICLE_TYPES, str(one.get("@type")))), {})


def read(page: FrozenPage) -> Record:
    names = page.metas("og:site_name", "application-name")
    site = SiteNames.among([*names, *strings_in(page.linked_data.get("publisher"))], page.host)
    title, paragraphs = _title(page, site), plain_paragraphs(page)
    if paragraphs[:1] == [title]:
        del paragraphs[0]
    body = "\n".join(paragraphs)
    lists = map(_Junk(page, site, title, body).removed_from, _keyword_lists(page))
    keywords = max(lists, key=lambda keywords: min(len(keywords), 2))
    subjects = (Subject(keyword, role="keyword") for keyword in keywords)
    return replace(article(page, title, paragraphs, subjects), partial=_why_partial(page, body))


def split_keywords(values: Iterable[str]) -> list[str]:
    keywords: dict[str, str] = {}
    for value in map(plain_text, values):
        pieces = value.split() if _SPACED_IDEOGRAPHS.fullmatch(value) else _SEPARATOR.split(value)
        for piece in filter(None, map(str.strip, pieces)):
            keywords.setdefault(piece.casefold(), piece)
    return list(keywords.values())


def _title(page: Page, site: SiteNames) -> str:
    headline = plain_text(next(strings_in(page.linked_data.get("headline")), ""))
    title = page.meta("og:title", "twitter:title") or headline or page.title
    for separator in list(_BEFORE_SITE_NAME.finditer(title))[-3:]:
        start, end = title[: separator.start()].strip(), title[separator.end() :]
        if start and (site.includes(end) or start in page.texts("h1")):
            return start
    return title


def _why_partial(page: Page, body: str) -> str | None:
    if has_other_pages(page):
        return "it is one page of several"
    is_paid = str(page.linked_data.get("isAccessibleForFree")).lower() == "false"
    return "it is a preview of a paid article" if is_paid and len(body) < 600 else None


def _keyword_lists(page: Page) -> Iterator[list[str]]:
    yield split_keywords(page.metas("news_keywords"))
    yield _listed_keywords(page.metas("article:tag"))
    yield split_keywords(page.metas("keywords"))
    yield split_keywords(page.metas("parsely-tags"))
    yield _listed_keywords(list(strings_in(page.linked_data.get("keywords"))))
    yield split_keywords(page.metas("sailthru.tags"))


def _listed_keywords(values: list[str]) -> list[str]:
    is_one_each = len(set(values)) > 1 and all(value.count(",") < 2 for value in values)
    return list(dict.fromkeys(map(plain_text, values))) if is_one_each else split_keywords(values)


class _Junk:
    def __init__(self, page: Page, site: SiteNames, title: str, body: str) -> None:
        tags = (name for name in page.all_metas if name.endswith(("author", "authors")))
        bylines = (*authors_of(page), *names_in(page.metas(*tags)))
        self._site = site
        self._title = title.casefold()
        self._summary = " ".join([title, *page.metas("description", "og:description")]).casefold()
        self._text = f"{title}\n{body}".casefold()
        self._bylines = [name.casefold() for name in bylines]

    def removed_from(self, keywords: list[str]) -> list[str]:
        if len(keywords) > MAX_SUBJECTS:
            return keywords
        if any(map(_ENTITY_TYPE.search, keywords)) or self._is_cut_from_the_summary(keywords):
            return []
        if self._describes_the_site(keywords):
            keywords = [keyword for keyword in keywords if keyword.casefold() in self._title]
        short = (keyword for keyword in keywords if len(keyword) <= 100)
        unwrapped = dict.fromkeys(_WRAPPING.sub("", keyword).strip() for keyword in short)
        return [keyword for keyword in unwrapped if not self._is_junk(keyword)]

    def _is_junk(self, keyword: str) -> bool:
        folded = keyword.casefold()
        words = len(folded.split())
        is_a_title = words > 10 or (words > 4 and bool(self._title) and self._title in folded)
        is_a_byline = folded in self._bylines and folded not in self._title
        is_suspect = (
            _ODD_SHAPE.fullmatch(keyword)
            or self._site.brands(keyword)
            or any(name in folded for name in self._bylines if len(name) > 3)
        )
        return bool(
            not any(map(str.isalnum, keyword))
            or _MACHINE_LABEL.search(keyword)
            or _HOUSEKEEPING.fullmatch(folded.replace("-", " "))
            or _NEWS.fullmatch(keyword)
            or self._site.declares(keyword)
            or is_a_title
            or (is_a_byline and self._text.count(folded) < 2)
            or (is_suspect and folded not in self._text)
        )

    def _is_cut_from_the_summary(self, keywords: Sequence[str]) -> bool:
        if len(keywords) < 5 or any(" " in keyword for keyword in keywords):
            return False
        places = [self._summary.find(keyword.casefold()) for keyword in keywords]
        return sum(0 <= first < second for first, second in pairwise(places)) >= len(keywords) / 2

    def _describes_the_site(self, keywords: Sequence[str]) -> bool:
        about_site = sum(bool(self._site.includes(word) or _NEWS.search(word)) for word in keywords)
        mentioned = sum(keyword.casefold() in self._text for keyword in keywords)
        is_long_and_foreign = len(keywords) > 30 and mentioned < len(keywords) / 2
        return about_site >= max(3, len(keywords) / 4) or is_long_and_foreign
