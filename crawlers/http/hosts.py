"""One host: its pace, its share of the connections, and trying again when it stumbles."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from urllib.parse import urlsplit

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.http.failures import HostDownError, NoConnectionError, UnavailableError
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture

_log = get_logger(__name__)

ATTEMPTS = 3
PATIENT_ATTEMPTS = 6  # for a host that has answered before, or that says when to come back
LONGEST_PAUSE = 900  # seconds; a host that asks for more is left to the next crawl
_PAUSE_WORTH_A_NOTE = 10
_SHORTEST_STEP = 0.05  # seconds; errors are met with some patience even where pacing is off
_LONGEST_BACK_OFF = 120.0
_MOST_STEPS = 16  # in a back-off where pacing is off

OVERLOADED = (429, 503)
FOUND = (200, 203, 204)  # not 202, with which some walls against bots answer
GONE = (404, 410)

OnSent = Callable[[], None]
Send = Callable[[OnSent], Awaitable[Capture]]
ReplyTest = Callable[[Capture], bool]


class Pace:
    """Lets requests leave in the order they came, at least `delay` seconds apart."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self._last_sent = self._paused_until = -math.inf
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[OnSent]:
        """Wait for a request's turn, and hold it until the request is really sent."""
        await self._queue.acquire()
        with ExitStack() as turn:
            turn.callback(self._queue.release)
            while (wait := self._next_start - time.monotonic()) > 0:  # a pause may extend it
                await asyncio.sleep(wait)
            turn.callback(self._note_sending)
            if not self.delay:
                turn.close()
            yield turn.close

    def pause(self, seconds: float) -> None:
        """Hold back every request that has not started yet."""
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def back_off(self, attempt: int) -> float:
        """Give the seconds to wait after a failed attempt: twice the delay, and doubling."""
        longest = _LONGEST_BACK_OFF if self.delay else _MOST_STEPS * _SHORTEST_STEP
        return min(max(self.delay, _SHORTEST_STEP) * 2.0**attempt, longest)

    @property
    def _next_start(self) -> float:
        return max(self._last_sent + self.delay, self._paused_until)

    def _note_sending(self) -> None:
        self._last_sent = time.monotonic()


class Host:
    def __init__(self, name: str, source: WebSource, note: Callable[[str], None]) -> None:
        self.name = name
        self.pace = Pace(source.delay)
        self.slower_paces: dict[str, Pace] = {}  # by path, for services with a limit of their own
        self.attempts = ATTEMPTS
        self.has_answered = False
        self.rest_seconds: float | None = None  # what its 429 is known to mean, if it does not say
        self.note = note
        self._concurrency = self._permits = source.concurrency
        self._connections = asyncio.Semaphore(source.concurrency)
        self._why_down: str | None = None

    def share_with(self, source: WebSource) -> None:
        """Add a source of this host. The most cautious settings apply to all its sources."""
        self.pace.delay = max(self.pace.delay, source.delay)
        self._concurrency = min(self._concurrency, source.concurrency)

    async def request(self, url: str, send: Send, retry_if: ReplyTest) -> Capture:
        """Send a request until its reply needs no retry. No other code repeats a request."""
        for attempt in count(1):
            wait = self.pace.back_off(attempt)
            try:
                reply = await self._in_turn(send)
            except HostDownError:
                raise
            except UnavailableError as error:
                cause, holds_all = str(error), isinstance(error, NoConnectionError)
                if self._is_last(attempt, be_patient=holds_all and self.has_answered):
                    raise self._unreachable(error) if holds_all else error from None
            else:
                if not retry_if(reply):
                    break
                cause, asked = f"HTTP {reply.status}", self._asked_wait(reply)
                wait, holds_all = asked or wait, bool(asked) or reply.status in OVERLOADED
                if self._is_last(attempt, be_patient=asked is not None):
                    self.pause(wait if holds_all else 0)
                    break
            _log.info("%s: trying again, after attempt %d: %s", url, attempt, cause)
            if holds_all:
                self.pause(wait)
            else:
                await asyncio.sleep(wait)
        return reply

    def pause(self, seconds: float) -> None:
        """Hold back all requests to this host."""
        if seconds >= _PAUSE_WORTH_A_NOTE:
            self.note(f"Leaving {self.name} alone for {seconds:.0f} s.")
        self.pace.pause(seconds)

    def give_up(self, why: str) -> HostDownError:
        """Send this host nothing more in this crawl, and give the error to raise."""
        _log.info("%s: given up for this crawl: %s", self.name, why)
        self._why_down = why
        return HostDownError(self.name, why)

    async def _in_turn(self, send: Send) -> Capture:
        while self._permits > self._concurrency:  # a semaphore shrinks only by keeping some
            self._permits -= 1
            await self._connections.acquire()
        async with self._connections:
            self._require_up()
            async with self.pace.turn() as on_sent:
                self._require_up()
                reply = await send(on_sent)
        self.has_answered = True
        return reply

    def _require_up(self) -> None:
        if self._why_down:
            raise HostDownError(self.name, self._why_down)

    def _unreachable(self, error: UnavailableError) -> HostDownError:
        return self.give_up(
            f"Cannot reach {self.name}: {error}. Check the address, or try again later."
        )

    def _is_last(self, attempt: int, *, be_patient: bool) -> bool:
        return attempt >= max(self.attempts, PATIENT_ATTEMPTS if be_patient else 0)

    def _asked_wait(self, reply: Capture) -> float | None:
        asked = retry_after(reply)
        if asked is not None and asked > LONGEST_PAUSE:
            raise self.give_up(f"{self.name} asks us to come back in {asked / 60:,.0f} minutes.")
        return self.rest_seconds if asked is None and reply.status == 429 else asked


def host_of(url: str) -> str:
    try:
        return urlsplit(url).netloc.rpartition("@")[2].lower()
    except ValueError:  # a list may hold a broken address, which is refused when its turn comes
        return ""


def scheme_and_host(locator: str) -> str:
    """Give the beginning of a URL, or "" for another kind of locator."""
    return "/".join(locator.split("/", 3)[:3]) if "://" in locator else ""


def is_transient(reply: Capture) -> bool:
    """Whether the status says that the same request may succeed in a moment."""
    return reply.status in (408, 429) or reply.status >= 500


def retry_after(reply: Capture) -> float | None:
    """Read the seconds that a reply asks us to wait, as a number or as a date."""
    value = (reply.header("Retry-After") or "").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    until = http_date(value)
    now = http_date(reply.header("Date") or "") or datetime.now(UTC)  # the clocks may differ
    return max(0.0, (until - now).total_seconds()) if until else None


def http_date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value)
        return date.replace(tzinfo=date.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
