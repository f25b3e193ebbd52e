"""Putting records in the raw store: a page of them, or each by its own GetRecord request."""

import asyncio
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.context import CrawlContext, LimitReachedError
from kpcorpus.crawlers.http.failures import HostDownError, RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import GONE, host_of
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.crawlers.oai.bookmark import Bookmark
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint, Page
from kpcorpus.crawlers.oai.landing_pages import LandingPage
from kpcorpus.crawlers.probes import Probes
from kpcorpus.logs import get_logger
from kpcorpus.oai.replies import Item, digest_of, is_of_metadata, read_reply
from kpcorpus.records import Capture, Drop, Reason
from kpcorpus.store.ledger import MAX_FAILURES, Entry

_log = get_logger(__name__)

_NO_SUCH_RECORD = ("idDoesNotExist", "cannotDisseminateFormat")


class RecordStore:
    """Keeps a source's records within the crawl's limit, and counts those that fail."""

    def __init__(
        self, endpoint: Endpoint, source: OaiSource, context: CrawlContext, bookmark: Bookmark
    ) -> None:
        self.not_found: list[str] = []  # of the records that were asked for and are not listed
        self.endpoint = endpoint
        self._judge = context.judge
        self._judge.probes = Probes(context.recorder, self._probe, _has_metadata)
        self._source = source
        self._context = context
        self._bookmark = bookmark
        self._recorder = context.recorder
        self._has_warned = False

    async def keep_page(self, page: Page) -> None:
        items = {item.locator: item for item in page.reply.items}.values()
        live = [item for item in items if not item.deleted]
        if self._source.set and live and self._bookmark.headers_name_set is not False:
            self._bookmark.headers_name_set = all(map(self._is_in_set, live))
        await self._keep(page.capture, live)
        for item in items:
            if item.deleted:
                self._recorder.delete(item.locator)

    async def get_each(
        self, identifiers: Iterable[str], *, listed: bool, total: int | None = None
    ) -> int:
        """Ask for records one by one, and tell how many it has, or has a tombstone of."""
        asked = found = 0

        async def get_and_count(identifier: str) -> None:
            nonlocal asked, found
            is_found = await self._get(identifier, listed=listed)
            asked, found = asked + 1, found + is_found
            self._context.advance(asked, total)

        await for_each(identifiers, get_and_count, at_once=self._source.concurrency)
        return found

    def main_texts(self, entries: Iterable[Entry]) -> Iterator[str]:
        """Yield each stored record's longest text, usually its abstract, which outlasts a move."""
        place = attrgetter("segment", "position")
        for _, group in groupby(sorted(entries, key=place), place):
            in_reply = {entry.locator: entry for entry in group}
            stored = self._recorder.capture_of(next(iter(in_reply.values())))
            for item in read_reply(stored.body).items if stored else ():
                if item.locator in in_reply and not isinstance(item.metadata, Drop):
                    texts = (" ".join(text.split()) for text in item.metadata.itertext())
                    yield max(texts, key=len, default="")

    async def _get(self, identifier: str, *, listed: bool) -> bool:
        if self._recorder.is_withdrawn(identifier):
            return False
        self._context.require_room()
        try:
            page = await self._ask_for(identifier)
            item = _record_in(page, identifier)
        except BadReplyError as error:
            if error.status in GONE and not listed:  # some say it without the protocol's error
                self._report_gone(identifier, str(error), listed=False)
                self.not_found.append(identifier)
            else:
                await self._fail(identifier, error, listed=listed)
            return False
        if item and item.deleted:
            self._lose(identifier, "the repository has deleted it", listed=listed)
            return True
        if item and (listed or not self._bookmark.headers_name_set or self._is_in_set(item)):
            await self._keep(page.capture, [item])
            return True
        self._report_gone(identifier, str(page.reply.error or "it has left the set"), listed=listed)
        if item is None and not listed:
            self.not_found.append(identifier)
        return False

    def _report_gone(self, identifier: str, why: str, *, listed: bool) -> None:
        self._judge.gone(identifier, partial(self._lose, identifier, why, listed=listed))

    def _lose(self, identifier: str, why: str, *, listed: bool) -> None:
        """Delete a record. One that a list still names is counted among the dropped."""
        known = self._recorder.entry(identifier)
        if not listed or (known and known.captured):
            self._recorder.delete(identifier)
        if listed:
            self._recorder.refuse(identifier, Reason.UNAVAILABLE, why)

    def _is_in_set(self, item: Item) -> bool:
        return any(f"{spec}:".startswith(f"{self._source.set}:") for spec in item.sets)

    async def _keep(self, reply: Capture, items: list[Item]) -> None:
        whole = [item for item in items if not await self._is_held_back(reply, item)]
        if items and not whole:
            return
        if self._source.landing_pages:
            keep = partial(self._keep_with_landing_page, reply)
            await for_each(whole, keep, at_once=self._source.concurrency)
        else:
            # In a thread, so that the request for the next page can leave meanwhile.
            self._store(reply, await asyncio.to_thread(_digests, whole))
            self._judge.good()

    async def _is_held_back(self, reply: Capture, item: Item) -> bool:
        """Keep a header without metadata from replacing a good record before the third crawl."""
        if not isinstance(item.metadata, Drop):
            return False
        known = self._recorder.entry(item.locator)
        if not known or not _has_metadata(known):
            return False
        if known.failures >= MAX_FAILURES - 1:
            self._judge.gone(item.locator, partial(self._store, reply, _digests([item])))
        else:
            await self._judge.failed(item.locator, item.metadata.detail)
        return True

    async def _keep_with_landing_page(self, reply: Capture, item: Item) -> None:
        if self._recorder.is_withdrawn(item.locator):
            return
        # An edit to the keywords alone shows in nothing but the datestamp.
        version = f"{item.datestamp} {digest_of(item)}"
        known = self._recorder.entry(item.locator)
        if known and known.captured and known.version == version and not self._context.full:
            self._recorder.confirm(item.locator, version=version)
            return
        self._context.require_room()
        try:
            page = await LandingPage.of(item, self.endpoint)
        except UnavailableError as error:
            if isinstance(error, HostDownError) and error.host == host_of(self.endpoint.url):
                raise
            await self._fail(item.locator, error, listed=True)
        except RefusedError as error:
            if known and known.captured and known.version:  # its keywords stay
                self._recorder.refuse(item.locator, error.reason, str(error))
            else:
                self._warn_of_no_page(item, error)
                self._store(reply, _digests([item]))
        else:
            self._judge.good(item.locator)
            capture = page.stored_with(item)
            self._store(capture, _digests(read_reply(capture.body).items), version)

    def _warn_of_no_page(self, item: Item, error: RefusedError) -> None:
        _log.info("%s: %s has no landing page: %s", self._source.name, item.locator, error)
        if not self._has_warned:
            self._context.note(f"Some records, such as {item.locator}, get no keywords: {error}")
        self._has_warned = True

    def _store(self, capture: Capture, digests: dict[str, str], version: str | None = None) -> None:
        beyond_limit = self._beyond_limit(digests)
        for locator in beyond_limit:
            del digests[locator]
        self._recorder.keep_records(capture, digests, version=version)
        if beyond_limit:
            raise LimitReachedError

    async def _fail(self, identifier: str, error: UnavailableError, *, listed: bool) -> None:
        if isinstance(error, BadReplyError) and error.too_large:
            self._recorder.refuse(identifier, Reason.TOO_LARGE, str(error))
        else:
            await self._judge.failed(identifier, error, listed=listed)

    async def _ask_for(self, identifier: str) -> Page:
        arguments = {"identifier": identifier, "metadataPrefix": self._source.format}
        return await self.endpoint.ask("GetRecord", arguments)

    async def _probe(self, known: Entry) -> None:
        item = _record_in(await self._ask_for(known.locator), known.locator)
        if item is None or (isinstance(item.metadata, Drop) and not item.deleted):
            raise UnavailableError("the repository does not have it")
        if self._source.landing_pages:
            await LandingPage.of(item, self.endpoint)

    def _beyond_limit(self, digests: dict[str, str]) -> list[str]:
        if (room := self._context.room) is None:
            return []
        entries = {locator: self._recorder.entry(locator) for locator in digests}
        due = [
            name for name, known in entries.items() if not known or known.digest != digests[name]
        ]
        return due[room:]


def _has_metadata(known: Entry) -> bool:
    return known.digest is not None and is_of_metadata(known.digest)


def _digests(items: Iterable[Item]) -> dict[str, str]:
    return {item.locator: digest_of(item) for item in items}


def _record_in(page: Page, identifier: str) -> Item | None:
    """Pick the record that was asked for. None if the server says that there is no such record."""
    item = next((item for item in page.reply.items if item.locator == identifier), None)
    if item is None and page.error_code not in _NO_SUCH_RECORD:
        raise BadReplyError(str(page.reply.error or "the reply holds no such record"))
    return item
