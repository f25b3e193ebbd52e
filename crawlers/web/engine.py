"""Running a spider on Scrapy, without a reactor and on an event loop in a thread of its own.

So a crawl can be repeated in one process, works where a loop is running already, as in a
notebook, and leaves no process behind when it is killed.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from scrapy.crawler import Crawler

from kpcorpus import __version__
from kpcorpus.crawlers.job import Job
from kpcorpus.crawlers.web.addresses import AddressGuard, GuardedLoop
from kpcorpus.crawlers.web.failures import UnavailableError
from kpcorpus.crawlers.web.handler import DownloadHandler
from kpcorpus.crawlers.web.robots import AGENT
from kpcorpus.crawlers.web.spider import SourceSpider
from kpcorpus.crawlers.web.tasks import first_to_end
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.sources import WaybackSource, WebSource
from kpcorpus.store.appender import COMMIT_SECONDS

DOWNLOAD_SECONDS = 180
_MIDDLEWARES = (
    "downloadtimeout.DownloadTimeoutMiddleware",
    "defaultheaders.DefaultHeadersMiddleware",
    "httpcompression.HttpCompressionMiddleware",
    "httpproxy.HttpProxyMiddleware",
)

logging.getLogger("scrapy").addHandler(logging.NullHandler())  # or its warnings reach stderr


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
