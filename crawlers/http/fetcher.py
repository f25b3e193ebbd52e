"""Fetching a URL under all the rules: addresses, robots.txt, pace, retries and redirects."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import urldefrag, urljoin, urlsplit

from w3lib.url import safe_url_string

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.http.addresses import AddressGuard
from kpcorpus.crawlers.http.failures import RefusedError
from kpcorpus.crawlers.http.hosts import Host, OnSent, ReplyTest, host_of, is_transient
from kpcorpus.crawlers.http.robots import Robots
from kpcorpus.limits import MAX_REDIRECTS
from kpcorpus.records import Capture

_REDIRECTS = (301, 302, 303, 307, 308)
_FORWARDED = ("If-None-Match", "If-Modified-Since", "Range")  # any other may be a credential


@dataclass(frozen=True)
class Web:
    """What the sources of a crawl share, so that a host sees one crawler however many name it."""

    download: Callable[[str, Mapping[str, str], AddressGuard, OnSent], Awaitable[Capture]]
    hosts: dict[str, Host] = field(default_factory=dict)
    robots: Robots = field(default_factory=Robots)

    async def fetcher(
        self, source: WebSource, guard: AddressGuard, note: Callable[[str], None]
    ) -> "Fetcher":
        await guard.approve_proxies()
        return Fetcher(self, source, guard, note)


class Fetcher:
    """Fetches URLs for one source, under that source's settings."""

    def __init__(
        self, web: Web, source: WebSource, guard: AddressGuard, note: Callable[[str], None]
    ) -> None:
        self._web = web
        self._source = source
        self._guard = guard
        self._note = note
        self._hosts: dict[str, Host] = {}

    @property
    def was_answered(self) -> bool:
        return any(host.has_answered for host in self._hosts.values())

    def host(self, url: str) -> Host:
        """Give the host of `url`, which can be told to `pause` or to `give_up`."""
        name = host_of(url)
        if name not in self._hosts:
            host = self._web.hosts.setdefault(name, Host(name, self._source, self._note))
            host.share_with(self._source)
            self._hosts[name] = host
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
        """Fetch the final reply, whatever its status, with `url` as its locator.

        `found_at` is the page that named `url`, unless the settings did. A reply for which
        `retry_if` holds is asked for again, and returned all the same once the attempts are spent.
        Where there is no reply, the errors of failures.py are raised.
        """
        target, headers = _web_address(url), headers or {}
        for _ in range(MAX_REDIRECTS + 1):
            await self._guard.check(target, found_at)
            host = self.host(target)
            if obey_robots and self._source.obey_robots:
                await self._web.robots.check(target, host, partial(self.fetch, obey_robots=False))
            send = partial(self._web.download, target, headers, self._guard)
            reply = await host.request(target, send, retry_if)
            location = reply.header("Location")
            if not (follow_redirects and location and reply.status in _REDIRECTS):
                return replace(reply, locator=url)
            found_at, target = target, _web_address(location, base=target)
            if _origin(target) != _origin(found_at):
                headers = {name: headers[name] for name in _FORWARDED if name in headers}
        raise RefusedError(f"{url} redirects more than {MAX_REDIRECTS} times.")

    async def robots_txt(self, site: str, found_at: str | None = None) -> Capture | None:
        """Fetch a site's robots.txt, once a day however many sources want it."""
        await self._guard.check(site, found_at)
        fetch = partial(self.fetch, found_at=found_at, obey_robots=False)
        if not self._source.obey_robots:  # so its Crawl-delay or its failure must stop nothing
            return await fetch(urljoin(site, "/robots.txt"), retry_if=lambda _: False)
        return await self._web.robots.reply(site, self.host(site), fetch)


def _web_address(url: str, base: str = "") -> str:
    """Make a URL absolute, quote it, and cut its fragment."""
    try:
        address = urldefrag(safe_url_string(urljoin(base, url))).url
        parts = urlsplit(address)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return address
    except ValueError:
        pass
    raise RefusedError(f"{url} is not an http or https address.")


def _origin(url: str) -> tuple[str, str]:
    return urlsplit(url).scheme, host_of(url)
