"""When the next request may start: the delay, a pause for all, and what the server asked for."""

import asyncio
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from kpcorpus.records import Capture

_SHORTEST_STEP = 0.05  # seconds; errors are met with some patience even where pacing is off
_LONGEST_BACK_OFF = 120.0


class Pace:
    """Lets requests start in the order they came, at least `delay` seconds apart."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self._next_start = 0.0
        self._queue = asyncio.Lock()

    async def turn(self) -> None:
        async with self._queue:
            while (wait := self._next_start - time.monotonic()) > 0:  # a pause may extend it
                await asyncio.sleep(wait)
            self._next_start = time.monotonic() + self.delay

    def pause(self, seconds: float) -> None:
        """Hold back every request that has not started yet."""
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def back_off(self, attempt: int) -> float:
        """The seconds to wait after a failed attempt: twice the delay, and doubling."""
        return min(max(self.delay, _SHORTEST_STEP) * 2.0**attempt, _LONGEST_BACK_OFF)


def retry_after(reply: Capture) -> float | None:
    """The seconds that a reply asks us to wait, given as a number or as a date."""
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
