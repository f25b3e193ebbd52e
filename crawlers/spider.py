"""What the crawls of all web sources share: a fetcher, and how they end."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.addresses import AddressGuard
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher, Web

SourceT = TypeVar("SourceT", bound=WebSource)


class Spider(ABC, Generic[SourceT]):
    """A spider is one coroutine, `run`, which awaits `self.web.fetch` and tells `self.recorder`.

    It has no callbacks, because Scrapy logs their errors and goes on to report success. Here an
    `UnavailableError` ends the crawl as incomplete, and any other error fails it. All of a
    crawl's spiders share one thread, so slow blocking work belongs in `asyncio.to_thread`.
    """

    def __init__(self, source: SourceT, context: CrawlContext, web: Fetcher) -> None:
        self.source = source
        self.context = context
        self.recorder = context.recorder
        self.judge = context.judge
        self.web = web

    @classmethod
    async def crawl(cls, source: SourceT, context: CrawlContext, web: Web) -> None:
        own_settings = cls.has_own_settings(source, context)
        guard = AddressGuard(own_settings=own_settings, allow_local=context.allow_local)
        fetcher = await web.fetcher(source, guard, context.note)
        try:
            await cls(source, context, fetcher).run()
        except UnavailableError as error:
            if not fetcher.was_answered:
                raise
            context.incomplete(f"{str(error).rstrip('.')}.")
        else:
            await context.judge.decide()

    @staticmethod
    def has_own_settings(_source: SourceT, context: CrawlContext, /) -> bool:
        """Whether the user chose the source's addresses, so that they may be private."""
        return not context.rebuilding

    @abstractmethod
    async def run(self) -> None:
        """Crawl the source."""
