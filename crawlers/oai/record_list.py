"""Reading the list of records once, and going round whatever breaks it."""

import time
from contextlib import closing, suppress

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.hosts import OVERLOADED
from kpcorpus.crawlers.oai.bookmark import Bookmark, Cursor, Harvest
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Page
from kpcorpus.crawlers.oai.records import RecordStore
from kpcorpus.crawlers.oai.resumption import (
    NOT_FOUND,
    BrokenListError,
    EndlessListError,
    Identifiers,
    OutOfReachError,
    PagedList,
    RejectedListError,
)
from kpcorpus.crawlers.oai.windows import Calendar, Window, seconds_needed
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import time_of
from kpcorpus.store.ledger import MAX_FAILURES
from kpcorpus.wording import duration

_log = get_logger(__name__)

_PAGE_BREAKS_THE_SERVER = (500, 502, 504)
_NOT_ALLOWED = (401, 403)
_LISTS_OF_IDENTIFIERS = 3  # while each comes in another order
_LOST_BETWEEN_WINDOWS = 0.01  # the share that may be deleted during a long harvest
_SIZE_IF_UNKNOWN = 10_000  # for the estimate

ListError = BadReplyError | BrokenListError | RejectedListError


def advice(source: OaiSource) -> str:
    command = f"kpcorpus inspect {source.url} --contact ADDRESS"
    return f"To check `url`, `format` and `set`, run: {command}"


