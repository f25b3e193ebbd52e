"""The general parser, for a site that has none of its own."""

from dataclasses import replace

from kpcorpus.builders.parsers.news.blocks import with_all_blocks
from kpcorpus.builders.parsers.news.body import guess_paragraphs
from kpcorpus.builders.parsers.news.index_pages import why_no_article
from kpcorpus.builders.parsers.news.keywords import editors_keywords
from kpcorpus.builders.parsers.news.metadata import SiteNames, article, day_published, title_of
from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.builders.parsers.news.previews import why_partial
from kpcorpus.builders.parsers.news.story import Story
from kpcorpus.builders.parsers.news.tag_links import tag_links
from kpcorpus.builders.parsers.registry import Parser
from kpcorpus.config.sources import Source
from kpcorpus.records import Drop, Reason, Record, Subject


def read(page: Page, source: Source | None) -> Record | Drop:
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


ANY_SITE = Parser(Page, lambda _page, _source: True, read)
