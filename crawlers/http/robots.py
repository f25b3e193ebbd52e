"""robots.txt as RFC 9309 has it, and its Crawl-delay."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import urlsplit

from protego import Protego

from kpcorpus.crawlers.http.failures import (
    HostDownError,
    RefusedError,
    RobotsError,
    UnavailableError,
)
from kpcorpus.crawlers.http.hosts import LONGEST_PAUSE, Host, is_transient
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.text.decoding import decode

_log = get_logger(__name__)

AGENT = "kpcorpus"
_VALID_SECONDS = 24 * 3600
_READ_BYTES = 512 * 2**10  # the RFC's lower bound
_REMEDY = "If the site is yours, or you have its permission, set `obey_robots = false`."

Fetch = Callable[[str], Awaitable[Capture]]


class Robots:
    """Reads each site's rules when it is first visited, and again every day."""

    def __init__(self) -> None:
        self._rules: dict[str, Protego] = {}
        self._replies: dict[str, Capture | None] = {}
        self._expiry: dict[str, float] = {}
        self._why_closed: dict[str, str] = {}  # but not to the sources that ignore the rules
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def check(self, url: str, host: Host, fetch: Fetch) -> None:
        if not self._rules[await self._up_to_date(url, host, fetch)].can_fetch(url, AGENT):
            raise RobotsError(url, _REMEDY)

    async def reply(self, url: str, host: Host, fetch: Fetch) -> Capture | None:
        """Give the reply that holds the rules for `url`."""
        return self._replies[await self._up_to_date(url, host, fetch)]

    async def _up_to_date(self, url: str, host: Host, fetch: Fetch) -> str:
        address = f"{urlsplit(url).scheme}://{host.name}/robots.txt"
        async with self._locks[address]:
            if address in self._why_closed:
                raise HostDownError(host.name, self._why_closed[address])
            if time.monotonic() >= self._expiry.get(address, -math.inf):
                await self._renew(address, host, fetch)
        return address

    async def _renew(self, address: str, host: Host, fetch: Fetch) -> None:
        try:
            reply = self._replies[address] = await _read(address, host, fetch)
            self._rules[address] = Protego.parse(text_of(reply) if reply else "")
            _apply_delay(self._rules[address], host)
        except HostDownError as error:
            _log.info("%s: closed for this crawl: %s", host.name, error)
            self._why_closed[address] = str(error)
            raise
        self._expiry[address] = time.monotonic() + _VALID_SECONDS


async def _read(address: str, host: Host, fetch: Fetch) -> Capture | None:
    """Fetch robots.txt. A missing file allows everything, and one that fails allows nothing."""
    try:
        reply = await fetch(address)
        if is_transient(reply):
            raise UnavailableError(f"HTTP {reply.status}")
    except RefusedError as error:  # too large, or redirected without end or out of bounds
        _log.info("%s is taken to allow everything: %s", address, error)
        return None
    except UnavailableError as error:
        if isinstance(error, HostDownError) and error.host == host.name:
            raise
        raise HostDownError(
            host.name,
            f"{address} cannot be read ({error}), so nothing there may be fetched. "
            "Try again later.",
        ) from None
    return replace(reply, body=reply.body[:_READ_BYTES] if reply.status == 200 else b"", headers=())


def text_of(reply: Capture) -> str:
    return decode(reply.body, "replace")


def sitemaps_in(reply: Capture) -> list[str]:
    return list(Protego.parse(text_of(reply)).sitemaps)


def _apply_delay(rules: Protego, host: Host) -> None:
    delay = rules.crawl_delay(AGENT) or 0
    if delay > LONGEST_PAUSE:
        why = f"{host.name} has a Crawl-delay of {delay:,.0f} s. {_REMEDY}"
        raise HostDownError(host.name, why)
    if delay > host.pace.delay:
        host.note(f"The robots.txt of {host.name} asks for {delay:g} s between requests.")
        host.pace.delay = delay
