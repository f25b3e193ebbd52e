"""One request and its reply, through Scrapy's middlewares and a download handler of our own."""

import asyncio
import errno
import os
import ssl
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from types import SimpleNamespace

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response
from yarl import URL

from kpcorpus.crawlers.http.addresses import AddressGuard
from kpcorpus.crawlers.http.failures import NoConnectionError, RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import OnSent
from kpcorpus.limits import MAX_HEADER_BYTES, MAX_HEADERS, MAX_REPLY_BYTES
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Reason

_log = get_logger(__name__)

_ROBOTS_SECONDS = 20

# However many hosts there are, these bound the open sockets and the memory that replies take.
MAX_DOWNLOADS = 100
MAX_HOSTS_KEPT_ALIVE = 32
_KEEP_ALIVE_SECONDS = 15
_MAX_LARGE_DOWNLOADS = 8
_LARGE_BYTES = 2 * 2**20


async def download(
    engine: ExecutionEngine,
    url: str,
    headers: Mapping[str, str],
    guard: AddressGuard,
    on_sent: OnSent,
) -> Capture:
    # Otherwise the URL is quoted anew, which changes resumption tokens and archive addresses.
    meta = {"verbatim_url": True, "guard": guard, "on_sent": on_sent}
    request = Request(url, headers=dict(headers), meta=meta)
    if url.endswith("/robots.txt"):  # the first request, at which a silent host should fail soon
        request.meta["download_timeout"] = _ROBOTS_SECONDS
    try:
        response = await engine.download_async(request)
    except Exception as error:  # each decompressor and protocol layer has errors of its own
        _log.debug("GET %s: no reply", url, exc_info=True)
        raise _failure(error, url) from None
    _log.debug("GET %s: %d, %d bytes", url, response.status, len(response.body))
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
    """Downloads with aiohttp.

    Scrapy's own handler for asyncio is experimental, and refuses a long Content-Security-Policy.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._max_bytes = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # which verifies certificate and name
        tls.load_default_certs()
        tls.set_ciphers("DEFAULT")  # OpenSSL's list, since Python's shuts out older servers
        self._keeping = _session(
            aiohttp.TCPConnector(ssl=tls, limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS)
        )
        self._closing = _session(aiohttp.TCPConnector(ssl=tls, limit=0, force_close=True))
        self._kept_until: dict[str, float] = {}  # by host
        self._downloads = asyncio.Semaphore(MAX_DOWNLOADS)
        self._large_downloads = asyncio.Semaphore(_MAX_LARGE_DOWNLOADS)

    async def download_request(self, request: Request) -> Response:
        url = URL(request.url, encoded=True)
        headers = {name.decode(): b",".join(own).decode() for name, own in request.headers.items()}
        for_tunnel = {}
        if url.scheme == "https" and "Proxy-Authorization" in headers:  # not for the site to see
            for_tunnel["Proxy-Authorization"] = headers.pop("Proxy-Authorization")
        request.meta["guard"].stand_watch()
        async with (
            self._downloads,
            self._session_for(url.raw_authority).get(
                url,
                headers=headers,
                allow_redirects=False,
                proxy=request.meta.get("proxy"),
                proxy_headers=for_tunnel,
                timeout=aiohttp.ClientTimeout(total=request.meta["download_timeout"]),
                trace_request_ctx=request.meta,
            ) as reply,
        ):
            return Response(request.url, reply.status, reply.raw_headers, await self._body(reply))

    async def close(self) -> None:
        await self._keeping.close()
        await self._closing.close()

    def _session_for(self, host: str) -> aiohttp.ClientSession:
        """Let only a few hosts keep connections alive, as aiohttp's limit ignores idle ones."""
        now = time.monotonic()
        self._kept_until = {name: end for name, end in self._kept_until.items() if end > now}
        if host not in self._kept_until and len(self._kept_until) >= MAX_HOSTS_KEPT_ALIVE:
            return self._closing
        self._kept_until[host] = now + _KEEP_ALIVE_SECONDS
        return self._keeping

    async def _body(self, reply: aiohttp.ClientResponse) -> bytes:
        if (reply.content_length or 0) > self._max_bytes:
            raise DownloadCancelledError
        body = bytearray()
        if not await _read_to_end(reply, body, min(_LARGE_BYTES, self._max_bytes)):
            async with self._large_downloads:
                await _read_to_end(reply, body, self._max_bytes)
        if len(body) > self._max_bytes:
            raise DownloadCancelledError
        return bytes(body)


async def _read_to_end(reply: aiohttp.ClientResponse, body: bytearray, most_bytes: int) -> bool:
    """Add to `body`, and tell whether the reply ended before it outgrew `most_bytes`."""
    try:
        while len(body) <= most_bytes and (chunk := await reply.content.readany()):
            body += chunk
    except aiohttp.ClientPayloadError:
        if reply.status != 206 or not body:  # of a range, the rest can be asked for
            raise
    return len(body) <= most_bytes


def _session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(_tell_of_sending)
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,  # a middleware does it, within the size limit
        max_field_size=MAX_HEADER_BYTES,
        max_headers=MAX_HEADERS,
        trace_configs=[tracing],
        middlewares=[_without_retry],
    )


async def _without_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Keep aiohttp from repeating a dropped request at once, against the host's pace."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError("the host dropped the connection") from error


async def _tell_of_sending(_session: object, trace: SimpleNamespace, _headers: object) -> None:
    trace.trace_request_ctx["on_sent"]()
