"""`ListSource`: how another package adds a kind of source."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from kpcorpus.config.sources import PageSource
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError, WallError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import FOUND, GONE
from kpcorpus.crawlers.lists.listings import UNLISTED, Listing, Page, PageTable
from kpcorpus.crawlers.lists.spider import ListSpider
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason
from kpcorpus.store.ledger import Entry


class ListSource(PageSource):
    """A kind of source that lists what it has, and gives each item when asked.

    A subclass's annotated attributes are its keys in `[[source]]`. kpcorpus decides which items
    are due, and records what is new, changed, failed or deleted. Other crawls may share the event
    loop, so slow blocking work belongs in `asyncio.to_thread`.
    """

    crawler = "kpcorpus.crawlers.list_source:ListSourceSpider.crawl"

    @abstractmethod
    async def locators(self, client: "Client") -> Iterable[str] | Mapping[str, str]:
        """Give a lasting name, such as a URL, for every item. Raise if some cannot be listed.

        A mapping gives each a version, such as its date of change. An item is captured again when
        its version changes, and otherwise every `sweep_days`.
        """

    async def capture(self, locator: str, client: "Client") -> Capture:
        """Fetch one item. A `KpcorpusError` fails that item alone, and its earlier capture stays.

        An item that has left the list is asked for too, and deleted if that gives a 404 or an error
        of the kind's own.
        """
        return await client.fetch(locator)


class Client:
    """Fetches pages and finds files for a `ListSource`."""

    def __init__(self, web: Fetcher, corpus: Corpus) -> None:
        self._web = web
        self._corpus = corpus
        self._first_page: str | None = None

    async def fetch(self, url: str, *, headers: Mapping[str, str] | None = None) -> Capture:
        """Fetch a URL politely. Anything but a successful reply raises a `KpcorpusError`."""
        # Any later address may be someone else's data, so it is judged as a link on the first page.
        found_at, self._first_page = self._first_page, self._first_page or url
        reply = await self._web.fetch(url, headers=headers, found_at=found_at)
        if found_at is None:
            self._first_page = reply.url
        if reply.status not in FOUND:
            raise _StatusError(reply)
        if wall := Webpage(reply).evident_wall:
            raise WallError(f"the reply is {wall}")
        return reply

    def path(self, setting: str) -> Path:
        """Resolve a path from the settings, which is relative to corpus.toml."""
        return self._corpus.resolve(setting)


class _StatusError(UnavailableError):
    def __init__(self, reply: Capture) -> None:
        super().__init__(f"{reply.locator} answers HTTP {reply.status}")
        self.reply = reply


class ListSourceSpider(ListSpider[ListSource]):
    edits_narrow = True

    @cached_property
    def client(self) -> Client:
        return Client(self.web, self.context.corpus)

    async def list_pages(self) -> Listing:
        listed = await self.source.locators(self.client)
        if isinstance(listed, str):
            raise TypeError("`locators` must give a collection of strings, not one string")
        versions = listed if isinstance(listed, Mapping) else dict.fromkeys(listed)
        pages = PageTable(self.recorder)
        pages.add(
            Page(str(name), version=str(version) if listed is versions else None)
            for name, version in versions.items()
        )
        if not pages:  # more likely a fault than the end of everything
            raise KpcorpusError("The source lists nothing.")
        return Listing(pages, is_own=not self.source.needs_contact)

    async def fetch_page(self, page: Page, known: Entry | None) -> Webpage:
        capture = await self._capture(page.url, is_listed=page.version != UNLISTED)
        if len(capture.body) > MAX_REPLY_BYTES:
            raise RefusedError(f"over the limit of {MAX_REPLY_BYTES >> 20} MiB", Reason.TOO_LARGE)
        return Webpage(replace(capture, locator=page.url, harvested=False), may_redirect=True)

    async def _capture(self, locator: str, *, is_listed: bool) -> Capture:
        try:
            return await self.source.capture(locator, self.client)
        except _StatusError as error:
            if is_listed and error.reply.locator != locator:  # no word about the item itself
                raise
            return error.reply
        except (RefusedError, UnavailableError):
            raise
        except (KpcorpusError, LookupError, FileNotFoundError) as error:
            if not is_listed:  # the kind neither lists it nor can give it
                return Capture(locator, b"", datetime.now(UTC), status=GONE[0])
            if isinstance(error, KpcorpusError):
                raise UnavailableError(str(error)) from error
            raise
