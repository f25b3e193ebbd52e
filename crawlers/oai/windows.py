"""Windows of dates, for a list that is too long to read before its token dies."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint
from kpcorpus.oai.replies import Reply, time_of

_DAY, _SECOND = timedelta(days=1), timedelta(seconds=1)
_BEFORE_THE_PROTOCOL = datetime(1990, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Window:
    """The records whose datestamps lie between two, inclusive. Either end may be open."""

    start: str | None = None
    end: str | None = None

    @property
    def arguments(self) -> dict[str, str]:
        return {name: end for name, end in (("from", self.start), ("until", self.end)) if end}

    def holds(self, datestamp: str) -> bool:
        """Whether a datestamp lies in the window, to the precision that both have."""
        start, end = self.start or "", self.end or "~"
        return start[: len(datestamp)] <= datestamp and datestamp[: len(end)] <= end

    def __str__(self) -> str:
        return " ".join(f"{name} {end}" for name, end in self.arguments.items()) or "of all dates"


@dataclass(frozen=True)
class Calendar:
    """The dates that a repository has, and how finely it can be asked for them."""

    earliest: datetime
    now: datetime
    step: timedelta

    @classmethod
    async def of(cls, endpoint: Endpoint) -> Self:
        reply = Reply()
        with suppress(BadReplyError):  # days work everywhere
            reply = (await endpoint.ask("Identify", {})).reply
        return cls(
            time_of(reply.about.get("earliestDatestamp")) or _BEFORE_THE_PROTOCOL,
            time_of(reply.response_date) or datetime.now(UTC),
            # Also for whole days, since some such servers end a day at its first second.
            _SECOND if "hh:mm:ss" in reply.about.get("granularity", "").lower() else _DAY,
        )

    def halves(self, window: Window, datestamps: Collection[str]) -> list[Window]:
        """Halve a window, the older half first, so that an edited record moves to one yet to come.

        There are none if it is one step long, or if its `datestamps` show that it is ignored.
        """
        seen = [time for time in map(time_of, datestamps) if time]
        if sum(map(window.holds, datestamps)) < len(seen) / 2:
            return []
        first = self._rounded(time_of(window.start) or min([self.earliest, *seen]))
        last = self._rounded(time_of(window.end) or max([self.now, *seen]))
        if last <= first:
            return []
        middle = first + (last - first) // self.step // 2 * self.step
        return [
            Window(window.start and self._written(first), self._written(middle)),
            Window(self._written(middle + self.step), window.end and self._written(last)),
        ]

    def _rounded(self, time: datetime) -> datetime:
        return time - (time - _BEFORE_THE_PROTOCOL) % self.step

    def _written(self, time: datetime) -> str:
        day = time.date().isoformat()
        return day if self.step == _DAY else f"{day}T{time:%H:%M:%S}Z"


def seconds_needed(size: int, reach: int, page_size: int, seconds_a_page: float) -> float:
    """Estimate a harvest's seconds. Each window costs about three pages of ones found too long."""
    return (size / page_size + 3 * size / reach) * seconds_a_page
