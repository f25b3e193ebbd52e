"""Crawling a listing: fetch the pages that are due, and tell the judge what became of each."""

import asyncio
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import takewhile
from typing import TypeVar

from kpcorpus.config.sources import PageSource
from kpcorpus.crawlers.http.failures import (
    HostDownError,
    PrivateAddressError,
    RefusedError,
    RobotsError,
    UnavailableError,
    WallError,
)
from kpcorpus.crawlers.http.hosts import host_of, scheme_and_host
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.crawlers.lists.listings import RECENT, TOO_EARLY, UNLISTED, Listing, Page
from kpcorpus.crawlers.lists.sitemaps import is_unread_sitemap
from kpcorpus.crawlers.probes import Probes
from kpcorpus.crawlers.spider import Spider
from kpcorpus.crawlers.verdicts import Content, Failed, Gone, Good, Verdict, Webpage, verdict_on
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import CAPTURED, MAX_FAILURES, Entry
from kpcorpus.store.migrate import MAY_HOLD_WALLS

_log = get_logger(__name__)

SourceT = TypeVar("SourceT", bound=PageSource)

_MAX_AT_ONCE = 64
_MAX_RECENT_PAGES = 2_000  # a news sitemap may hold 1,000
_SKIPS_AT_ONCE = 1_000
_CONTENT_SAMPLE = 30
_SETTINGS_THAT_REFUSE = ("obey_robots", "archive", "at")


