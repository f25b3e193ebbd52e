"""One request and its reply, through Scrapy's middlewares and a download handler of our own."""

import errno
import os
import ssl
from collections.abc import Mapping
from datetime import UTC, datetime

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from yarl import URL

from kpcorpus.crawlers.http.failures import NoConnectionError, RefusedError, UnavailableError
from kpcorpus.limits import MAX_HEADER_BYTES, MAX_HEADERS, MAX_REPLY_BYTES
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Reason

log = get_logger(__name__)

_ROBOTS_SECONDS = 20


async def download(engine: ExecutionEngine, url: str, headers: Mapping[str, str]) -> Capture:
    # Otherwise the URL is quoted anew, which changes resumption tokens and archive addresses.
    request = Request(url, headers=dict(headers), meta={"verbatim_url": True})
    if url.endswith("/robots.txt"):  # the first request, at which a silent host should fail soon
        request.meta["download_timeout"] = _ROBOTS_SECONDS
    try:
        response = await engine.download_async(request)
    except Exception as error:  # each decompressor and protocol layer has errors of its own
        log.debug("GET %s: no reply", url, exc_info=True)
        raise _failure(error, url) from None
    log.debug("GET %s: %d, %d bytes", url, response.status, len(response.body))
    return Capture(
        locator=url,
        body=response.body,
        captured_at=datetime.now(UTC).replace(microsecond=0),
        url=url,
        status=response.status,
        headers=tuple(
            (name.decode("latin-1"), value.decode("utf-8", "replace"))
            for name, values in response.headers.items()
            for value in values
        ),
    )


def _failure(error: Exception, url: str) -> RefusedError | UnavailableError:
    match error:
        case DownloadCancelledError() | IgnoreRequest():  # before and after decompression
            message = f"The reply from {url} is over the limit of {MAX_REPLY_BYTES >> 20} MiB."
            return RefusedError(message, Reason.TOO_LARGE)
        case TimeoutError():
            return UnavailableError("the reply took too long")
        case aiohttp.ClientConnectorDNSError():
            return NoConnectionError("its name is unknown")
        case aiohttp.ClientConnectorError():
            return NoConnectionError(_why_no_connection(error))
        case aiohttp.ClientPayloadError():
            return UnavailableError("the reply was cut short")
    return UnavailableError(f"the reply was broken: {' '.join(str(error).split())}")


def _why_no_connection(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message})"
    if isinstance(error, ConnectionRefusedError):
        return os.strerror(errno.ECONNREFUSED).lower()
    return getattr(error, "strerror", None) or str(error)


class DownloadHandler(BaseDownloadHandler):
    """Scrapy's own for asyncio is experimental, and refuses a long Content-Security-Policy."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._max_bytes = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # which verifies certificate and name
        tls.load_default_certs()
        tls.set_ciphers("DEFAULT")  # OpenSSL's list, since Python's shuts out older servers
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=0),  # each `Host` has its own limit
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,  # a middleware does it, within the size limit
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    async def download_request(self, request: Request) -> Response:
        url = URL(request.url, encoded=True)
        headers = {str(name): value for name, value in request.headers.to_unicode_dict().items()}
        for_tunnel = {}
        if url.scheme == "https" and "Proxy-Authorization" in headers:  # not for the site to see
            for_tunnel["Proxy-Authorization"] = headers.pop("Proxy-Authorization")
        async with self._session.get(
            url,
            headers=headers,
            allow_redirects=False,
            proxy=request.meta.get("proxy"),
            proxy_headers=for_tunnel,
            timeout=aiohttp.ClientTimeout(total=request.meta["download_timeout"]),
        ) as reply:
            return Response(request.url, reply.status, reply.raw_headers, await self._body(reply))

    async def close(self) -> None:
        await self._session.close()

    async def _body(self, reply: aiohttp.ClientResponse) -> bytes:
        if (reply.content_length or 0) > self._max_bytes:
            raise DownloadCancelledError
        body = bytearray()
        async for chunk in reply.content.iter_any():
            body += chunk
            if len(body) > self._max_bytes:
                raise DownloadCancelledError
        return bytes(body)
