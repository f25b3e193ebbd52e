"""Fetching a URL under all the rules: addresses, robots.txt, pace, retries and redirects."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from urllib.parse import urldefrag, urljoin, urlsplit

from scrapy.core.engine import ExecutionEngine
from w3lib.url import safe_url_string

from kpcorpus.crawlers.job import Job
from kpcorpus.crawlers.web.addresses import AddressGuard
from kpcorpus.crawlers.web.download import download
from kpcorpus.crawlers.web.failures import RefusedError
from kpcorpus.crawlers.web.host import Host, ReplyTest, host_of, is_transient
from kpcorpus.crawlers.web.robots import Robots
from kpcorpus.limits import MAX_REDIRECTS
from kpcorpus.records import Capture
from kpcorpus.sources import WebSource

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
