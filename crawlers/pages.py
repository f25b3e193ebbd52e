"""The source `pages`: numbered pages, a URL list or a sitemap, fetched from the live site."""

from collections.abc import Iterator
from dataclasses import dataclass

from kpcorpus.config.sources import PagesSource
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import FOUND, GONE, host_of
from kpcorpus.crawlers.lists.listings import Listing, ListSpider
from kpcorpus.crawlers.lists.sitemaps import walk_sitemaps
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.records import Capture, Reason
from kpcorpus.store.ledger import Entry

_NOT_MODIFIED = 304


class PagesSpider(ListSpider[PagesSource]):
    async def list_pages(self) -> Listing:
        source = self.source
        if source.url and source.ids:
            return Listing(NumberedPages(source.url, range(source.ids[0], source.ids[1] + 1)))
        if source.sitemap:
            return await walk_sitemaps(source.sitemap, self._fetch_sitemap, self.context)
        assert source.urls is not None
        keys = read_url_list(self.context.corpus.resolve(source.urls))
        return Listing(keys.keys(), keys)

    def hosts(self) -> set[str]:
        return {host_of(self.source.url)} if self.source.url else super().hosts()

    async def fetch_page(self, url: str, known: Entry | None) -> Capture | None:
        conditions = _conditions(known)
        reply = await self.web.fetch(
            url, headers=conditions, found_at=self.listing.found_at.get(url)
        )
        if reply.status == _NOT_MODIFIED and conditions:
            return None
        if reply.status in GONE and self.context.rebuilding:  # so that the next call asks again
            raise RefusedError(f"HTTP {reply.status}", Reason.ERROR_PAGE)
        # Any other reply may pass, or be a wall against bots, so it never replaces a capture.
        if reply.status not in FOUND + GONE:
            raise UnavailableError(f"HTTP {reply.status}")
        return reply

    async def _fetch_sitemap(self, url: str, found_at: str | None) -> Capture:
        return await self.web.fetch(url, found_at=found_at)


@dataclass(frozen=True)
class NumberedPages:
    """The URLs of a range of ids, which are never all in memory."""

    template: str
    ids: range

    def __iter__(self) -> Iterator[str]:
        return (self.template.replace("{id}", str(number)) for number in self.ids)

    def __len__(self) -> int:
        return len(self.ids)


def _conditions(known: Entry | None) -> dict[str, str]:
    if known is None:
        return {}
    headers = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
    return {name: value for name, value in headers.items() if value and value.isprintable()}
