"""Scrapy's download handler, with room for long headers."""

from functools import partial

from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.crawler import Crawler

from kpcorpus.limits import MAX_HEADER_BYTES, MAX_HEADERS


class DownloadHandler(AiohttpDownloadHandler):
    """A Content-Security-Policy can pass aiohttp's 8,190 bytes, and Scrapy has no setting."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._session.request = partial(  # type: ignore[method-assign]
            self._session.request, max_field_size=MAX_HEADER_BYTES, max_headers=MAX_HEADERS
        )