class RecordList:
    """Reads the list of records, keeping its place in `harvest` so that any crawl can go on."""

    _tombstones: Identifiers  # those met in the window

    def __init__(
        self,
        source: OaiSource,
        context: CrawlContext,
        records: RecordStore,
        bookmark: Bookmark,
        harvest: Harvest,
    ) -> None:
        self.source, self.context, self.records = source, context, records
        self.bookmark, self.harvest, self.cursor = bookmark, harvest, harvest.cursor
        self._calendar: Calendar | None = None
        self._datestamps: list[str] = []  # of the window's latest page
        self._began, self._pages, self._page_size = time.monotonic(), 0, 1

    async def read(self) -> None:
        """Read every window that is left. There is only one unless tokens die."""
        harvest = self.harvest
        while harvest.windows:
            self._datestamps = []
            with closing(Identifiers()) as self._tombstones:
                await self._read_first_window()
            self.cursor.rewind()
            harvest.is_read = not harvest.windows
            self._save()
        if harvest.gaps:
            self.context.incomplete(
                f"Too many records {harvest.gaps[0]} to list before their token dies. Lower "
                "`delay`, or give each `set` a source of its own."
            )
        elif harvest.size - harvest.received > max(_LOST_BETWEEN_WINDOWS * harvest.size, 2):
            harvest.skipped = max(harvest.skipped, harvest.size - harvest.received)

    async def _read_first_window(self) -> None:
        """Read the first window of dates, or replace it by narrower ones."""
        try:
            await self._list("ListRecords", self.cursor).read(self._keep, self._save)
        except OutOfReachError as error:
            if await self._narrow(error):
                return
            if not await self._get_the_rest(error):
                self.harvest.gaps.append(self.harvest.windows[0])
        except (BadReplyError, BrokenListError, RejectedListError) as error:
            if not (self._may_be_one_bad_record(error) and await self._get_the_rest(error)):
                await self._do_without_dates_or_stop(error)
                return
        else:
            await self._get_the_skipped()
        self.harvest.received += self.cursor.received
        del self.harvest.windows[0]

    async def _keep(self, page: Page) -> None:
        harvest, reply = self.harvest, page.reply
        self._note_answer(page)
        await self.records.keep_page(page)
        self._tombstones.add(item.locator for item in reply.items if item.deleted)
        self._datestamps = [item.datestamp for item in reply.items] or self._datestamps
        self._pages, self._page_size = self._pages + 1, max(self._page_size, len(reply.items))
        at_least = max(reply.list_size or 0, self.cursor.received + len(reply.items) + 1)
        if reply.token and harvest.reach and at_least > harvest.reach and await self._halves():
            raise OutOfReachError("it is too long", harvest.reach)

    def _note_answer(self, page: Page) -> None:
        if self.harvest.server_date is None:
            now = time_of((page.reply.response_date or "")[:10]) or self.harvest.started_at
            self.harvest.server_date = now.date()
        if self.harvest.windows[0].arguments:
            self.harvest.takes_dates = True

    def _save(self) -> None:
        # The last page leaves no token, so a crawl that is killed now reads the window again.
        self.bookmark.save(self.context.recorder)
        done = self.harvest.received + self.cursor.received
        self.context.advance(done, self.harvest.size or self.cursor.size or None)

    def _list(self, verb: str, cursor: Cursor) -> PagedList:
        arguments = self._undated_arguments | self.harvest.windows[0].arguments
        read_ahead = self.context.limit is None and self.harvest.reach is None
        return PagedList(self.records.endpoint, verb, arguments, cursor, read_ahead)

    @property
    def _undated_arguments(self) -> dict[str, str]:
        in_set = {"set": self.source.set} if self.source.set else {}
        return {"metadataPrefix": self.source.format, **in_set}

    async def _narrow(self, error: OutOfReachError) -> bool:
        if not (halves := await self._halves()):
            return False
        if self.harvest.reach is None:
            self.harvest.size = error.size
            self.context.note(
                f"The list's token dies after {error.reach:,} records, so it is read in windows of "
                f"dates. {self._estimate(error)} If the crawl is stopped, the next one goes on."
            )
        self.harvest.reach = error.reach
        self.harvest.windows[:1] = halves
        return True

    def _estimate(self, error: OutOfReachError) -> str:
        seconds_a_page = (time.monotonic() - self._began) / self._pages
        size = error.size or _SIZE_IF_UNKNOWN
        needed = duration(seconds_needed(size, error.reach, self._page_size, seconds_a_page))
        return f"{'Its' if error.size else 'Each'} {size:,} records will take about {needed}."

    async def _halves(self) -> list[Window]:
        if self.harvest.takes_dates is False:
            return []
        self._calendar = self._calendar or await Calendar.of(self.records.endpoint)
        return self._calendar.halves(self.harvest.windows[0], self._datestamps)

    async def _get_the_skipped(self) -> None:
        """Fetch records that a list passed over, as when a deletion has shifted its pages."""
        if not (skipped := self.cursor.skipped):
            return
        given = f"{self.cursor.received:,} of {self.cursor.received + skipped:,}"
        self.context.note(f"The list gave {given} records. Checking.")
        with suppress(BadReplyError, BrokenListError, RejectedListError):
            for _ in range(_LISTS_OF_IDENTIFIERS):
                identifiers, recovered = await self._get_by_identifiers()
                skipped -= recovered
                if skipped <= 0 or not (identifiers.skipped and identifiers.repeats):
                    return
        self.harvest.skipped += skipped if self.cursor.repeats else 0

    async def _get_the_rest(self, cause: ListError) -> bool:
        _log.info("%s: turning to the identifiers, since %s", self.source.name, cause)
        try:
            identifiers, _ = await self._get_by_identifiers()
        except (BadReplyError, BrokenListError, RejectedListError) as error:
            _log.warning("%s: the list of identifiers fails: %s", self.source.name, error)
            return False
        if identifiers.received + identifiers.repeats < max(self.cursor.received, 1):
            return False
        self.context.note(f"The list of records fails ({cause}), so the rest came one by one.")
        self.cursor.received = identifiers.received
        self.harvest.skipped += identifiers.skipped if identifiers.repeats else 0
        return True

    async def _get_by_identifiers(self) -> tuple[Cursor, int]:
        """Fetch records one by one from ListIdentifiers. Give its cursor, and how many were new.

        The identifiers are all listed first, or their token would die.
        """
        cursor, tombstones = Cursor(), len(self._tombstones)
        with closing(Identifiers()) as due:

            async def sort_out(page: Page) -> None:
                self._note_answer(page)
                for item in page.reply.items:
                    if item.deleted:
                        self.context.recorder.delete(item.locator)
                        self._tombstones.add([item.locator])
                    elif self._is_due(item.locator):
                        due.add([item.locator])

            await self._list("ListIdentifiers", cursor).read(sort_out, lambda: None)
            await self.records.get_each(due, listed=True, total=len(due))
            return cursor, len(due) + len(self._tombstones) - tombstones

    def _is_due(self, identifier: str) -> bool:
        known = self.context.recorder.entry(identifier)
        if known is None or known.deleted:
            return True
        if known.given_up and self.harvest.since:
            return False
        return known.checked_crawl < self.harvest.first_crawl

    def _may_be_one_bad_record(self, error: ListError) -> bool:
        """Whether one record may break the list. Other faults usually pass, and are waited out."""
        if isinstance(error, RejectedListError | EndlessListError):
            return False
        if isinstance(error, BadReplyError):
            if error.status in (*OVERLOADED, *NOT_FOUND, *_NOT_ALLOWED):
                return False
            if error.status in _PAGE_BREAKS_THE_SERVER or error.too_large:
                return True
        is_stuck = self.harvest.stalls + 1 >= MAX_FAILURES
        return is_stuck or bool(self.context.recorder.select("failures", 1))

    async def _do_without_dates_or_stop(self, error: ListError) -> None:
        harvest = self.harvest
        if not await self._are_dates_the_cause(error):
            harvest.stalls += 1
            raise self._explained(error) from None
        self.context.note(f"The server answers {error} when asked for dates. Asking for all.")
        harvest.since, harvest.windows, harvest.takes_dates = None, [Window()], False

    async def _are_dates_the_cause(self, error: ListError) -> bool:
        """Whether the server refuses dates, with any status, while the whole list answers."""
        is_busy = isinstance(error, BadReplyError) and error.status in OVERLOADED
        was_answered = self.harvest.takes_dates and self.harvest.stalls + 1 < MAX_FAILURES
        if is_busy or was_answered or self.cursor.token or not self.harvest.windows[0].arguments:
            return False
        with suppress(BadReplyError):
            page = await self.records.endpoint.ask("ListRecords", self._undated_arguments)
            return page.error_code in (None, "noRecordsMatch")
        return False

    def _explained(self, error: ListError) -> KpcorpusError:
        url, status = self.source.url, error.status if isinstance(error, BadReplyError) else None
        if isinstance(error, RejectedListError) and not self.harvest.takes_dates:
            return UsageError(f"The server answers {error}. {advice(self.source)}")
        if status in NOT_FOUND:
            return KpcorpusError(f"{url} answers {error}. {advice(self.source)}")
        if status in _NOT_ALLOWED:
            return KpcorpusError(
                f"{url} answers {error}: it is closed, or behind a bot wall. "
                "Ask the repository's managers to let your harvester in."
            )
        if self.harvest.server_date or self.bookmark.swept_at:
            return UnavailableError(
                f"The list of records is incomplete: {error}. Crawl again to get the rest."
            )
        return UnavailableError(f"The harvest cannot start: {error}. {advice(self.source)}")
