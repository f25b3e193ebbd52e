"""The base of every spider."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any, Generic, TypeVar

import scrapy

from kpcorpus.crawlers.job import Job
from kpcorpus.crawlers.web.addresses import AddressGuard
from kpcorpus.crawlers.web.fetcher import Fetcher
from kpcorpus.sources import WebSource

SourceT = TypeVar("SourceT", bound=WebSource)


class SourceSpider(scrapy.Spider, ABC, Generic[SourceT]):
    """A spider is one coroutine, `run`, which awaits `self.web.fetch` and tells `self.recorder`.

    It has no callbacks, because Scrapy logs their errors and goes on to report success. Here an
    `UnavailableError` ends the crawl as incomplete, and any other error fails it.
    """

    def __init__(
        self, source: SourceT, job: Job, guard: AddressGuard, opened: asyncio.Future[Any]
    ) -> None:
        super().__init__(source.name)
        self.source = source
        self.job = job
        self.recorder = job.recorder
        self._guard = guard
        self._opened = opened

    @cached_property
    def web(self) -> Fetcher:
        return Fetcher(self.crawler.engine, self.source, self.job, self._guard)

    @abstractmethod
    async def run(self) -> None:
        """Crawl the source."""

    async def start(self) -> AsyncIterator[scrapy.Request]:
        """Keep Scrapy's engine open for `run`, until it is stopped."""
        self._opened.set_result(self)
        yield await asyncio.Future()
