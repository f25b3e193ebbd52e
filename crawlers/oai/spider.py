"""The source `oai`: a repository's list of records, or only the records that a file names."""

from datetime import UTC, datetime, timedelta

from kpcorpus.crawlers.lists.identifier_lists import read_identifiers
from kpcorpus.crawlers.oai.bookmark import Bookmark, Harvest
from kpcorpus.crawlers.oai.endpoint import Endpoint
from kpcorpus.crawlers.oai.keeper import Keeper, LimitReachedError
from kpcorpus.crawlers.oai.list_harvest import ListHarvest
from kpcorpus.crawlers.web.spider import SourceSpider
from kpcorpus.sources import OaiSource
from kpcorpus.store.ledger import TO_RETRY

_STALE_AFTER = timedelta(hours=1)


class OaiSpider(SourceSpider[OaiSource]):
    async def run(self) -> None:
        self._endpoint = Endpoint(self.source.url, self.web)
        self._keeper = Keeper(self._endpoint, self.source, self.job)
        self._bookmark = Bookmark.load(self.recorder, self.source)
        try:
            if self.source.identifiers:
                path = self.job.corpus.resolve(self.source.identifiers)
                await self._harvest_given(read_identifiers(path))
            else:
                await self._harvest_list()
        except LimitReachedError:
            self.job.stopped_at_limit()
        finally:
            self._bookmark.save(self.recorder)

    async def _harvest_list(self) -> None:
        harvest = self._resume_or_begin()
        is_stale = datetime.now(UTC) - harvest.started_at > _STALE_AFTER
        await self._complete(harvest)
        # What earlier crawls read may have changed since, or the watermark has proved wrong.
        if is_stale or (harvest.since and not self._bookmark.watermark):
            await self._complete(self._resume_or_begin())
        failed = self.recorder.select(f"{TO_RETRY} AND checked_crawl < {self.recorder.crawl}")
        await self._keeper.get_each([entry.locator for entry in failed], listed=False)

    async def _complete(self, harvest: Harvest) -> None:
        await ListHarvest(
            self.source, self.job, self._endpoint, self._keeper, self._bookmark, harvest
        ).complete()

    async def _harvest_given(self, identifiers: list[str]) -> None:
        harvest = self._resume_or_begin()
        for identifier in identifiers:
            self.recorder.still_listed(identifier)
        self.recorder.delete_unlisted(self.recorder.crawl)
        due = [identifier for identifier in identifiers if self._is_due(identifier, harvest)]
        await self._keeper.get_each(due, listed=True)
        self._bookmark.finish(harvest)

    def _is_due(self, identifier: str, harvest: Harvest) -> bool:
        known = self.recorder.entry(identifier)
        if known is None or known.deleted or (known.failures and not known.given_up):
            return True
        if self.job.rebuilding:
            return self.job.full or not known.captured
        return harvest.since is None and known.checked_crawl < harvest.first_crawl

    def _resume_or_begin(self) -> Harvest:
        bookmark = self._bookmark
        if bookmark.unfinished and not self.job.full:
            return bookmark.unfinished
        sweep = self.job.full or bookmark.sweep_is_due(self.source.sweep_days)
        return bookmark.begin(self.recorder.crawl, sweep=sweep)
