"""Pages that describe no work, and are no plain wall either: a collection's page, or a notice.

Only their company tells. If a page that had content has lost it at the same time, the site is
showing one notice in place of everything.
"""

import asyncio
from collections import defaultdict

from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.hosts import GONE
from kpcorpus.crawlers.http.walls import Outline, describes_a_work, is_html, may_be_a_wall
from kpcorpus.crawlers.lists.listings import Page
from kpcorpus.crawlers.outages import Outages
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.store.recorder import Recorder

log = get_logger(__name__)

_MAX_IN_A_ROW = 20
_NOTICE = "the site shows a notice or an error in place of all its pages"
_NOTICE_WORDS = 8  # at the least
_NOTICE_PAGES = 3


def has_content(capture: Capture) -> bool:
    if capture.status in GONE or not capture.body:
        return False
    return describes_a_work(capture) or not is_html(capture)


class Doubts:
    """The pages without content that have been stored since the last one with some."""

    def __init__(self, context: CrawlContext, outages: Outages) -> None:
        self._recorder = context.recorder
        self._losses = context.losses
        self._outages = outages
        self._pages: list[Page] = []
        self._has_seen_content = False
        self._first: Outline | None = None
        self._are_all_alike = True
        self._has_witness = True  # until none is found

    def dispel(self) -> None:
        self._has_seen_content = self._has_witness = True
        self._pages.clear()

    async def add(self, page: Page, capture: Capture) -> None:
        if self._has_seen_content and capture.status in GONE:  # a gap in the numbers
            return
        self._pages.append(page)
        if self._are_all_alike and not self._has_seen_content:
            self._compare(capture)
        if len(self._pages) % _MAX_IN_A_ROW == 0:
            await self._ask_a_witness()

    async def settle(self) -> None:
        """Raise `UnavailableError` if they prove to be an outage's, after making them due again."""
        if self._losses.are_held:  # which is reported, and leaves no witness to trust
            self._postpone()
            return
        await self._ask_a_witness()
        is_one_page = self._are_all_alike and len(self._pages) >= _NOTICE_PAGES
        if is_one_page and not self._has_seen_content:
            self._reject()

    def _compare(self, capture: Capture) -> None:
        page = Outline(capture)
        first = self._first = self._first or page
        self._are_all_alike = (
            capture.status not in GONE
            and len(page.words) >= _NOTICE_WORDS
            and not page.is_labelled
            and min(page.share_of(first), first.share_of(page)) > 0.8
        )

    async def _ask_a_witness(self) -> None:
        if not self._pages:
            return
        works = await self._outages.source_works(by_content=True) if self._has_witness else None
        if works is False:
            self._reject()
        self._has_witness = works is not None
        if works or not self._are_all_alike:
            self._pages.clear()

    def _postpone(self) -> None:
        for page in self._pages:
            self._recorder.postpone(page.url, _NOTICE, page.key)

    def _reject(self) -> None:
        self._postpone()
        raise UnavailableError(f"{_NOTICE.capitalize()}. The next crawl asks again.")


async def doubt_stored_walls(recorder: Recorder) -> None:
    """Make due the walls that 0.1.0 stored as pages. It reads every capture of the source."""
    places: defaultdict[int | None, dict[int | None, str]] = defaultdict(dict)
    for entry in recorder.appender.ledger.entries(recorder.source):
        places[entry.segment][entry.position] = entry.locator
    for segment in recorder.appender.ledger.segments():
        for stored in segment.captures() if segment.id in places else ():
            locator = places[segment.id].get(stored.position)
            is_page = locator and stored.capture.status not in GONE
            if is_page and may_be_a_wall(stored.capture):
                log.info("%s: %s may be a wall, and is due", recorder.source, locator)
                recorder.retry("locator = :locator", locator=locator)
            await asyncio.sleep(0)
