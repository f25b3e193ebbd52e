"""News articles: a site's own parser where there is one, and otherwise the general parser."""

from dataclasses import replace
from typing import cast

from kpcorpus.archived_pages import is_login_page
from kpcorpus.builders.parsers.html import is_html
from kpcorpus.builders.parsers.news.index_pages import why_no_article
from kpcorpus.builders.parsers.news.metadata import SiteNames, publisher_of
from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.builders.parsers.news.story import Story
from kpcorpus.builders.parsers.opt_outs import with_opt_outs
from kpcorpus.builders.parsers.registry import Parser, parser_for
from kpcorpus.config.sources import Source
from kpcorpus.records import Capture, Drop, Reason, Record


def parse_article(capture: Capture, source: Source | None = None) -> Record | Drop:
    """The article on a page. Of a preview, or of one page of several, `partial` says so."""
    if is_login_page(capture.body):
        return Drop(Reason.ERROR_PAGE, "it is a login page")
    page = Page.of(capture)
    if isinstance(page, Drop):
        return page
    site = cast("Parser[Page]", parser_for(page, source, "news"))  # the last accepts any page
    found = site.parse(page, source)
    if not isinstance(found, Record):
        return cast("Drop", found)
    # In a site's own layouts, an index page is one without a body.
    is_undated_blank = not found.descriptions and not found.date
    if is_undated_blank and (why := why_no_article(Story(page, SiteNames.of(page), "", ()))):
        return Drop(Reason.NOT_AN_ARTICLE, why)
    if page.language and not found.languages:
        found = replace(found, languages=(page.language,))
    found = replace(
        found, type=found.type or "news", publisher=found.publisher or publisher_of(page)
    )
    return with_opt_outs(found, capture, page.metas)


NEWS_PAGE = Parser(Capture, is_html, parse_article, genre="news")
