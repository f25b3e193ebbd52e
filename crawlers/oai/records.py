"""Putting records in the raw store: a page of them, or each by its own GetRecord request."""

import asyncio
import hashlib
import re
from collections.abc import Collection, Iterable

from lxml import etree

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.crawlers.lists.listings import MAX_FAILURES_IN_A_ROW
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint, Page
from kpcorpus.crawlers.oai.resumption import Identifiers
from kpcorpus.oai.replies import Item
from kpcorpus.oai.strict_xml import local_name
from kpcorpus.records import Drop, Reason

# By root element: what a server rewrites whenever it saves, indexes or sends a record.
_VOLATILE = {
    "DIDL": etree.XPath(".//*[local-name() = 'modified' or local-name() = 'DIDLInfo']"),
    "dim": etree.XPath("*/@qualifier[. = 'provenance' or . = 'updated']/.."),
    "metadata": etree.XPath("*[@name='others']/*[@name='lastModifyDate'] | *[@name='repository']"),
    "mets": etree.XPath("*[local-name() = 'metsHdr']"),
    "mods": etree.XPath("*[local-name() = 'recordInfo']"),
    "qualifieddc": etree.XPath("*[local-name() = 'modified']"),
    "record": etree.XPath("*[@tag='005']"),
    "resource": etree.XPath("*/*[@dateType='Updated']"),
}
_INDENTATION = re.compile(rb">\s+<")

_NO_SUCH_RECORD = ("idDoesNotExist", "cannotDisseminateFormat")


class LimitReachedError(Exception):
    """As many records are new or changed as the crawl was allowed, and there are more."""


class RecordStore:
    """Keeps a source's records within the crawl's limit, and counts those that fail."""

    def __init__(self, endpoint: Endpoint, source: OaiSource, context: CrawlContext) -> None:
        self._endpoint = endpoint
        self._source = source
        self._context = context
        self._recorder = context.recorder
        self._failures_in_a_row = 0

    async def keep_page(self, page: Page) -> None:
        items = {item.locator: item for item in page.reply.items}.values()
        # In a thread, so that the request for the next page can leave meanwhile.
        self._keep(page, await asyncio.to_thread(_digests, items))
        for item in items:
            if item.deleted:
                self._recorder.delete(item.locator)

    async def get_each(self, identifiers: Collection[str] | Identifiers, *, listed: bool) -> None:
        """Ask for records one by one. One that is gone is deleted, or counted if it is `listed`."""
        done = 0

        async def get_and_count(identifier: str) -> None:
            nonlocal done
            await self._get(identifier, listed=listed)
            done += 1
            self._context.advance(done, len(identifiers))

        await for_each(identifiers, get_and_count, at_once=self._source.concurrency)

    async def _get(self, identifier: str, *, listed: bool) -> None:
        if self._room() == 0:
            raise LimitReachedError
        arguments = {"identifier": identifier, "metadataPrefix": self._source.format}
        try:
            page = await self._endpoint.ask("GetRecord", arguments)
            item = _record_in(page, identifier)
        except BadReplyError as error:
            self._fail(identifier, error)
            return
        self._failures_in_a_row = 0
        if item and not item.deleted:
            self._keep(page, _digests([item]))
            return
        known = self._recorder.entry(identifier)
        if not listed or (known and known.captured):
            self._recorder.delete(identifier)
        if listed:
            why = str(page.reply.error or "the repository has deleted it")
            self._recorder.refuse(identifier, Reason.UNAVAILABLE, why)

    def _keep(self, page: Page, digests: dict[str, str]) -> None:
        beyond_limit = self._beyond_limit(digests)
        for locator in beyond_limit:
            del digests[locator]
        self._recorder.keep_records(page.capture, digests)
        if beyond_limit:
            raise LimitReachedError

    def _fail(self, identifier: str, error: BadReplyError) -> None:
        if error.too_large:
            self._recorder.refuse(identifier, Reason.TOO_LARGE, str(error))
            return
        known = self._recorder.entry(identifier)
        self._recorder.fail(identifier, str(error))
        self._failures_in_a_row += not (known and known.failures)
        if self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            raise UnavailableError(
                f"Stopped after {MAX_FAILURES_IN_A_ROW} records in a row had failed ({error}). "
                "The next crawl goes on from there."
            )

    def _beyond_limit(self, digests: dict[str, str]) -> list[str]:
        if (room := self._room()) is None:
            return []
        entries = {locator: self._recorder.entry(locator) for locator in digests}
        due = [
            name for name, known in entries.items() if not known or known.digest != digests[name]
        ]
        return due[room:]

    def _room(self) -> int | None:
        outcomes, limit = self._recorder.outcomes, self._context.limit
        return None if limit is None else limit - outcomes["new"] - outcomes["changed"]


def _digests(items: Iterable[Item]) -> dict[str, str]:
    return {item.locator: digest_of(item) for item in items if not item.deleted}


def _record_in(page: Page, identifier: str) -> Item | None:
    """The record that was asked for, or None if the server says that it has none."""
    item = next((item for item in page.reply.items if item.locator == identifier), None)
    if item is None and page.error_code not in _NO_SUCH_RECORD:
        raise BadReplyError(str(page.reply.error or "the reply holds no such record"))
    return item


def digest_of(item: Item) -> str:
    """Leaves out the header, `about`, indentation, and the volatile fields, which it removes."""
    root = item.metadata
    if isinstance(root, Drop):
        return f"{root.reason}: {root.detail}"
    if volatile := _VOLATILE.get(local_name(root)):
        for element in volatile(root):
            element.getparent().remove(element)
    xml = _INDENTATION.sub(b"><", etree.tostring(root, encoding="utf-8", with_tail=False))
    # The start tag repeats the envelope's namespaces, and the end tag names the format as well.
    return hashlib.sha256(xml.partition(b">")[2]).hexdigest()
