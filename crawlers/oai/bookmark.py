"""What one harvest of a source leaves for the next."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

import msgspec

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.oai.endpoint import base_url
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import Reply
from kpcorpus.store.recorder import Recorder

log = get_logger(__name__)

OVERLAP = timedelta(days=2)  # DSpace indexes a change a day after its datestamp
_NAME = "harvest"


@dataclass
class Cursor:
    """How far a list has been read."""

    token: str | None = None  # of the next page
    received: int = 0  # distinct records
    size: int = 0  # the largest `completeListSize`, since some servers count down

    def turn(self, reply: Reply, new_records: int) -> None:
        self.token = reply.token
        self.received += new_records
        self.size = max(self.size, reply.list_size or 0)

    def rewind(self) -> None:
        self.token, self.received, self.size = None, 0, 0


class Harvest(msgspec.Struct):
    """One pass over the list, which may take several crawls."""

    first_crawl: int
    started_at: datetime
    since: date | None  # None for a sweep
    server_date: date | None = None  # the first reply's `responseDate`
    stalls: int = 0  # crawls that could not get through the list
    cursor: Cursor = msgspec.field(default_factory=Cursor, name="place")  # as it is stored


@dataclass
class Bookmark:
    scope: tuple[str, str, str | None, bool]
    watermark: date | None = None  # by the server's clock
    swept_at: datetime | None = None  # by ours
    unfinished: Harvest | None = None

    @classmethod
    def load(cls, recorder: Recorder, source: OaiSource) -> Self:
        """The source's bookmark, or a blank one if it was made for another list."""
        scope = (base_url(source.url), source.format, source.set, source.identifiers is not None)
        saved = msgspec.convert(recorder.bookmark(_NAME) or {"scope": scope}, cls)
        if saved.scope != scope:
            log.info("%s: the settings name another list, which is read whole", source.name)
            return cls(scope)
        return saved

    def save(self, recorder: Recorder) -> None:
        recorder.set_bookmark(_NAME, msgspec.to_builtins(self))

    def begin(self, crawl: int, *, sweep: bool) -> Harvest:
        since = None if sweep or self.watermark is None else self.watermark - OVERLAP
        self.unfinished = Harvest(crawl, datetime.now(UTC), since)
        return self.unfinished

    def finish(self, harvest: Harvest) -> None:
        today = harvest.server_date or harvest.started_at.date()
        # Had the server's clock run ahead, this list would have begun too late to be of use.
        self.watermark = None if harvest.since and today < harvest.since else today
        if self.watermark is None:
            log.info("The server's date has gone back to %s, so the whole list is due", today)
        self.swept_at = self.swept_at if harvest.since else harvest.started_at
        self.unfinished = None

    def sweep_is_due(self, sweep_days: float) -> bool:
        if self.swept_at is None:
            return True
        return (datetime.now(UTC) - self.swept_at) / timedelta(days=1) >= sweep_days
