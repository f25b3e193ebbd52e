"""A listing: the pages that a source has today, and what it means that one is not among them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from kpcorpus.store.recorder import Recorder

# Versions that no list gives. A page is due when its version changes, so each makes it due once.
UNLISTED = "(unlisted)"  # it has left the list
RECENT = "(recent)"  # it is in a feed or news sitemap
TOO_EARLY = "(not found yet)"  # such a page gave a 404, as one can just after it is listed


class Page(NamedTuple):
    url: str  # or another kind of locator
    key: str | None = None  # its id in a URL list
    version: str | None = None  # a new one means fetch it again
    found_at: str | None = None  # the sitemap that names it


class Pages(Protocol):
    """A sized collection of distinct pages, which can be gone through more than once."""

    def __iter__(self) -> Iterator[Page]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Listing:
    """A source's pages. One that leaves the user's own list is deleted, and any other asked for."""

    pages: Pages
    is_own: bool
    complete: bool = True
    found_at: str | None = None  # where it was read, which answers for the pages that have left


@dataclass(frozen=True)
class NumberedPages:
    """The pages of a range of ids, which are never all in memory."""

    template: str
    ids: range

    def __iter__(self) -> Iterator[Page]:
        return (Page(self.template.replace("{id}", str(number))) for number in self.ids)

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class KeyedPages:
    """The pages of a URL list."""

    keys: Mapping[str, str | None]

    def __iter__(self) -> Iterator[Page]:
        return (Page(url, key) for url, key in self.keys.items())

    def __len__(self) -> int:
        return len(self.keys)


class PageTable:
    """Pages in a temporary table, since the sitemaps of many sources would not fit in memory."""

    _COLUMNS = ", ".join(Page._fields)

    def __init__(self, recorder: Recorder) -> None:
        self._database, self._source = recorder.appender.ledger.database, recorder.source
        self._count = 0
        table = f"listed (source, {self._COLUMNS}, UNIQUE (source, url))"
        self._database.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table}")
        self._database.execute("CREATE INDEX IF NOT EXISTS temp.in_order ON listed (source)")

    def add(self, pages: Iterable[Page]) -> None:
        """Add pages. One that is listed twice keeps its first place and its last version."""
        statement = f"INSERT OR IGNORE INTO listed VALUES (?{', ?' * len(Page._fields)})"
        rows = [(self._source, *page) for page in pages]
        added = self._database.executemany(statement, rows).rowcount
        self._count += added
        if added < len(rows):
            self._database.executemany(
                "UPDATE listed SET version = coalesce(?4, version) WHERE source = ?1 AND url = ?2",
                (row[:4] for row in rows),
            )

    def __iter__(self) -> Iterator[Page]:
        query = f"""SELECT rowid, {self._COLUMNS} FROM listed WHERE source = ? AND rowid > ?
                    ORDER BY rowid LIMIT 200"""
        last = 0
        while rows := self._database.execute(query, (self._source, last)).fetchall():
            yield from (Page(*row[1:]) for row in rows)
            last = rows[-1][0]

    def __len__(self) -> int:
        return self._count
