"""Crawling a listing: fetch the pages that are due, and judge what became of each."""

import asyncio
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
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
from kpcorpus.crawlers.http.hosts import GONE, host_of
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.crawlers.http.walls import is_poorer, is_sites_notice, says_it_is_gone
from kpcorpus.crawlers.lists.doubts import Doubts, content_test, doubt_stored_walls
from kpcorpus.crawlers.lists.listings import Listing, Page
from kpcorpus.crawlers.lists.schedule import Schedule, is_from_first_release
from kpcorpus.crawlers.lists.sitemaps import RECENT, TOO_EARLY, is_unread_sitemap
from kpcorpus.crawlers.outages import Outages, scheme_and_host
from kpcorpus.crawlers.spider import Spider
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.store.ledger import MAX_FAILURES, Entry

_log = get_logger(__name__)

SourceT = TypeVar("SourceT", bound=PageSource)

UNLISTED = "(unlisted)"  # the version of a page that has left the list, so it is due once
_MAX_AT_ONCE = 64
_MAX_RECENT_PAGES = 2_000  # a news sitemap may hold 1,000
_SKIPS_AT_ONCE = 1_000


class ListSpider(Spider[SourceT]):
    pages_change = True  # if not, a sweep only asks for those that were given up

    @abstractmethod
    async def list_pages(self) -> Listing:
        """The pages that the source has today."""

    @abstractmethod
    async def fetch_page(self, page: Page, known: Entry | None) -> Capture | None:
        """The page or its 404, with its URL as locator; or None if the known one is still current.

        An `UnavailableError`, as for a wall, or a `RefusedError` counts against this page alone.
        """

    def hosts(self) -> set[str]:
        """The hosts that the pages are fetched from."""
        return set(map(host_of, {scheme_and_host(page.url) for page in self.listing.pages}))

    def before_fetching(self) -> None:
        """Called once the pages are listed."""

    def has_moved(self, _known: Entry, /) -> bool:
        """Whether a page that has left the list is now stored under another address."""
        return False

    def is_due(self, page: Page, known: Entry | None) -> bool:
        if self.recorder.is_withdrawn(page.url) or not self.source.wants(page.url):
            return False
        is_unchanged = known and known.captured and known.version == page.version
        if known and is_unchanged and not known.failures and self.context.losses.are_held:
            return False  # a sweep would only find more of the same
        return self._schedule.is_due(known, page.version)

    async def run(self) -> None:
        self.listing = await self.list_pages()
        self._require_a_wanted_page()
        await self._prepare()
        try:
            await self._visit_all(self.listing.pages)
            await self._deal_with_the_unlisted()
            await self._doubts.settle()
            await self._outages.settle()
        except UnavailableError:
            self._remember_the_unvisited()
            raise
        _log.info("%s: %d of %d pages were due", self.source.name, self._asked, self._done)
        if self._over_limit:
            self.context.stopped_at_limit()
        if self._first_error and not self.recorder.count_captured():
            self._explain_having_nothing(self._first_error)

    def _require_a_wanted_page(self) -> None:
        """A pattern that matches nothing would otherwise look like a complete crawl."""
        first = next(iter(self.listing.pages), None)
        is_hopeless = first and not any(self.source.wants(page.url) for page in self.listing.pages)
        if first and is_hopeless and not self.recorder.count_captured():
            raise KpcorpusError(
                f"`{self.source.setting_against(first.url)}` leaves out every page, such as "
                f'{first.url}. A pattern must match the whole address, as "*/news/*" does.'
            )

    async def _prepare(self) -> None:
        self._done = self._asked = 0
        self._over_limit = False
        self._first_error: KpcorpusError | None = None
        self._hosts = self.hosts()
        if is_from_first_release(self.recorder):
            await doubt_stored_walls(self.recorder)
        self._schedule = Schedule.of(self.source, self.context, pages_change=self.pages_change)
        self._outages = Outages(
            self.context,
            self._ask_again,
            has_content=self._had_content,
            may_stop=len(self._hosts) == 1,
        )
        self._doubts = Doubts(self.context, self._outages)
        await self._outages.look_for_recovery()
        self.before_fetching()

    async def _visit_all(self, pages: Iterable[Page]) -> None:
        at_once = min(self.source.concurrency * len(self._hosts), _MAX_AT_ONCE)
        within_limit = takewhile(lambda _: not self._over_limit, pages)
        await for_each(within_limit, self._visit, at_once=max(at_once, 1))

    async def _deal_with_the_unlisted(self) -> None:
        if self._over_limit:
            return
        if not self.listing.is_own:
            await self._visit_all(self._unlisted_pages())
        elif self.listing.complete:
            self.context.losses.drop_unlisted(self.recorder.crawl)

    def _unlisted_pages(self) -> Iterator[Page]:
        """They are asked for as they leave the list, and from then on at every sweep."""
        for known in self.context.losses.unlisted(self.recorder.crawl):
            if is_unread_sitemap(known) or self.has_moved(known):
                self.recorder.delete(known.locator)
            else:
                version = UNLISTED if self.listing.complete else known.version
                yield Page(known.locator, known.key, version, self.listing.found_at)

    def _remember_the_unvisited(self) -> None:
        """By the time an outage ends, a sitemap of recent articles may no longer name them."""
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
            reply = await self.fetch_page(page, known)
            is_lost = reply is not None and await self._tells_of_loss(page, reply, known)
        except RefusedError as error:
            if isinstance(error, RobotsError) and await self._outages.is_shut_out():
                raise
            self._refuse(page, known, error)
        except UnavailableError as error:
            await self._fail(page, known, error)
        else:
            if reply and is_lost:
                self._claim(page, reply)
            else:
                await self._keep(page, reply, known)

    async def _tells_of_loss(self, page: Page, reply: Capture, known: Entry | None) -> bool:
        """Whether the site says that a good page is gone. Short of that, it must be as good."""
        stored = self.recorder.capture_of(known)
        if not known or not stored or stored.status in GONE:
            return False
        if reply.status in GONE or reply.body == stored.body:
            return reply.status in GONE
        if not await asyncio.to_thread(is_poorer, reply, stored):
            return False
        if page.version != UNLISTED and says_it_is_gone(reply, stored):
            return True
        if known.failures >= MAX_FAILURES - 1 and is_sites_notice(reply, stored):
            return True
        raise WallError("the reply lacks the page's content, as a wall or a notice does")

    async def _keep(self, page: Page, reply: Capture | None, known: Entry | None) -> None:
        if reply is None:
            self.recorder.confirm(page.url, page.key, page.version)
        elif reply.status in GONE and page.version == UNLISTED:
            self.recorder.delete(page.url)
            return
        elif reply.status in GONE and page.version == RECENT:
            self.recorder.keep(reply, page.key, TOO_EARLY)
        else:
            self.recorder.keep(reply, page.key, page.version)
        if reply is None or self._has_content(reply):
            self._outages.answered(page.url)
            self._doubts.dispel()
        elif not known or not known.captured or known.failures:
            if known and known.captured:  # doubted before: it must not use up every crawl's limit
                self._asked -= 1
            await self._doubts.add(page, reply)

    def _claim(self, page: Page, reply: Capture) -> None:
        """A page that is still listed stays a record, which the build counts as an error page."""
        self._asked -= 1  # or a limit would let a mass through in slices
        self.recorder.still_listed(page.url, page.key)
        if reply.status in GONE:  # thousands may have to wait in memory
            reply = replace(reply, body=b"", headers=())
        keep = partial(self.recorder.keep, reply, page.key, page.version)
        self.context.losses.claim(page.url, None if page.version == UNLISTED else keep)

    async def _fail(self, page: Page, known: Entry | None, error: UnavailableError) -> None:
        if isinstance(error, HostDownError) and self._hosts == {error.host}:
            raise error
        if isinstance(error, WallError) and page.version == UNLISTED and known and known.captured:
            # Many a paper walls in its older articles, and nothing of them is missing.
            self.recorder.confirm(page.url, page.key, page.version)
            return
        self._first_error = self._first_error or error
        await self._outages.fail(page.url, error, page.key)

    def _refuse(self, page: Page, known: Entry | None, error: RefusedError) -> None:
        self._first_error = self._first_error or error
        if page.version == UNLISTED and not (known and known.captured):
            self.recorder.delete(page.url)
        else:
            self.recorder.refuse(page.url, error.reason, str(error), page.key)

    async def _ask_again(self, known: Entry) -> None:
        page = Page(known.locator, known.key, found_at=self.listing.found_at)
        reply = await self.fetch_page(page, known)
        if reply and await self._tells_of_loss(page, reply, known):
            raise UnavailableError("it is not found")

    @cached_property
    def _has_content(self) -> Callable[[Capture], bool]:
        return content_test(self.recorder)

    def _had_content(self, known: Entry) -> bool:
        stored = self.recorder.capture_of(known)
        return stored is not None and self._has_content(stored)

    def _explain_having_nothing(self, first_error: KpcorpusError) -> None:
        """A source that has never given a page is not complete, whatever it has given up."""
        if isinstance(first_error, HostDownError | PrivateAddressError | RobotsError):
            raise KpcorpusError(str(first_error))
        if not isinstance(first_error, RefusedError):
            self.context.incomplete("No page has been fetched yet.")
