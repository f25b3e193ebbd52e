"""Crawling a listing of pages: which of them are due, and what became of each."""

import asyncio
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Protocol, Self

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import (
    HostDownError,
    PrivateAddressError,
    RefusedError,
    RobotsError,
    UnavailableError,
)
from kpcorpus.crawlers.http.hosts import host_of
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.crawlers.spider import SourceT, Spider
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.store.ledger import CAPTURED, Entry

log = get_logger(__name__)

MAX_FAILURES_IN_A_ROW = 50  # then the trouble may be the site's, and not the pages'
_MAX_AT_ONCE = 64
_SKIPS_AT_ONCE = 1_000


class Urls(Protocol):
    def __iter__(self) -> Iterator[str]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Listing:
    """Each mapping is by URL, and may leave any out."""

    urls: Urls  # the locators, each once
    keys: Mapping[str, str | None] = field(default_factory=dict)  # the ids of a URL list
    versions: Mapping[str, str] = field(default_factory=dict)  # a new one means fetch it again
    found_at: Mapping[str, str] = field(default_factory=dict)  # the sitemap that names it
    complete: bool = True  # only then are the pages that it does not name deleted


@dataclass(frozen=True)
class Schedule:
    """Each field is the number of a crawl. Pages not asked for since then are due.

    So a sweep that is killed or limited needs no resuming: the next crawl finds the rest due.
    """

    check_captured: int
    retry_given_up: int

    @classmethod
    def of(cls, source: WebSource, context: CrawlContext, *, pages_change: bool) -> Self:
        sweep = _latest_sweep(source, context)
        retry = max(sweep, _latest_rules(source, context))
        # Giving up spares a schedule. It helps neither a rebuild nor a source with nothing yet.
        if context.rebuilding or not context.recorder.count_captured():
            retry = context.recorder.crawl
        return cls(sweep if pages_change else 0, retry)

    def is_due(self, known: Entry | None, version: str | None) -> bool:
        if known is None or known.deleted:
            return True
        if known.given_up:
            return known.checked_crawl < self.retry_given_up
        if known.failures or not known.captured or known.version != version:
            return True
        return known.checked_crawl < self.check_captured


