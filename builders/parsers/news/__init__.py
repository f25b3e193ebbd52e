"""News articles: a site's own parser where there is one, and otherwise the general parser."""

from dataclasses import replace

from kpcorpus.archived_pages import is_login_page
from kpcorpus.builders.parsers.news.general import read_any_article
from kpcorpus.builders.parsers.news.japantimes import JAPAN_TIMES
from kpcorpus.builders.parsers.news.nytimes import NEW_YORK_TIMES
from kpcorpus.builders.parsers.news.page import Page
from kpcorpus.records import Capture, Drop, Reason, Record

SITES = (NEW_YORK_TIMES, JAPAN_TIMES)


def parse_article(capture: Capture) -> Record | Drop:
    """The article on a page. Of a preview, or of one page of several, `partial` says so."""
    if is_login_page(capture.body):
        return Drop(Reason.ERROR_PAGE, "it is a login page")
    page = Page.of(capture)
    if isinstance(page, Drop):
        return page
    site = next((site for site in SITES if site.serves(page)), None)
    record = site.read(page) if site else read_any_article(page)
    return replace(record, languages=(page.language,) if page.language else ())
