"""The Japan Times. What it reads is in the rows of `kptimes-2019`, which never change."""

import re
from dataclasses import replace
from urllib.parse import urlsplit

from kpcorpus.builders.parsers.news.body import Layout, paragraphs_in
from kpcorpus.builders.parsers.news.kptimes_2019 import split_keywords
from kpcorpus.builders.parsers.news.metadata import article
from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.builders.parsers.registry import Parser
from kpcorpus.config.sources import Source
from kpcorpus.records import Record, Subject

# Advertisements, related stories and share links all lie within the body.
LAYOUTS = (
    Layout("div.article-body", "div.article-body > div, ul[class]"),  # since 2023
    Layout("div#jtarticle", "div#jtarticle > div, ul[class]"),
)
_SITE_NAME = re.compile(r" [-|] The Japan Times( Online)?$")


def accepts(page: Page, source: Source | None) -> bool:
    return page.is_on("japantimes.co.jp") or bool(page.select("div#jtarticle"))


def read(page: Page, source: Source | None) -> Record:
    title = _SITE_NAME.sub("", page.meta("og:title") or page.title)
    keywords = page.metas("news_keywords") or page.metas("keywords") or page.metas("article:tag")
    subjects = (Subject(keyword, role="keyword") for keyword in split_keywords(keywords))
    record = article(page, title, paragraphs_in(page, LAYOUTS), subjects)
    return replace(
        record,
        authors=tuple(name for name in record.authors if name != "No Author"),
        categories=_categories(page.address),
        partial="it is a preview of a paid article" if page.select(".blurred-text") else None,
        publisher="japantimes.co.jp",
    )


def _categories(url: str) -> tuple[str, ...]:
    """Read the sections from an address, also one before the date: /sports/2019/05/27/sumo/."""
    folders = urlsplit(url).path.strip("/").split("/")[:-1]
    return tuple(folder for folder in folders if folder != "news" and not folder.isdecimal())


JAPAN_TIMES = Parser(Page, accepts, read)
