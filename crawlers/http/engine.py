"""Running Scrapy without a reactor, on an event loop in a thread of its own.

So a crawl can be repeated in one process, works where a loop is running already, as in a
notebook, and leaves no process behind when it is killed.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import scrapy
from scrapy.crawler import Crawler

from kpcorpus import __version__
from kpcorpus.crawlers.http.addresses import GuardedLoop
from kpcorpus.crawlers.http.downloads import MAX_DOWNLOADS, DownloadHandler, download
from kpcorpus.crawlers.http.fetcher import Web
from kpcorpus.crawlers.http.robots import AGENT
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES

Result = TypeVar("Result")

DOWNLOAD_SECONDS = 180
_THREADS = 32  # mostly for looking up names, which takes many seconds where a domain is dead
_MIDDLEWARES = (
    "downloadtimeout.DownloadTimeoutMiddleware",
    "defaultheaders.DefaultHeadersMiddleware",
    "httpcompression.HttpCompressionMiddleware",
    "httpproxy.HttpProxyMiddleware",
)

logging.getLogger("scrapy").addHandler(logging.NullHandler())  # or its warnings reach stderr


def with_web(work: Callable[[Web], Awaitable[Result]], *, contact: str | None) -> Result:
    """Run `work` with one Scrapy engine, which any number of sources may share."""

    async def run() -> Result:
        async with _running(Crawler(_IdleSpider, _settings(contact))) as crawler:
            return await work(Web(partial(download, crawler.engine)))

    loop = GuardedLoop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    return _run_in_thread(run(), loop)


def _run_in_thread(work: Coroutine[Any, Any, Result], loop: asyncio.AbstractEventLoop) -> Result:
    task = loop.create_task(work)

    def run() -> Result:
        with asyncio.Runner(loop_factory=lambda: loop):  # which tidies up after the task
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1, "kpcorpus-crawl") as thread:
        try:
            running = thread.submit(run)
            while not wait([running], timeout=0.5).done:
                pass  # on Windows, Ctrl-C cannot end a wait that has no timeout
            return running.result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # the loop has just closed
                loop.call_soon_threadsafe(task.cancel)
            raise


class _IdleSpider(scrapy.Spider):
    """Keeps Scrapy's engine open for downloads, until it is stopped."""

    name = AGENT
    opened: asyncio.Future[None]

    async def start(self) -> AsyncIterator[scrapy.Request]:
        self.opened.set_result(None)
        yield await asyncio.Future()


@asynccontextmanager
async def _running(crawler: Crawler) -> AsyncIterator[Crawler]:
    opened: asyncio.Future[None] = asyncio.Future()
    engine = asyncio.create_task(crawler.crawl_async(opened=opened))
    await asyncio.wait((opened, engine), return_when=asyncio.FIRST_COMPLETED)
    if engine.done():
        raise KpcorpusError(f"Scrapy cannot start: {engine.exception()}")
    try:
        yield crawler
    finally:
        await crawler.stop_async()
        await engine


def _settings(contact: str | None) -> dict[str, Any]:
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
        "CONCURRENT_REQUESTS_PER_DOMAIN": MAX_DOWNLOADS,  # each `Host` has its own limit
        "DEFAULT_REQUEST_HEADERS": {
            "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "User-Agent": f"{AGENT}/{__version__}" + (f" (+{contact})" if contact else ""),
        },
        "DOWNLOAD_MAXSIZE": MAX_REPLY_BYTES,
        "DOWNLOAD_TIMEOUT": DOWNLOAD_SECONDS,
    }
