"""News articles: a site's own parser where there is one, and otherwise the general parser."""

from dataclasses import replace
from typing import cast

from kpcorpus.archived_pages import is_login_page
from kpcorpus.builders.parsers.html import is_html
from kpcorpus.builders.parsers.news import kptimes_2019
from kpcorpus.builders.parsers.news.body import guess_paragraphs, with_all_blocks
from kpcorpus.builders.parsers.news.keywords import editors_keywords
from kpcorpus.builders.parsers.news.metadata import (
    SiteNames,
    article,
    day_published,
    publisher_of,
    title_of,
)
from kpcorpus.builders.parsers.news.non_articles import why_no_article, why_partial
from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.builders.parsers.news.story import Story
from kpcorpus.builders.parsers.news.tag_links import tag_links
from kpcorpus.builders.parsers.opt_outs import with_opt_outs
from kpcorpus.builders.parsers.registry import Parser, parser_for
from kpcorpus.config.sources import Source
from kpcorpus.records import Capture, Drop, Reason, Record, Subject


def parse_article(
    capture: Capture, source: Source | None = None, *, frozen: bool = False
) -> Record | Drop:
    """Read the article on a page. `partial` marks a preview, or one page of several.

    `frozen` reads it for the recipe `kptimes-2019`.
    """
    if is_login_page(capture.body):
        return Drop(Reason.ERROR_PAGE, "it is a login page")
    page = Page.of(capture)
    if isinstance(page, Drop):
        return page
    site = cast("Parser[Page]", parser_for(page, source, "news"))  # the last accepts any page
    found = _read_frozen(site, page, source) if frozen else _read(site, page, source)
    if isinstance(found, Drop):
        return found
    if page.language and not found.languages:
        found = replace(found, languages=(page.language,))
    found = replace(
        found, type=found.type or "news", publisher=found.publisher or publisher_of(page)
    )
    return with_opt_outs(found, capture, page.metas)


def _read(site: Parser[Page], page: Page, source: Source | None) -> Record | Drop:
    found = cast("Record | Drop", site.parse(page, source))
    # In a site's own layouts, an index page is one without a body.
    is_undated_blank = isinstance(found, Record) and not found.descriptions and not found.date
    if is_undated_blank and (why := why_no_article(Story(page, SiteNames.of(page), "", ()))):
        return Drop(Reason.NOT_AN_ARTICLE, why)
    return found


def _read_frozen(site: Parser[Page], page: Page, source: Source | None) -> Record | Drop:
    page = kptimes_2019.FrozenPage(page.source, page.root, page.fetched_url)
    if site is ANY_SITE:
        return kptimes_2019.read(page)
    return cast("Record | Drop", site.parse(page, source))


NEWS_PAGE = Parser(Capture, is_html, parse_article, genre="news")


def _read_any_site(page: Page, source: Source | None) -> Record | Drop:
    site = SiteNames.of(page)
    story = Story(page, site, title_of(page, site), guess_paragraphs(page))
    if why := why_no_article(story):
        return Drop(Reason.NOT_AN_ARTICLE, why)
    story = with_all_blocks(story)
    shown = tag_links(story)
    story = story.without({story.title, *page.headings[:1], *shown.lines})
    subjects = (Subject(keyword, role="keyword") for keyword in editors_keywords(story, shown.tags))
    record = article(page, story.title, story.paragraphs, subjects)
    return replace(record, date=day_published(page), partial=why_partial(story))


ANY_SITE = Parser(Page, lambda _page, _source: True, _read_any_site)
