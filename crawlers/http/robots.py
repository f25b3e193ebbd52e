"""robots.txt as RFC 9309 has it, and its Crawl-delay."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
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

log = get_logger(__name__)

AGENT = "kpcorpus"
_VALID_SECONDS = 24 * 3600
_READ_BYTES = 512 * 2**10  # the RFC's lower bound
_REMEDY = "If the site is yours, or you have its permission, set `obey_robots = false`."


class Robots:
    """Reads each site's rules when it is first visited, and again every day."""

    def __init__(
        self, fetch: Callable[[str], Awaitable[Capture]], note: Callable[[str], None]
    ) -> None:
        self._fetch = fetch
        self._note = note
        self._rules: dict[str, Protego] = {}
        self._expiry: dict[str, float] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def check(self, url: str, host: Host) -> None:
        address = f"{urlsplit(url).scheme}://{host.name}/robots.txt"
        async with self._locks[address]:
            if time.monotonic() >= self._expiry.get(address, -math.inf):
                self._rules[address] = await self._read(address, host)
                self._expiry[address] = time.monotonic() + _VALID_SECONDS
                self._apply_delay(self._rules[address], host)
        if not self._rules[address].can_fetch(url, AGENT):
            raise RobotsError(f"robots.txt forbids {url}. {_REMEDY}")

    async def _read(self, address: str, host: Host) -> Protego:
        """No file means no rules. A file that cannot be read now means that nothing is allowed."""
        try:
            reply = await self._fetch(address)
            if is_transient(reply):
                raise UnavailableError(f"HTTP {reply.status}")
        except RefusedError as error:  # too large, or redirected without end or out of bounds
            log.info("%s is taken to allow everything: %s", address, error)
            return Protego.parse("")
        except UnavailableError as error:
            if isinstance(error, HostDownError) and error.host == host.name:
                raise
            raise host.give_up(
                f"{address} cannot be read ({error}), so nothing there may be fetched. "
                "Try again later."
            ) from None
        rules = reply.body[:_READ_BYTES] if reply.status == 200 else b""
        return Protego.parse(decode(rules, "replace"))

    def _apply_delay(self, rules: Protego, host: Host) -> None:
        delay = rules.crawl_delay(AGENT) or 0
        if delay > LONGEST_PAUSE:
            raise host.give_up(f"{host.name} has a Crawl-delay of {delay:,.0f} s. {_REMEDY}")
        if delay > host.pace.delay:
            self._note(f"The robots.txt of {host.name} asks for {delay:g} s between requests.")
            host.pace.delay = delay
            host.pace.pause(delay)