class ListSpider(Spider[SourceT]):
    pages_change = True  # if not, a sweep only asks for the pages that were given up
    edits_narrow = False  # whether the pages that an edit of the settings unlists are deleted

    @abstractmethod
    async def list_pages(self) -> Listing:
        """List the pages that the source has today."""

    @abstractmethod
    async def fetch_page(self, page: Page, known: Entry | None) -> Webpage | None:
        """Fetch a page, with its URL as locator. Give None if the stored one is still current.

        An `UnavailableError` or a `RefusedError` counts against this page alone.
        """

    def hosts(self) -> set[str]:
        """List the hosts that the pages are fetched from."""
        return set(map(host_of, {scheme_and_host(page.url) for page in self.listing.pages}))

    def before_fetching(self) -> None:
        """Prepare to fetch, once the pages are listed."""

    def has_moved(self, _known: Entry, /) -> bool:
        """Whether a page that has left the list is now stored under another address."""
        return False

    def is_due(self, page: Page, known: Entry | None) -> bool:
        """True if a page is due. That goes by crawls' numbers, so a cut-off sweep is resumed."""
        if self.recorder.is_withdrawn(page.url) or not self.source.wants(page.url):
            return False
        if known is None or known.deleted:
            return True
        if known.given_up:
            return known.checked_crawl < self._retry_before
        if known.failures or not known.captured or known.version != page.version:
            return True
        # While a mass is held, a sweep would only find more of the same.
        return self.pages_change and known.checked_crawl < self._sweep and not self.judge.is_holding

    async def run(self) -> None:
        self.listing = await self.list_pages()
        self._require_a_wanted_page()
        await self._prepare()
        try:
            await self._visit_all(self.listing.pages)
            await self._deal_with_the_unlisted()
        except UnavailableError:
            self._remember_the_unvisited()
            raise
        _log.info("%s: %d of %d pages were due", self.source.name, self._asked, self._done)
        if self._over_limit:
            self.context.stopped_at_limit()
        if self._first_error and not self.recorder.count_captured():
            self._explain_having_nothing(self._first_error)

    def _require_a_wanted_page(self) -> None:
        """Refuse patterns that match no page, which would otherwise look like a complete crawl."""
        first = next(iter(self.listing.pages), None)
        is_hopeless = first and not any(self.source.wants(page.url) for page in self.listing.pages)
        if first and is_hopeless and not self.recorder.count_captured():
            raise KpcorpusError(
                f"`{self.source.setting_against(first.url)}` leaves out every page, such as "
                f'{first.url}. A pattern must match the whole address, as "*/news/*" does.'
            )

    async def _prepare(self) -> None:
        context = self.context
        self._done = self._asked = 0
        self._over_limit = False
        self._first_error: KpcorpusError | None = None
        self._hosts = self.hosts()
        self._sweep = self._latest_sweep()
        self._retry_before = max(self._sweep, context.edits.latest(_SETTINGS_THAT_REFUSE))
        # Giving up spares a schedule. It helps no rebuild, no source that has nothing yet, and no
        # user who has just allowed the private addresses that were refused.
        if context.rebuilding or context.allow_local or not self.recorder.count_captured():
            self._retry_before = self.recorder.crawl
        if self.recorder.bookmark(MAY_HOLD_WALLS):
            await self._retry_stored_walls()
        self.judge.may_stop = len(self._hosts) == 1
        self.judge.probes = Probes(self.recorder, self._probe, self._had_content)
        await self.judge.probes.retry_recovered()
        self.before_fetching()

    def _latest_sweep(self) -> int:
        """Find the crawl in which the latest sweep began, which is this one if a sweep is due."""
        context, now = self.context, datetime.now(UTC).isoformat()
        sweep = self.recorder.bookmark("sweep") or {"crawl": 0, "started_at": now}
        began = datetime.fromisoformat(sweep["started_at"])
        is_overdue = context.is_overdue(began, self.source.sweep_days) and not context.rebuilding
        if context.full or is_overdue:
            why = "asked for" if context.full else f"the last: {began}"
            _log.info("%s: a sweep begins (%s)", self.source.name, why)
            sweep = {"crawl": self.recorder.crawl, "started_at": now}
        self.recorder.set_bookmark("sweep", sweep)
        return int(sweep["crawl"])

    async def _retry_stored_walls(self) -> None:
        """Read every capture of the source once, and make due those that may be walls."""
        ledger = self.recorder.appender.ledger
        locators: defaultdict[int | None, dict[int | None, str]] = defaultdict(dict)
        for entry in ledger.entries(self.source.name):
            locators[entry.segment][entry.position] = entry.locator
        for segment in ledger.segments():
            for stored in segment.captures() if segment.id in locators else ():
                locator, page = locators[segment.id].get(stored.position), Webpage(stored.capture)
                if locator and not page.is_not_found and page.is_suspect:
                    self.recorder.retry("locator = :locator", locator=locator)
                await asyncio.sleep(0)
        self.recorder.set_bookmark(MAY_HOLD_WALLS, None)

    async def _visit_all(self, pages: Iterable[Page]) -> None:
        at_once = min(self.source.concurrency * len(self._hosts), _MAX_AT_ONCE)
        within_limit = takewhile(lambda _: not self._over_limit, pages)
        await for_each(within_limit, self._visit, at_once=max(at_once, 1))

    async def _deal_with_the_unlisted(self) -> None:
        listing = self.listing
        edit = self.context.edits.unconfirmed() if self.edits_narrow else 0
        last_word = self.recorder.crawl if listing.is_own else edit
        if self._over_limit:
            return
        if last_word and not (listing.complete and self.judge.drop_unlisted(last_word)):
            return
        await self._visit_all(self._unlisted_pages())

    def _unlisted_pages(self) -> Iterator[Page]:
        """List the pages to ask for that have left the list: at once, and then at every sweep."""
        for known in self.judge.unlisted(self.recorder.crawl):
            if is_unread_sitemap(known) or self.has_moved(known):
                self.recorder.delete(known.locator)
            else:
                version = UNLISTED if self.listing.complete else known.version
                yield Page(known.locator, known.key, version, self.listing.found_at)

    def _remember_the_unvisited(self) -> None:
        """Note the pages not yet fetched, which a sitemap may no longer name after an outage."""
        if self.listing.is_own or len(self.listing.pages) > _MAX_RECENT_PAGES:
            return
        for page in self.listing.pages:
            if not self.recorder.entry(page.url) and self.is_due(page, None):
                self.recorder.postpone(page.url, "the crawl stopped before it")

    async def _visit(self, page: Page) -> None:
        known = self.recorder.entry(page.url)
        if known and not known.captured and not self.source.wants(page.url):
            self.recorder.delete(page.url)
        elif known and known.failures and not self.source.wants(page.url):
            self.recorder.confirm(page.url, page.key, known.version)  # it is no longer missed
        elif not self.is_due(page, known):
            self.recorder.still_listed(page.url, page.key)
        elif self._asked == self.context.limit:
            self._over_limit = True
        else:
            self._asked += 1
            await self._fetch_and_record(page, known)
        self._done += 1
        self.context.advance(self._done, max(len(self.listing.pages), self._done))
        if self._done % _SKIPS_AT_ONCE == 0:
            await asyncio.sleep(0)  # a long run of known pages must not starve the downloads

    async def _fetch_and_record(self, page: Page, known: Entry | None) -> None:
        try:
            verdict = await self._ask(page, known)
        except RefusedError as error:
            if isinstance(error, RobotsError) and await self.judge.refuses_everything():
                raise
            self._refuse(page, known, error)
            return
        match verdict:
            case Good(None):
                self.recorder.confirm(page.url, page.key, page.version)
                self.judge.good(page.url)
            case Good(Webpage() as reply):
                await self._keep(page, reply, known)
            case Gone(reply, is_loss=True):
                self._report_loss(page, reply)
            case Gone() if page.version == UNLISTED:
                self.recorder.delete(page.url)
            case Gone(reply):  # the build counts it as an error page
                version = TOO_EARLY if page.version == RECENT else page.version
                await self._keep(page._replace(version=version), reply, known)
            case Failed(cause):
                await self._fail(page, known, cause)

    async def _ask(self, page: Page, known: Entry | None) -> Verdict:
        try:
            reply = await self.fetch_page(page, known)
        except UnavailableError as error:
            return Failed(error)
        if reply is None:
            return Good(None)
        return verdict_on(
            reply,
            self.recorder.capture_of(known),
            is_listed=page.version != UNLISTED,
            keeps_failing=known is not None and known.failures >= MAX_FAILURES - 1,
        )

    async def _keep(self, page: Page, reply: Webpage, known: Entry | None) -> None:
        self.recorder.keep(reply.capture, page.key, page.version)
        if reply.content >= self._usual_content:
            self.judge.good(page.url)
        elif not known or not known.captured or known.failures:
            if known and known.captured:  # suspect before: it must not use up every crawl's limit
                self._asked -= 1
            await self.judge.empty(reply, page.key)

    def _report_loss(self, page: Page, reply: Webpage) -> None:
        """Report a lost page. If still listed, it stays a record, and counts as an error page."""
        self._asked -= 1  # or a limit would let a mass through in slices
        self.recorder.still_listed(page.url, page.key)
        capture = reply.capture
        if reply.is_not_found:  # thousands may have to wait in memory
            capture = replace(capture, body=b"", headers=())
        keep = partial(self.recorder.keep, capture, page.key, page.version)
        self.judge.gone(page.url, None if page.version == UNLISTED else keep)

    async def _fail(self, page: Page, known: Entry | None, error: UnavailableError) -> None:
        if isinstance(error, HostDownError) and self._hosts == {error.host}:
            raise error
        if isinstance(error, WallError) and page.version == UNLISTED and known and known.captured:
            # Many a paper walls in its older articles, and nothing of them is missing.
            self.recorder.confirm(page.url, page.key, page.version)
            return
        self._first_error = self._first_error or error
        await self.judge.failed(page.url, error, page.key)

    def _refuse(self, page: Page, known: Entry | None, error: RefusedError) -> None:
        self._first_error = self._first_error or error
        if page.version == UNLISTED and not (known and known.captured):
            self.recorder.delete(page.url)
        else:
            self.recorder.refuse(page.url, error.reason, str(error), page.key)

    async def _probe(self, known: Entry) -> None:
        page = Page(known.locator, known.key, found_at=self.listing.found_at)
        match await self._ask(page, known):
            case Failed(error):
                raise error
            case Gone(is_loss=True):
                raise UnavailableError("it is not found")

    @cached_property
    def _usual_content(self) -> Content:
        """The most that a sample of the source's pages has. A page with less may be a notice."""
        most = Content.SHORT_DATA
        for entry in self.recorder.draw(CAPTURED, _CONTENT_SAMPLE):
            if (most := max(most, self._content_of(entry))) is Content.WORK:
                break
        return most

    def _had_content(self, known: Entry) -> bool:
        return self._content_of(known) >= self._usual_content

    def _content_of(self, known: Entry) -> Content:
        stored = self.recorder.capture_of(known)
        return Webpage(stored).content if stored else Content.NONE

    def _explain_having_nothing(self, first_error: KpcorpusError) -> None:
        """Report a source that has never given a page as incomplete, unless it has refused us."""
        if isinstance(first_error, HostDownError | PrivateAddressError | RobotsError):
            raise KpcorpusError(str(first_error))
        if not isinstance(first_error, RefusedError):
            self.context.incomplete("No page has been fetched yet.")
