"""Running a spider on Scrapy, without a reactor and on an event loop in a thread of its own.

So a crawl can be repeated in one process, works where a loop is running already, as in a
notebook, and leaves no process behind when it is killed.
"""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import scrapy
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.crawler import Crawler

from kpcorpus import __version__
from kpcorpus.config.sources import WaybackSource, WebSource
from kpcorpus.crawlers.context import Job
from kpcorpus.crawlers.http.addresses import AddressGuard, GuardedLoop
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.robots import AGENT
from kpcorpus.crawlers.http.tasks import first_to_end
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_HEADER_BYTES, MAX_HEADERS, MAX_REPLY_BYTES
from kpcorpus.store.recorder import COMMIT_SECONDS

SourceT = TypeVar("SourceT", bound=WebSource)

DOWNLOAD_SECONDS = 180
_MIDDLEWARES = (
    "downloadtimeout.DownloadTimeoutMiddleware",
    "defaultheaders.DefaultHeadersMiddleware",
    "httpcompression.HttpCompressionMiddleware",
    "httpproxy.HttpProxyMiddleware",
)

logging.getLogger("scrapy").addHandler(logging.NullHandler())  # or its warnings reach stderr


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


class DownloadHandler(AiohttpDownloadHandler):
    """A Content-Security-Policy can pass aiohttp's 8,190 bytes, and Scrapy has no setting."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._session.request = partial(  # type: ignore[method-assign]
            self._session.request, max_field_size=MAX_HEADER_BYTES, max_headers=MAX_HEADERS
        )


def run_spider(spider_class: type[SourceSpider[Any]], source: WebSource, job: Job) -> None:
    own_settings = not job.rebuilding or (isinstance(source, WaybackSource) and source.own_archive)
    guard = AddressGuard(own_settings=own_settings, allow_local=job.allow_local)
    _run_in_thread(_crawl(spider_class, source, job, guard), GuardedLoop(guard))


def _run_in_thread(work: Coroutine[Any, Any, None], loop: asyncio.AbstractEventLoop) -> None:
    task = loop.create_task(work)

    def run() -> None:
        with asyncio.Runner(loop_factory=lambda: loop):  # which tidies up after the task
            loop.run_until_complete(task)

    with ThreadPoolExecutor(1, "kpcorpus-crawl") as thread:
        try:
            thread.submit(run).result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(task.cancel)
            raise


async def _crawl(
    spider_class: type[SourceSpider[Any]], source: WebSource, job: Job, guard: AddressGuard
) -> None:
    await guard.approve_proxies()
    async with _opened(Crawler(spider_class, _settings(source, job)), source, job, guard) as spider:
        try:
            await first_to_end(spider.run(), _keep_committing(job))
        except UnavailableError as error:
            if not spider.web.was_answered:
                raise
            job.incomplete(f"{str(error).rstrip('.')}.")


@asynccontextmanager
async def _opened(crawler: Crawler, *arguments: object) -> AsyncIterator[SourceSpider[Any]]:
    """The spider, with Scrapy's engine running behind it."""
    opened: asyncio.Future[SourceSpider[Any]] = asyncio.Future()
    engine = asyncio.create_task(crawler.crawl_async(*arguments, opened))
    await asyncio.wait((opened, engine), return_when=asyncio.FIRST_COMPLETED)
    if engine.done():
        raise KpcorpusError(f"Scrapy cannot start: {engine.exception()}")
    try:
        yield opened.result()
    finally:
        await crawler.stop_async()
        await engine


async def _keep_committing(job: Job) -> None:
    """Save what has arrived even while the spider waits, since a kill may come at any time."""
    while True:
        await asyncio.sleep(COMMIT_SECONDS)
        job.recorder.appender.commit_if_due()


def _settings(source: WebSource, job: Job) -> dict[str, Any]:
    contact = job.corpus.settings.contact
    return {
        "TWISTED_REACTOR_ENABLED": False,
        "EXTENSIONS_BASE": {},  # two of them open a port that runs Python
        "SPIDER_MIDDLEWARES_BASE": {},
        # Scrapy's own robots.txt, retries and redirects know nothing of Crawl-delay, Retry-After
        # and private addresses, so `Fetcher` does those.
        "DOWNLOADER_MIDDLEWARES_BASE": {
            f"scrapy.downloadermiddlewares.{name}": order for order, name in enumerate(_MIDDLEWARES)
        },
        "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), DownloadHandler),
        "CONCURRENT_REQUESTS": 0,
        "CONCURRENT_REQUESTS_PER_DOMAIN": source.concurrency,
        "DEFAULT_REQUEST_HEADERS": {
            "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "User-Agent": f"{AGENT}/{__version__}" + (f" (+{contact})" if contact else ""),
        },
        "DOWNLOAD_MAXSIZE": MAX_REPLY_BYTES,
        "DOWNLOAD_TIMEOUT": DOWNLOAD_SECONDS,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
    }
