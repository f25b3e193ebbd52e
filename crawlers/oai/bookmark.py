"""What one harvest of a source leaves for the next."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Self

import msgspec

from kpcorpus.crawlers.edits import Edits
from kpcorpus.crawlers.oai.windows import Window
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import Reply
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)

OVERLAP = timedelta(days=2)  # DSpace indexes a change a day after its datestamp
_NAME = "harvest"
_NAMING_THE_LIST = ("url", "format", "set", "identifiers", "landing_pages")


@dataclass
class Cursor:
    """How far a list has been read."""

    token: str | None = None  # of the next page
    received: int = 0  # distinct records
    size: int = 0  # the largest `completeListSize`, since some servers count down
    repeats: int = 0  # in an unstable order, each takes the place of another record

    @property
    def skipped(self) -> int:
        return max(self.size - self.received, 0) if self.size else self.repeats

    def turn(self, reply: Reply, new_records: int) -> None:
        self.token = reply.token
        self.received += new_records
        self.repeats += len(reply.items) - new_records
        self.size = max(self.size, reply.list_size or 0)

    def rewind(self) -> None:
        self.token, self.received, self.size, self.repeats = None, 0, 0, 0


class Harvest(msgspec.Struct):
    """One pass over the list, which may take several crawls."""

    first_crawl: int
    started_at: datetime
    since: date | None  # None for a sweep
    server_date: date | None = None  # the first reply's `responseDate`
    stalls: int = 0  # crawls that could not get through the list
    cursor: Cursor = msgspec.field(default_factory=Cursor, name="place")  # in the first window
    windows: list[Window] = []  # those still to read
    gaps: list[Window] = []  # those that cannot be read to their end, nor be narrowed
    is_read: bool = False
    received: int = 0  # in the windows that are done
    skipped: int = 0  # records that an unstable list is known to have passed over
    size: int = 0  # of the whole list, once it is read in windows
    reach: int | None = None  # how many records come before a token dies
    takes_dates: bool | None = None  # whether the server has answered or refused a window

    def __post_init__(self) -> None:
        if not self.windows and not self.is_read:
            self.windows = [Window(self.since.isoformat() if self.since else None)]


@dataclass
class Bookmark:
    edit: int = 0  # the crawl since which the settings have named this list
    watermark: date | None = None  # by the server's clock
    swept_at: datetime | None = None  # by ours
    unfinished: Harvest | None = None
    swept_crawl: int = 0  # in which the last whole list began
    whole_lists: list[int] = field(default_factory=list)  # the last few that skipped nothing
    headers_name_set: bool | None = None  # sets that are made up on request go unnamed
    gaps: list[Window] = field(default_factory=list)
    not_found: list[str] = field(default_factory=list)  # in the last crawl; asked for once more
    short_passes: int = 0  # in a row

    @classmethod
    def load(cls, recorder: Recorder, edits: Edits) -> Self:
        """Read a source's bookmark, or give a blank one if the settings now name another list."""
        saved = msgspec.convert(recorder.bookmark(_NAME) or {}, cls)
        if saved.edit < (edit := edits.latest(_NAMING_THE_LIST)):
            _log.info("%s: the settings name another list, which is read whole", recorder.source)
            return cls(edit)
        return saved

    def save(self, recorder: Recorder) -> None:
        recorder.set_bookmark(_NAME, msgspec.to_builtins(self))

    def begin(self, crawl: int, *, sweep: bool) -> Harvest:
        since = None if sweep or self.watermark is None else self.watermark - OVERLAP
        self.unfinished = Harvest(crawl, datetime.now(UTC), since)
        if since:
            self.unfinished.windows[:0] = self.gaps
        return self.unfinished

    def finish(self, harvest: Harvest) -> None:
        # Either clock may have run ahead, and the earlier date only costs some overlap.
        today = min(harvest.server_date or date.max, harvest.started_at.date())
        # Had both, this list would have begun too late to be of use.
        self.watermark = None if harvest.since and today < harvest.since else today
        if self.watermark is None:
            _log.info("The date has gone back to %s, so the whole list is due", today)
        self.swept_at = self.swept_at if harvest.since else harvest.started_at
        self.gaps = list(dict.fromkeys(harvest.gaps))
        self.short_passes, self.unfinished = 0, None
