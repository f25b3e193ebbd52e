"""Following resumption tokens to the true end of a list."""

import sqlite3
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import OVERLOADED
from kpcorpus.crawlers.http.tasks import started
from kpcorpus.crawlers.oai.bookmark import Cursor
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint, Page
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

MAX_RESTARTS = 1
MAX_REPEATED_PAGES = 10  # in a row, with records but no new one
MAX_EMPTY_PAGES = 200  # in a row; servers that filter after paging send dozens
MAX_SURPLUS_PAGES = 200  # in one crawl, past `completeListSize`
MAX_PAGES_OF_UNKNOWN_SIZE = 2_000  # in one crawl
NOT_FOUND = (400, 404, 410, 422)
_ESTIMATE_ERROR = 0.1  # `completeListSize` may be off by this share, or by two records

Take = Callable[[Page], Awaitable[None]]


class Identifiers:
    """An ordered set in a temporary database, which SQLite moves to disk as it grows."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE identifiers (name TEXT UNIQUE)")
        self._count = 0

    def add(self, identifiers: Iterable[str]) -> int:
        """Add identifiers, and count the new ones."""
        query = "INSERT OR IGNORE INTO identifiers VALUES (?)"
        added = self._database.executemany(query, ((name,) for name in identifiers)).rowcount
        self._count += added
        return added

    def close(self) -> None:
        self._database.close()

    def __iter__(self) -> Iterator[str]:
        rows = self._database.execute("SELECT name FROM identifiers ORDER BY rowid")
        return (name for (name,) in rows)

    def __len__(self) -> int:
        return self._count


class BrokenListError(UnavailableError):
    """The pages are whole, but they do not lead to the end of the list."""


class EndlessListError(BrokenListError):
    """New records keep coming. The cursor is kept, since the list may only be very long."""


class OutOfReachError(BrokenListError):
    """The list's token dies before its end, after `reach` of its `size` records."""

    def __init__(self, cause: str, reach: int, size: int = 0) -> None:
        super().__init__(cause)
        self.reach = reach
        self.size = size


class RejectedListError(RefusedError):
    """The server does not accept the list's first request."""


class _DeadTokenError(Exception):
    pass


@dataclass(frozen=True)
class PagedList:
    endpoint: Endpoint
    verb: str
    arguments: dict[str, str]
    cursor: Cursor
    read_ahead: bool  # ask for the next page while this one is being stored

    async def read(self, take: Take, turned: Callable[[], None]) -> None:
        """Pass every page from `cursor` on to `take`, and call `turned` after each."""
        # A token that an earlier crawl left is expected to be dead.
        for restarts_left in range(MAX_RESTARTS + bool(self.cursor.token), -1, -1):
            try:
                with closing(Identifiers()) as seen:
                    await self._follow(take, turned, seen)
                break
            except _DeadTokenError as error:
                reach, size = max(self.cursor.received, 1), self.cursor.size
                self.cursor.rewind()
                if not restarts_left:
                    raise OutOfReachError(f"its token died with {error}", reach, size) from None
                _log.info("%s: the list restarts: its token got %s", self.endpoint.url, error)
        given, size = self.cursor.received + self.cursor.repeats, self.cursor.size
        if size - given > max(_ESTIMATE_ERROR * size, 2):
            self.cursor.rewind()
            raise BrokenListError(f"it ended after {given:,} of {size:,} records")

    async def _follow(self, take: Take, turned: Callable[[], None], seen: Identifiers) -> None:
        cursor, pages = self.cursor, _PageCounts()
        if cursor.token is None:
            cursor.rewind()
        page = await (self._resumed_page(cursor.token) if cursor.token else self._first_page())
        while True:
            token = page.reply.token
            async with started([self._ask(token)] if token and self.read_ahead else []) as ahead:
                await take(page)
                new = seen.add(item.locator for item in page.reply.items)
                cursor.turn(page.reply, new)
                turned()
                if token is None:
                    return
                pages.count(page, new, cursor)
                page = await self._next_page(ahead[0] if ahead else self._ask(token))

    async def _ask(self, token: str) -> Page:
        return await self.endpoint.ask(self.verb, {"resumptionToken": token})

    async def _first_page(self) -> Page:
        page = await self.endpoint.ask(self.verb, self.arguments)
        if page.reply.error and page.error_code != "noRecordsMatch":
            raise RejectedListError(str(page.reply.error))
        return page

    async def _next_page(self, asked: Awaitable[Page]) -> Page:
        try:
            page = await asked
        except BadReplyError as error:
            if error.status in NOT_FOUND:
                raise _DeadTokenError(error) from None
            raise
        # Some servers put a token on the last page too, and answer it with noRecordsMatch.
        at_end = (
            page.error_code == "noRecordsMatch" and 0 < self.cursor.size <= self.cursor.received
        )
        if page.reply.error and not at_end:
            raise _DeadTokenError(page.reply.error)
        return page

    async def _resumed_page(self, token: str) -> Page:
        """Ask with an earlier crawl's token. Servers answer a dead one in every way."""
        try:
            page = await self._next_page(self._ask(token))
        except BadReplyError as error:
            if error.status in OVERLOADED:
                raise
            raise _DeadTokenError(error) from None
        if not page.reply.items and not page.reply.token:
            raise _DeadTokenError("an empty page")
        return page


@dataclass
class _PageCounts:
    """The signs of a list with no end. A repeated token alone is legal."""

    records: int = 0  # in this crawl
    repeated: int = 0
    empty: int = 0
    surplus: int = 0
    announced: int | None = None  # the size at first, since one with no end keeps growing

    def count(self, page: Page, new: int, cursor: Cursor) -> None:
        self.repeated = 0 if new else self.repeated + bool(page.reply.items)
        self.empty = 0 if new else self.empty + (not page.reply.items)
        if self.repeated >= MAX_REPEATED_PAGES:
            cursor.rewind()
            raise BrokenListError(f"its tokens loop, with nothing new in {self.repeated} pages")
        self.records += new
        if self.empty >= MAX_EMPTY_PAGES:
            # The next crawl goes on, in case records do follow, but not so that edits never come.
            if cursor.received and not self.records:
                cursor.rewind()
            raise BrokenListError(f"{self.empty} pages in a row were empty")
        if self.announced is None:  # some servers give the size of the page instead
            self.announced = cursor.size if cursor.size > len(page.reply.items) else 0
        self.surplus += cursor.received > self.announced
        if self.surplus >= (MAX_SURPLUS_PAGES if self.announced else MAX_PAGES_OF_UNKNOWN_SIZE):
            raise EndlessListError(
                f"its tokens may have no end: {cursor.received:,} records so far, "
                f"of {self.announced or 'none'} announced"
            )
