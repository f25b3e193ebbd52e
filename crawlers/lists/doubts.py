"""Pages that describe no work, and are no plain wall either: a collection's page, or a notice.

Only their company tells. If a page that had content has lost it at the same time, the site is
showing one notice in place of everything.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.hosts import GONE
from kpcorpus.crawlers.http.walls import Outline, describes_a_work, is_html, may_be_a_wall
from kpcorpus.crawlers.lists.listings import Page
from kpcorpus.crawlers.outages import Outages
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.store.ledger import CAPTURED
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)

_MAX_IN_A_ROW = 20
_NOTICE = "the site shows a notice or an error in place of all its pages"
_NOTICE_PAGES = 3
# A notice has at least so many words, if they are the same in each page, and if they vary a little.
_SAME_WORDS, _LIKE_WORDS = 3, 8
_NOTICE_BYTES = 100  # at the most, in plain text or JSON
_SAMPLE = 30


def content_test(recorder: Recorder) -> Callable[[Capture], bool]:
    """The strictest that the source's pages pass: a notice can have keywords, or be plain text."""
    for test in (_is_a_work, _is_labelled):
        if any(map(test, filter(None, map(recorder.capture_of, recorder.draw(CAPTURED, _SAMPLE))))):
            return test
    return lambda capture: _is_labelled(capture) or _is_plain_data(capture)


def _is_a_work(capture: Capture) -> bool:
    is_a_file = len(capture.body) > _NOTICE_BYTES and _is_plain_data(capture)
    return is_a_file or (capture.status not in GONE and describes_a_work(capture))


def _is_labelled(capture: Capture) -> bool:
    return _is_a_work(capture) or (capture.status not in GONE and Outline(capture).is_labelled)


def _is_plain_data(capture: Capture) -> bool:
    return capture.status not in GONE and bool(capture.body) and not is_html(capture)


class Doubts:
    """The pages without content that have been stored since the last one with some."""

    def __init__(self, context: CrawlContext, outages: Outages) -> None:
        self._recorder = context.recorder
        self._losses = context.losses
        self._outages = outages
        self._pages: list[Page] = []
        self._has_seen_content = False
        self._first: frozenset[str] | None = None  # the words of the first page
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
        if is_one_page and not self._has_seen_content and not await self._another_page_works():
            self._reject()

    def _compare(self, capture: Capture) -> None:
        is_blank = capture.status in GONE or not capture.body
        words = frozenset() if is_blank else Outline(capture).words
        first = self._first = words if self._first is None else self._first
        if words == first:
            self._are_all_alike = is_blank or len(words) >= _SAME_WORDS
        else:
            most = max(len(words), len(first))
            self._are_all_alike = most >= _LIKE_WORDS and len(words & first) > 0.8 * most

    async def _another_page_works(self) -> bool | None:
        doubted = {page.url for page in self._pages}
        return await self._outages.one_works(lambda known: known.locator not in doubted)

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
                _log.info("%s: %s may be a wall, and is due", recorder.source, locator)
                recorder.retry("locator = :locator", locator=locator)
            await asyncio.sleep(0)
