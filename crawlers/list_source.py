"""`ListSource`: how another package adds a kind of source."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from kpcorpus.config.sources import WebSource
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import FOUND, GONE
from kpcorpus.crawlers.lists.listings import Listing, ListSpider
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason
from kpcorpus.store.ledger import Entry


class ListSource(WebSource):
    """A kind of source that lists what it has, and gives each item when asked.

    A subclass's annotated attributes are its keys in `[[source]]`. kpcorpus decides which items
    are due, and records what is new, changed, failed or deleted. Other crawls may share the event
    loop, so slow blocking work belongs in `asyncio.to_thread`.
    """

    crawler = "kpcorpus.crawlers.list_source:ListSourceSpider.crawl"

    @abstractmethod
    async def locators(self, client: "Client") -> Iterable[str] | Mapping[str, str]:
        """A lasting name, such as a URL, for every item. If some cannot be listed, raise.

        A mapping gives each a version, such as its date of change. An item is captured again when
        its version changes, and otherwise every `sweep_days`.
        """

    async def capture(self, locator: str, client: "Client") -> Capture:
        """One item. A `KpcorpusError` fails it alone, and its earlier capture stays."""
        return await client.fetch(locator)


class Client:
    """What a `ListSource` reads with."""

    def __init__(self, web: Fetcher, corpus: Corpus) -> None:
        self._web = web
        self._corpus = corpus
        self._first_page: str | None = None

    async def fetch(self, url: str, *, headers: Mapping[str, str] | None = None) -> Capture:
        """A successful reply, fetched politely. Anything else raises a `KpcorpusError`."""
        # Any later address may be someone else's data, so it is judged as a link on the first page.
        found_at, self._first_page = self._first_page, self._first_page or url
        reply = await self._web.fetch(url, headers=headers, found_at=found_at)
        if found_at is None:
            self._first_page = reply.url
        if reply.status not in FOUND:
            raise _StatusError(reply)
        return reply

    def path(self, setting: str) -> Path:
        """A path from the settings, which is relative to corpus.toml."""
        return self._corpus.resolve(setting)


class _StatusError(UnavailableError):
    def __init__(self, reply: Capture) -> None:
        super().__init__(f"{reply.locator} answers HTTP {reply.status}")
        self.reply = reply


class ListSourceSpider(ListSpider[ListSource]):
    @cached_property
    def client(self) -> Client:
        return Client(self.web, self.context.corpus)

    async def list_pages(self) -> Listing:
        listed = await self.source.locators(self.client)
        if isinstance(listed, str):
            raise TypeError("`locators` must give a collection of strings, not one string")
        locators = dict.fromkeys(map(str, listed))
        if not locators:  # more likely a fault than the end of everything
            raise KpcorpusError("The source lists nothing.")
        versions = listed.items() if isinstance(listed, Mapping) else ()
        return Listing(locators, versions={str(name): str(version) for name, version in versions})

    async def fetch_page(self, url: str, known: Entry | None) -> Capture:
        try:
            capture = await self.source.capture(url, self.client)
        except _StatusError as error:
            if error.reply.locator != url:  # which is no word about the item itself
                raise
            capture = error.reply
        except (RefusedError, UnavailableError):
            raise
        except KpcorpusError as error:
            raise UnavailableError(str(error)) from error
        if capture.status not in FOUND + GONE:
            raise UnavailableError(f"HTTP {capture.status}")
        if len(capture.body) > MAX_REPLY_BYTES:
            raise RefusedError(f"over the limit of {MAX_REPLY_BYTES >> 20} MiB", Reason.TOO_LARGE)
        return replace(capture, locator=url, harvested=False)
