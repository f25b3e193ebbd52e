"""The general parser, for a site that has none of its own."""

import re
from dataclasses import replace

from kpcorpus.builders.parsers.news.body import guess_paragraphs
from kpcorpus.builders.parsers.news.keywords import editors_keywords
from kpcorpus.builders.parsers.news.metadata import SiteNames, article, strings_in
from kpcorpus.builders.parsers.news.page import Page, plain_text
from kpcorpus.builders.parsers.registry import Parser
from kpcorpus.config.sources import Source
from kpcorpus.records import Record, Subject

_BEFORE_SITE_NAME = re.compile(r" [-–—|·»] |--|[|｜：]")
_PAGE_NUMBER = re.compile(r"([?&]page=\d+|/(page/)?\d{1,2}/?)$")
_PREVIEW_CHARACTERS = 600


def read(page: Page, source: Source | None) -> Record:
    site = SiteNames.of(page)
    title = _title(page, site)
    paragraphs = guess_paragraphs(page)
    if paragraphs[:1] == [title]:
        del paragraphs[0]
    body = "\n".join(paragraphs)
    keywords = editors_keywords(page, site, title, body)
    subjects = (Subject(keyword, role="keyword") for keyword in keywords)
    return replace(article(page, title, paragraphs, subjects), partial=_why_partial(page, body))


ANY_SITE = Parser(Page, lambda _page, _source: True, read)


def _title(page: Page, site: SiteNames) -> str:
    headline = plain_text(next(strings_in(page.linked_data.get("headline")), ""))
    title = page.meta("og:title", "twitter:title") or headline or page.title
    for separator in list(_BEFORE_SITE_NAME.finditer(title))[-3:]:
        start, end = title[: separator.start()].strip(), title[separator.end() :]
        if start and (site.includes(end) or start in page.texts("h1")):
            return start
    return title


def _why_partial(page: Page, body: str) -> str | None:
    # A blog's `next` is the next post, so only this address with a page number counts.
    own = _PAGE_NUMBER.sub("", page.address).rstrip("/")
    for link in filter(None, map(page.absolute, page.links("next") + page.links("prev"))):
        if link != page.address and _PAGE_NUMBER.sub("", link).rstrip("/") == own:
            return "it is one page of several"
    # Many sites send the whole of a paid article, and hide it with a script.
    is_paid = str(page.linked_data.get("isAccessibleForFree")).lower() == "false"
    if is_paid and len(body) < _PREVIEW_CHARACTERS:
        return "it is a preview of a paid article"
    return None
