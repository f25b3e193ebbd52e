"""The spider: list the pages, say how long they will take, and fetch a capture of each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial

from kpcorpus.archived_pages import Playback, playback_in, start_of
from kpcorpus.config.sources import WaybackSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.hosts import GONE, host_of
from kpcorpus.crawlers.lists.listings import UNLISTED, KeyedPages, Listing, Page, Pages
from kpcorpus.crawlers.lists.sitemaps import walk_sitemaps
from kpcorpus.crawlers.lists.spider import ListSpider
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.crawlers.wayback.archive import Archive, timestamp
from kpcorpus.crawlers.wayback.articles import Period, captures_under_prefix, read_site_map
from kpcorpus.crawlers.wayback.captures import CaptureSearch, NotArchivedError
from kpcorpus.records import Capture
from kpcorpus.store.ledger import Entry
from kpcorpus.wording import counted, duration

_ASSUMED_REPLY_SECONDS = 1.0


class WaybackSpider(ListSpider[WaybackSource]):
    edits_narrow = True

    @staticmethod
    def has_own_settings(source: WaybackSource, context: CrawlContext, /) -> bool:
        return source.own_archive or not context.rebuilding

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.source.archive, self.web)

    @cached_property
    def search(self) -> CaptureSearch:
        return CaptureSearch(self.archive)

    def hosts(self) -> set[str]:
        return {host_of(self.source.archive)}

    async def list_pages(self) -> Listing:
        self.pages_change = self.context.full
        self._indexed: dict[str, Playback] = {}
        listing = await self._listing()
        return replace(listing, pages=_DatedPages(listing.pages, self.source.at))

    async def fetch_page(self, page: Page, known: Entry | None) -> Webpage | None:
        listed = playback_in(page.url)
        is_released = self.context.rebuilding and listed and listed.time == start_of(listed.time)
        find = self.search.exactly if is_released else self.search.nearest
        is_leaving = page.version == UNLISTED and known and known.captured
        try:
            found = await find(self._wanted(page.url))
        except NotArchivedError:
            if is_leaving:
                return Webpage(Capture(page.url, b"", datetime.now(UTC), status=GONE[0]))
            raise
        found.capture = replace(found.capture, locator=page.url)
        return None if is_leaving else found

    async def _listing(self) -> Listing:
        source = self.source
        if source.urls is not None:
            keys = read_url_list(self.context.corpus.resolve(source.urls))
            return Listing(KeyedPages(keys), is_own=True)
        if source.sitemap is not None:
            read = partial(read_site_map, period=Period(source.from_, source.to))
            return await walk_sitemaps([source.sitemap], self._fetch_site_map, self.context, read)
        self._indexed, complete = await captures_under_prefix(self.archive, source, self.context)
        return Listing(KeyedPages(dict.fromkeys(self._indexed)), is_own=False, complete=complete)

    async def _fetch_site_map(self, url: str, _found_at: str | None) -> Capture:
        return (await self.search.nearest(self._wanted(url))).capture

    def _wanted(self, url: str) -> Playback:
        """Choose a page's time. One from the index or from an archive's address wins over `at`."""
        default = Playback(url, self.source.at or timestamp(datetime.now(UTC)))
        wanted = self._indexed.get(url) or playback_in(url) or default
        return replace(wanted, time=start_of(wanted.time))

    def before_fetching(self) -> None:
        listed = len(self.listing.pages)
        pages = sum(self.is_due(page, self.recorder.entry(page.url)) for page in self.listing.pages)
        pages = min(pages, self.context.limit or pages)
        if pages > 0:
            step = max(self.archive.delay, _ASSUMED_REPLY_SECONDS / self.source.concurrency)
            # A page takes one request, and a second where the archive jumps to the nearest capture.
            self.context.note(
                f"Fetching {pages:,} of {counted(listed, 'page')} will take about "
                f"{duration(pages * step)}, or up to twice that. You can stop, and go on later."
            )


@dataclass(frozen=True)
class _DatedPages:
    """Gives each page the setting `at` as its version, so that another `at` makes it due."""

    pages: Pages
    at: str | None

    def __iter__(self) -> Iterator[Page]:
        return (page._replace(version=self.at) for page in self.pages)

    def __len__(self) -> int:
        return len(self.pages)
