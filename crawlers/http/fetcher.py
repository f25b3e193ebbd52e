"""Fetching a URL under all the rules: addresses, robots.txt, pace, retries and redirects."""

import errno
import os
import ssl
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urldefrag, urljoin, urlsplit

from scrapy import Request, exceptions
from scrapy.core.engine import ExecutionEngine
from w3lib.url import safe_url_string

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.context import Job
from kpcorpus.crawlers.http.addresses import AddressGuard
from kpcorpus.crawlers.http.failures import NoConnectionError, RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import Host, ReplyTest, host_of, is_transient
from kpcorpus.crawlers.http.robots import Robots
from kpcorpus.limits import MAX_REDIRECTS, MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason

_ROBOTS_SECONDS = 20

_REDIRECTS = (301, 302, 303, 307, 308)


class Fetcher:
    def __init__(
        self, engine: ExecutionEngine, source: WebSource, job: Job, guard: AddressGuard
    ) -> None:
        self._engine = engine
        self._source = source
        self._job = job
        self._guard = guard
        self._hosts: dict[str, Host] = {}
        self._robots = Robots(partial(self.fetch, obey_robots=False), job.note)

    @property
    def was_answered(self) -> bool:
        return any(host.has_answered for host in self._hosts.values())

    def host(self, url: str) -> Host:
        """The host of `url`, which can be told to `pause` or to `give_up`."""
        name = host_of(url)
        if name not in self._hosts:
            self._hosts[name] = Host(name, self._source, self._job.note)
        return self._hosts[name]

    async def fetch(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        found_at: str | None = None,
        retry_if: ReplyTest = is_transient,
        follow_redirects: bool = True,
        obey_robots: bool = True,
    ) -> Capture:
        """The final reply, whatever its status. Its `locator` is `url`; its `url` is who answered.

        `found_at` is the page that named `url`, unless the settings did. A reply for which
        `retry_if` holds is asked for again, and returned all the same once the attempts are spent.
        Where there is no reply, the errors of failures.py are raised.
        """
        target = _web_address(url)
        for _ in range(MAX_REDIRECTS + 1):
            await self._guard.check(target, found_at)
            host = self.host(target)
            if obey_robots and self._source.obey_robots:
                await self._robots.check(target, host)
            send = partial(download, self._engine, target, headers or {})
            reply = await host.request(send, retry_if)
            location = reply.header("Location")
            if not (follow_redirects and location and reply.status in _REDIRECTS):
                return replace(reply, locator=url)
            found_at, target = target, _web_address(location, base=target)
        raise RefusedError(f"{url} redirects more than {MAX_REDIRECTS} times.")


def _web_address(url: str, base: str = "") -> str:
    """`url` as it is sent: absolute, quoted, and without its fragment."""
    try:
        address = urldefrag(safe_url_string(urljoin(base, url))).url
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return address
    except ValueError:
        pass
    raise RefusedError(f"{url} is not an http or https address.")


async def download(engine: ExecutionEngine, url: str, headers: Mapping[str, str]) -> Capture:
    # Otherwise the URL is quoted anew, which changes resumption tokens and archive addresses.
    request = Request(url, headers=dict(headers), meta={"verbatim_url": True})
    if url.endswith("/robots.txt"):  # the first request, at which a silent host should fail soon
        request.meta["download_timeout"] = _ROBOTS_SECONDS
    try:
        response = await engine.download_async(request)
    except (exceptions.DownloadCancelledError, exceptions.IgnoreRequest):
        message = f"The reply from {url} is over the limit of {MAX_REPLY_BYTES >> 20} MiB."
        raise RefusedError(message, Reason.TOO_LARGE) from None
    except exceptions.CannotResolveHostError:
        raise NoConnectionError("its name is unknown") from None
    except exceptions.DownloadConnectionRefusedError as error:
        raise NoConnectionError(_why_no_connection(error)) from None
    except exceptions.DownloadTimeoutError:
        raise UnavailableError("the reply took too long") from None
    except exceptions.ResponseDataLossError:
        raise UnavailableError("the reply was cut short") from None
    except Exception as error:  # each decompressor and protocol layer has errors of its own
        raise UnavailableError(f"the reply was broken: {' '.join(str(error).split())}") from error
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


def _why_no_connection(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message})"
    if isinstance(error, ConnectionRefusedError):
        return os.strerror(errno.ECONNREFUSED).lower()
    return getattr(error, "strerror", None) or str(error)
