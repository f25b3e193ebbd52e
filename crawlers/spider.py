"""What the crawls of all web sources share: a fetcher, regular commits, and how they end."""

import asyncio
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.addresses import AddressGuard
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.tasks import started
from kpcorpus.store.recorder import COMMIT_SECONDS

SourceT = TypeVar("SourceT", bound=WebSource)


class Spider(ABC, Generic[SourceT]):
    """A spider is one coroutine, `run`, which awaits `self.web.fetch` and tells `self.recorder`.

    It has no callbacks, because Scrapy logs their errors and goes on to report success. Here an
    `UnavailableError` ends the crawl as incomplete, and any other error fails it.
    """

    def __init__(self, source: SourceT, context: CrawlContext, web: Fetcher) -> None:
        self.source = source
        self.context = context
        self.recorder = context.recorder
        self.web = web

    @classmethod
    def crawl(cls, source: SourceT, context: CrawlContext) -> None:
        from kpcorpus.crawlers.http.engine import with_fetcher  # Scrapy takes a second to load

        own_settings = cls.has_own_settings(source, context)
        with_fetcher(
            lambda web: cls(source, context, web)._run_and_commit(),
            source,
            contact=context.corpus.settings.contact,
            guard=AddressGuard(own_settings=own_settings, allow_local=context.allow_local),
            note=context.note,
        )

    @staticmethod
    def has_own_settings(_source: SourceT, context: CrawlContext, /) -> bool:
        """Whether the user chose the source's addresses, so that they may be private."""
        return not context.rebuilding

    @abstractmethod
    async def run(self) -> None:
        """Crawl the source."""

    async def _run_and_commit(self) -> None:
        try:
            async with started([self.run(), self._keep_committing()]) as tasks:
                ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                await asyncio.gather(*ended)
            self.context.losses.settle()
        except UnavailableError as error:
            if not self.web.was_answered:
                raise
            self.context.incomplete(f"{str(error).rstrip('.')}.")

    async def _keep_committing(self) -> None:
        """Save what has arrived even while the spider waits, since a kill may come at any time."""
        while True:
            await asyncio.sleep(COMMIT_SECONDS)
            self.recorder.appender.commit_if_due()
