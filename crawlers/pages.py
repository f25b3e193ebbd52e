"""The source `pages`: numbered pages, a URL list, sitemaps or feeds, fetched from the live site."""

from dataclasses import replace

from kpcorpus.config.sources import PagesSource
from kpcorpus.crawlers.http.failures import RefusedError
from kpcorpus.crawlers.http.hosts import FOUND, GONE, host_of
from kpcorpus.crawlers.lists.listings import KeyedPages, Listing, NumberedPages, Page
from kpcorpus.crawlers.lists.recent import RecentArticles
from kpcorpus.crawlers.lists.sessions import Sessions, renamed
from kpcorpus.crawlers.lists.sitemaps import Sitemap, walk_sitemaps
from kpcorpus.crawlers.lists.spider import ListSpider
from kpcorpus.crawlers.lists.url_lists import read_url_list
from kpcorpus.crawlers.site_files import SiteFilesReader
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.records import Capture, Reason
from kpcorpus.sessions import without_added_session
from kpcorpus.store.ledger import Entry

_NOT_MODIFIED = 304


class PagesSpider(ListSpider[PagesSource]):
    async def run(self) -> None:
        self._recent = RecentArticles(self.context)
        self._sessions = Sessions(self.source, self.context, self.web)
        first_list = next(iter(self.source.lists), None)
        # Ignoring robots.txt in a crawl is no reason to publish that a newspaper refuses nothing.
        is_wanted = self.source.obey_robots or self.context.corpus.settings.steps.genre == "news"
        self._site_files = SiteFilesReader(self.context, self.web, first_list, is_wanted)
        await super().run()
        await self._site_files.read_the_rest()

    async def list_pages(self) -> Listing:
        source = self.source
        if source.url and source.ids:
            ids = range(source.ids[0], source.ids[1] + 1)
            return Listing(NumberedPages(source.url, ids), is_own=True)
        if source.lists:
            listing = await walk_sitemaps(
                source.lists, self._fetch_sitemap, self.context, prepare=self._prepare_sitemap
            )
            self._recent.remember_keywords()
            return listing
        assert source.urls is not None
        keys = read_url_list(self.context.corpus.resolve(source.urls))
        plain = await self._sessions.plain_addresses(keys, found_at=None)
        return Listing(KeyedPages(renamed(keys, plain)), is_own=True)

    async def _prepare_sitemap(self, sitemap: Sitemap, found_at: str) -> Sitemap:
        plain = await self._sessions.plain_addresses(sitemap.pages, found_at)
        recent = sitemap.recent and renamed(sitemap.recent, plain)
        sitemap = replace(sitemap, pages=renamed(sitemap.pages, plain), recent=recent)
        self._recent.note(sitemap)
        return sitemap

    def has_moved(self, known: Entry) -> bool:
        return self._sessions.is_stored_without_session(known)

    def hosts(self) -> set[str]:
        return {host_of(self.source.url)} if self.source.url else super().hosts()

    def is_due(self, page: Page, known: Entry | None) -> bool:
        return not self._recent.is_settled(page, known) and super().is_due(page, known)

    async def fetch_page(self, page: Page, known: Entry | None) -> Webpage | None:
        conditions = _conditions(known)
        reply = await self.web.fetch(page.url, headers=conditions, found_at=page.found_at)
        if reply.status == _NOT_MODIFIED and conditions:
            return None
        if reply.status in GONE and self.context.rebuilding:  # so that the next call asks again
            raise RefusedError(f"HTTP {reply.status}", Reason.ERROR_PAGE)
        reply = replace(reply, url=reply.url and without_added_session(reply.url, page.url))
        webpage = Webpage(self._recent.with_keywords(reply, known))
        if reply.status in FOUND and not webpage.wall:
            await self._site_files.read_for(reply.url or page.url)
        return webpage

    async def _fetch_sitemap(self, url: str, found_at: str | None) -> Capture:
        return await self.web.fetch(url, found_at=found_at)


def _conditions(known: Entry | None) -> dict[str, str]:
    if known is None or known.failures:  # what is stored may be a wall
        return {}
    headers = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
    return {name: value for name, value in headers.items() if value and value.isprintable()}