class ListSpider(Spider[SourceT]):
    """Decides which pages are due, and records what became of each."""

    pages_change = True  # if not, a sweep only asks for those that were given up

    @abstractmethod
    async def list_pages(self) -> Listing:
        """The pages that the source has today."""

    @abstractmethod
    async def fetch_page(self, url: str, known: Entry | None) -> Capture | None:
        """The capture whose locator is `url`, or None if the known one is still current.

        An `UnavailableError` or a `RefusedError` counts against this page alone.
        """

    def hosts(self) -> set[str]:
        """The hosts that the pages are fetched from."""
        sites = {"/".join(url.split("/", 3)[:3]) for url in self.listing.urls}  # quick to find
        return set(map(host_of, sites))

    def before_fetching(self) -> None:
        """Called once the pages are listed."""

    def is_due(self, url: str, known: Entry | None) -> bool:
        return self._schedule.is_due(known, self.listing.versions.get(url))

    async def run(self) -> None:
        self.listing = await self.list_pages()
        self._hosts = self.hosts()
        self._schedule = Schedule.of(self.source, self.context, pages_change=self.pages_change)
        self.before_fetching()
        self._done = self._asked = self._failures_in_a_row = 0
        self._over_limit = False
        self._first_error: KpcorpusError | None = None
        at_once = min(self.source.concurrency * len(self._hosts), _MAX_AT_ONCE)
        urls = takewhile(lambda _: not self._over_limit, self.listing.urls)
        await for_each(urls, self._visit, at_once=max(at_once, 1))
        log.info("%s: %d of %d pages were due", self.source.name, self._asked, self._done)
        if self._over_limit:
            self.context.stopped_at_limit()
        elif self.listing.complete:
            self.recorder.delete_unlisted(self.recorder.crawl)
        else:
            log.info("%s: nothing is deleted, since the list is incomplete", self.source.name)
        if self._first_error and not self.recorder.count_captured():
            self._explain_having_nothing(self._first_error)

    async def _visit(self, url: str) -> None:
        known, key = self.recorder.entry(url), self.listing.keys.get(url)
        if not self.is_due(url, known):
            self.recorder.still_listed(url, key)
        elif self._asked == self.context.limit:
            self._over_limit = True
        else:
            self._asked += 1
            await self._fetch_and_record(url, key, known)
        self._done += 1
        self.context.advance(self._done, len(self.listing.urls))
        if self._done % _SKIPS_AT_ONCE == 0:
            await asyncio.sleep(0)  # a long run of known pages must not starve the downloads

    async def _fetch_and_record(self, url: str, key: str | None, known: Entry | None) -> None:
        try:
            capture = await self.fetch_page(url, known)
        except RefusedError as error:
            self._first_error = self._first_error or error
            self.recorder.refuse(url, error.reason, str(error), key)
        except UnavailableError as error:
            if isinstance(error, HostDownError) and self._hosts == {error.host}:
                raise
            self._first_error = self._first_error or error
            self.recorder.fail(url, str(error), key)
            if len(self._hosts) == 1 and not (known and known.failures):
                await self._count_failure(error)
        else:
            self._failures_in_a_row = 0
            if capture:
                self.recorder.keep(capture, key, self.listing.versions.get(url))
            else:
                self.recorder.confirm(url, key, self.listing.versions.get(url))

    async def _count_failure(self, error: UnavailableError) -> None:
        self._failures_in_a_row += 1
        if self._failures_in_a_row < MAX_FAILURES_IN_A_ROW:
            return
        self._failures_in_a_row = 0
        if not await self._a_good_page_still_answers():
            raise UnavailableError(
                f"Stopped after {MAX_FAILURES_IN_A_ROW} pages in a row had failed ({error}). "
                "The next crawl goes on from there."
            )

    async def _a_good_page_still_answers(self) -> bool:
        """If so, the failures are a run of bad pages, such as a restricted collection."""
        good = f"{CAPTURED} AND failures = 0 AND last_crawl = {self.recorder.crawl}"
        for known in self.recorder.select(good, limit=1):
            with suppress(RefusedError, UnavailableError):
                await self.fetch_page(known.locator, known)
                return True
        return False

    def _explain_having_nothing(self, first_error: KpcorpusError) -> None:
        """A source that has never given a page is not complete, whatever it has given up."""
        if isinstance(first_error, HostDownError | PrivateAddressError | RobotsError):
            raise KpcorpusError(str(first_error))
        if not isinstance(first_error, RefusedError):
            self.context.incomplete("No page has been fetched yet.")


def _latest_sweep(source: WebSource, context: CrawlContext) -> int:
    now = datetime.now(UTC)
    sweep = context.recorder.bookmark("sweep") or {"crawl": 0, "started_at": now.isoformat()}
    age = (now - datetime.fromisoformat(sweep["started_at"])) / timedelta(days=1)
    if context.full or (age >= source.sweep_days and not context.rebuilding):
        why = "asked for" if context.full else f"the last: {sweep['started_at']}"
        log.info("%s: a sweep begins (%s)", source.name, why)
        sweep = {"crawl": context.recorder.crawl, "started_at": now.isoformat()}
    context.recorder.set_bookmark("sweep", sweep)
    return int(sweep["crawl"])


def _latest_rules(source: WebSource, context: CrawlContext) -> int:
    """The crawl since which the settings that can cost a page have been as they are now."""
    rules = source.model_dump(include={"obey_robots", "archive", "at"})
    rules["allow_local"] = context.allow_local
    latest = context.recorder.bookmark("permissions") or {"crawl": 0, "rules": {}}
    # A rule that an older kpcorpus did not write down has not changed.
    crawl = int(latest["crawl"]) if rules | latest["rules"] == rules else context.recorder.crawl
    if crawl == context.recorder.crawl:
        log.info("%s: the settings have changed, so pages given up are due", source.name)
    context.recorder.set_bookmark("permissions", {"crawl": crawl, "rules": rules})
    return crawl
