"""Requests to an archive, at its pace: playback, and the CDX index."""

from collections.abc import Mapping
from urllib.parse import quote, urlencode, urlsplit

from kpcorpus.archived_pages import Playback, playback_in
from kpcorpus.crawlers.web.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.web.fetcher import Fetcher
from kpcorpus.crawlers.web.host import is_transient
from kpcorpus.crawlers.web.pace import Pace
from kpcorpus.records import Capture

# The Wayback Machine allows 600 playback and 30 CDX requests a minute. These are 80% of that.
PLAYBACK_SECONDS = 0.125
CDX_SECONDS = 2.5
REST_SECONDS = 60.0  # after a 429, which names no time. Ignoring it gets the address blocked.


def is_capture(reply: Capture) -> bool:
    """Whether the site said this. Without the header, the archive itself is speaking."""
    return reply.header("Memento-Datetime") is not None


class Archive:
    def __init__(self, address: str, web: Fetcher) -> None:
        self.address = address.rstrip("/").removesuffix("/web")
        self._web = web
        self._cdx_pace = Pace(CDX_SECONDS)
        self._host = web.host(address)
        self._host.rest_seconds = REST_SECONDS
        if urlsplit(address).hostname == "web.archive.org":
            self._host.pace.delay = max(self._host.pace.delay, PLAYBACK_SECONDS)

    @property
    def delay(self) -> float:
        return self._host.pace.delay

    def playback_in(self, location: str) -> Playback | None:
        """What a redirect asks to be played. The archive may lie in a folder of its host."""
        folder = urlsplit(self.address).path
        return playback_in(location.removeprefix(self.address).removeprefix(folder))

    async def play(self, playback: Playback) -> Capture:
        if "/../" in playback.url:  # a client would resolve it, and ask for something else
            raise RefusedError(f"{playback.url} climbs out of the archive's pages.")
        return await self._ask(playback.address(self.address))

    async def search(self, query: Mapping[str, str]) -> Capture:
        await self._cdx_pace.turn()
        reply = await self._ask(
            f"{self.address}/cdx/search/cdx?{urlencode(query, quote_via=quote)}"
        )
        self._cdx_pace.pause(CDX_SECONDS)  # the request may have been held back by a rest
        return reply

    async def _ask(self, url: str) -> Capture:
        reply = await self._web.fetch(url, retry_if=_is_own_trouble, follow_redirects=False)
        if not _is_own_trouble(reply):
            return reply
        if reply.status == 429:
            raise self._host.give_up(
                f"{self._host.name} still answers HTTP 429 after several rests. "
                "Try again in an hour, with a longer `delay`."
            )
        raise UnavailableError(f"the archive answers HTTP {reply.status}")


def _is_own_trouble(reply: Capture) -> bool:
    return is_transient(reply) and not is_capture(reply)
