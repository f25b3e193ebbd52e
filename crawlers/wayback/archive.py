"""Requests to an archive, at its pace: playback, and the CDX index."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode, urlsplit

from kpcorpus.archived_pages import Playback, playback_in, start_of
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import Pace, is_transient
from kpcorpus.records import Capture

# The Wayback Machine allows 600 playback and 30 CDX requests a minute. These are 80% of that.
PLAYBACK_SECONDS = 0.125
CDX_SECONDS = 2.5
REST_SECONDS = 60.0  # after a 429, which names no time. Ignoring it gets the address blocked.

_CDX_PATH = "/cdx/search/cdx"
ROWS_A_REQUEST = 10_000
# The resume key is made from `urlkey`, so paging goes wrong without it.
_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode")
_PAGE_TYPES = ("text/html", "application/xhtml", "warc/revisit", "unk", "-")
_RATE_NOTICE = re.compile(r"(https?://[^/]+)?/429\.html")
_TIMESTAMP = re.compile(r"[0-9]{4,14}")


class NoIndexError(RefusedError):
    """The archive has no CDX server, or keeps this query from us."""


@dataclass(frozen=True, slots=True)
class IndexRow:
    playback: Playback
    media_type: str
    status: str  # "-" for a revisit, which repeats an earlier capture

    @property
    def may_be_a_page(self) -> bool:
        return self.status in ("200", "-") and self.media_type.startswith(_PAGE_TYPES)


def is_capture(reply: Capture) -> bool:
    """Whether a reply is the site's, as archived. Without this header it is the archive's own."""
    return reply.header("Memento-Datetime") is not None


class Archive:
    def __init__(self, address: str, web: Fetcher) -> None:
        self.address = address.rstrip("/").removesuffix("/web")
        self._web = web
        self._host = web.host(address)
        self._cdx_pace = self._host.slower_paces.setdefault(_CDX_PATH, Pace(CDX_SECONDS))
        self._host.rest_seconds = REST_SECONDS
        if urlsplit(address).hostname == "web.archive.org":
            self._host.pace.delay = max(self._host.pace.delay, PLAYBACK_SECONDS)

    @property
    def delay(self) -> float:
        return self._host.pace.delay

    def playback_in(self, location: str) -> Playback | None:
        """Read which capture a redirect leads to. The archive may lie in a folder of its host."""
        folder = urlsplit(self.address).path
        return playback_in(location.removeprefix(self.address).removeprefix(folder))

    async def play(self, playback: Playback) -> Capture:
        if "/../" in playback.url:  # a client would resolve it, and ask for something else
            raise RefusedError(f"{playback.url} climbs out of the archive's pages.")
        return await self._ask(playback.address(self.address))

    async def search(self, query: Mapping[str, str]) -> Capture:
        url = f"{self.address}{_CDX_PATH}?{urlencode(query, quote_via=quote)}"
        async with self._cdx_pace.turn():
            return await self._ask(url)

    async def _ask(self, url: str) -> Capture:
        reply = await self._web.fetch(url, retry_if=_is_own_trouble, follow_redirects=False)
        if not is_capture(reply) and _RATE_NOTICE.fullmatch(reply.header("Location") or ""):
            raise self._host.give_up(
                f"{self._host.name} redirects to its notice of too many requests. "
                "Try again in an hour, with a longer `delay`."
            )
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


async def index_rows(archive: Archive, query: Mapping[str, str]) -> AsyncIterator[IndexRow]:
    """Yield the index's rows for a query. It pages by resume key, since `page=` misses captures."""
    query = {
        **query,
        "output": "json",
        "fl": ",".join(_FIELDS),
        "limit": str(ROWS_A_REQUEST),
        "showResumeKey": "true",
    }
    used_keys = set()
    while True:
        rows, key = _read(await archive.search(query))
        for row in rows:
            yield row
        if key is None:
            return
        if key in used_keys:
            raise UnavailableError("the archive's index repeats a page")
        used_keys.add(key)
        query["resumeKey"] = key


def _read(reply: Capture) -> tuple[list[IndexRow], str | None]:
    if 300 <= reply.status < 400:
        raise UnavailableError("the archive's index redirects, as in an outage")
    if reply.status != 200:
        raise NoIndexError(f"the archive's index answers HTTP {reply.status}")
    try:
        header, *lines = json.loads(reply.body.decode(errors="replace")) or [[]]
        key = str(lines.pop()[0]) if lines[-2:-1] == [[]] else None
        rows = [dict(zip(header, map(str, line), strict=True)) for line in lines if line]
        return [
            IndexRow(
                Playback(row["original"], row["timestamp"]), row["mimetype"], row["statuscode"]
            )
            for row in rows
            if _TIMESTAMP.fullmatch(row["timestamp"]) and "://" in row["original"]
        ], key
    except (ValueError, TypeError, LookupError, RecursionError):  # errors are HTML, always
        raise UnavailableError("the archive's index sent something other than its rows") from None


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S}"


def distance(first: str, second: str) -> timedelta:
    return abs(_moment(first) - _moment(second))


def _moment(digits: str) -> datetime:
    """Read a timestamp. Some indexed ones have a month or a day of 00, which strptime refuses."""
    digits = start_of(digits)
    month, day, hours, minutes, seconds = (int(digits[at : at + 2]) for at in range(4, 14, 2))
    start = datetime(min(max(int(digits[:4]), 1), 9000), min(max(month, 1), 12), 1, tzinfo=UTC)
    return start + timedelta(days=max(day - 1, 0), hours=hours, minutes=minutes, seconds=seconds)
