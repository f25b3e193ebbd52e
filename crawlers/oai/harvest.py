"""The source `oai`: a repository's list of records, or only the records that a file names."""

from contextlib import closing
from datetime import UTC, date, datetime, timedelta

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.http.hosts import OVERLOADED
from kpcorpus.crawlers.lists.lines import read_identifiers
from kpcorpus.crawlers.oai.bookmark import Bookmark, Cursor, Harvest
from kpcorpus.crawlers.oai.endpoint import BadReplyError, Endpoint, Page
from kpcorpus.crawlers.oai.records import LimitReachedError, RecordStore
from kpcorpus.crawlers.oai.resumption import (
    NOT_FOUND,
    BrokenListError,
    Identifiers,
    PagedList,
    RejectedListError,
)
from kpcorpus.crawlers.spider import Spider
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import MAX_FAILURES, TO_RETRY

log = get_logger(__name__)

_PAGE_BREAKS_THE_SERVER = (500, 502, 504)
_NOT_ALLOWED = (401, 403)
_STALE_AFTER = timedelta(hours=1)


class OaiSpider(Spider[OaiSource]):
    async def run(self) -> None:
        self.endpoint = Endpoint(self.source.url, self.web)
        self.records = RecordStore(self.endpoint, self.source, self.context)
        self.bookmark = Bookmark.load(self.recorder, self.source)
        try:
            if self.source.identifiers:
                path = self.context.corpus.resolve(self.source.identifiers)
                await self._harvest_given(read_identifiers(path))
            else:
                await self._harvest_list()
        except LimitReachedError:
            self.context.stopped_at_limit()
        finally:
            self.bookmark.save(self.recorder)

    async def _harvest_list(self) -> None:
        harvest = self._resume_or_begin()
        is_stale = datetime.now(UTC) - harvest.started_at > _STALE_AFTER
        await ListHarvest(self, harvest).complete()
        # What earlier crawls read may have changed since, or the watermark has proved wrong.
        if is_stale or (harvest.since and not self.bookmark.watermark):
            why = "the last pass began long ago" if is_stale else "the watermark was wrong"
            log.info("%s: listing once more, since %s", self.source.name, why)
            await ListHarvest(self, self._resume_or_begin()).complete()
        failed = self.recorder.select(f"{TO_RETRY} AND checked_crawl < {self.recorder.crawl}")
        await self.records.get_each([entry.locator for entry in failed], listed=False)

    async def _harvest_given(self, identifiers: list[str]) -> None:
        harvest = self._resume_or_begin()
        for identifier in identifiers:
            self.recorder.still_listed(identifier)
        self.recorder.delete_unlisted(self.recorder.crawl)
        due = [identifier for identifier in identifiers if self._is_due(identifier, harvest)]
        await self.records.get_each(due, listed=True)
        self.bookmark.finish(harvest)

    def _is_due(self, identifier: str, harvest: Harvest) -> bool:
        known = self.recorder.entry(identifier)
        if known is None or known.deleted or (known.failures and not known.given_up):
            return True
        if self.context.rebuilding:
            return self.context.full or not known.captured
        return harvest.since is None and known.checked_crawl < harvest.first_crawl

    def _resume_or_begin(self) -> Harvest:
        bookmark, name = self.bookmark, self.source.name
        if bookmark.unfinished and not self.context.full:
            log.info("%s: resuming the harvest of crawl %d", name, bookmark.unfinished.first_crawl)
            return bookmark.unfinished
        sweep = self.context.full or bookmark.sweep_is_due(self.source.sweep_days)
        harvest = bookmark.begin(self.recorder.crawl, sweep=sweep)
        if harvest.since:
            log.info("%s: asking for changes since %s", name, harvest.since)
        else:
            why = "asked for" if self.context.full else f"the last: {bookmark.swept_at or 'never'}"
            log.info("%s: a sweep begins (%s)", name, why)
        return harvest


class ListHarvest:
    """Reading the list once, and going round the records that break it."""

    def __init__(self, spider: OaiSpider, harvest: Harvest) -> None:
        self.source, self.context = spider.source, spider.context
        self.endpoint, self.records = spider.endpoint, spider.records
        self.bookmark, self.harvest = spider.bookmark, harvest

    async def complete(self) -> None:
        """Read the list to its end. Only then delete what it lacks, and move the watermark."""
        try:
            cursor = await self._read_list()
        except RejectedListError as error:
            if self.harvest.since is None:
                raise UsageError(f"The server answers {error}. {self._advice}") from None
            self.context.note(f"The server answers {error} when asked for changes. Asking for all.")
            self.harvest.since = None
            await self.complete()
            return
        if self.harvest.since is None:
            self.context.recorder.delete_unlisted(self.harvest.first_crawl)
        self.bookmark.finish(self.harvest)
        if self.harvest.since is None and not cursor.received:
            # A repository that is being indexed again lists nothing, and later has its old dates.
            self.bookmark.watermark = None
            self.context.note(f"The repository lists no records. {self._advice}")

    async def _read_list(self) -> Cursor:
        cursor = self.harvest.cursor
        try:
            await self._list("ListRecords", cursor).read(self._keep, self._save_cursor)
        except (BadReplyError, BrokenListError) as error:
            self._require_an_endpoint(error)
            self.harvest.stalls += 1
            if self._may_be_one_bad_record(error):
                self.context.note(
                    f"The list of records fails ({error}). Getting the rest one by one."
                )
                if identifiers := await self._try_the_rest():
                    return identifiers
            raise UnavailableError(self._explain(error)) from None
        if cursor.received < cursor.size:
            # The size is an estimate, or a deletion shifted the pages and a record was skipped.
            self.context.note(
                f"The list gave {cursor.received:,} of {cursor.size:,} records. Checking."
            )
            await self._try_the_rest()
        return cursor

    async def _try_the_rest(self) -> Cursor | None:
        try:
            return await self._get_the_rest()
        except (BadReplyError, BrokenListError, RejectedListError) as error:
            log.warning("%s: the list of identifiers fails: %s", self.source.name, error)
            return None

    async def _get_the_rest(self) -> Cursor:
        """List the identifiers first, since a token would expire while records are fetched."""
        cursor = Cursor()
        with closing(Identifiers()) as due:

            async def sort_out(page: Page) -> None:
                self._note_date(page)
                for item in page.reply.items:
                    if item.deleted:
                        self.context.recorder.delete(item.locator)
                    elif self._is_due(item.locator):
                        due.add([item.locator])

            await self._list("ListIdentifiers", cursor).read(sort_out, lambda: None)
            if cursor.received < self.harvest.cursor.received or not cursor.received:
                raise BrokenListError("the list of identifiers is shorter than that of records")
            await self.records.get_each(due, listed=True)
        return cursor

    def _list(self, verb: str, cursor: Cursor) -> PagedList:
        arguments = {"metadataPrefix": self.source.format}
        if self.source.set:
            arguments["set"] = self.source.set
        if self.harvest.since:
            arguments["from"] = self.harvest.since.isoformat()
        return PagedList(
            self.endpoint, verb, arguments, cursor, read_ahead=self.context.limit is None
        )

    async def _keep(self, page: Page) -> None:
        self._note_date(page)
        await self.records.keep_page(page)

    def _note_date(self, page: Page) -> None:
        if self.harvest.server_date is None:
            try:
                self.harvest.server_date = date.fromisoformat((page.reply.response_date or "")[:10])
            except ValueError:
                self.harvest.server_date = self.harvest.started_at.date()

    def _save_cursor(self) -> None:
        # The last page leaves no token, so a crawl that is killed now reads the list again.
        self.bookmark.save(self.context.recorder)
        self.context.advance(self.harvest.cursor.received, self.harvest.cursor.size or None)

    def _is_due(self, identifier: str) -> bool:
        known = self.context.recorder.entry(identifier)
        if known is None or known.deleted:
            return True
        if known.given_up and self.harvest.since:
            return False
        return known.checked_crawl < self.harvest.first_crawl

    def _may_be_one_bad_record(self, error: BadReplyError | BrokenListError) -> bool:
        """Other faults usually pass, and are waited out before a request is spent per record."""
        if isinstance(error, BadReplyError):
            if error.status in OVERLOADED:
                return False
            if error.status in _PAGE_BREAKS_THE_SERVER or error.too_large:
                return True
        return self.harvest.stalls >= MAX_FAILURES or bool(
            self.context.recorder.select("failures", 1)
        )

    def _require_an_endpoint(self, error: BadReplyError | BrokenListError) -> None:
        status = error.status if isinstance(error, BadReplyError) else None
        if status in NOT_FOUND:
            raise KpcorpusError(f"{self.source.url} answers {error}. {self._advice}") from None
        if status in _NOT_ALLOWED:
            raise KpcorpusError(
                f"{self.source.url} answers {error}: it is closed, or behind a bot wall. "
                "Ask the repository's managers to let your harvester in."
            ) from None

    def _explain(self, error: BadReplyError | BrokenListError) -> str:
        if self.harvest.server_date or self.bookmark.swept_at:
            return f"The list of records is incomplete: {error}. Crawl again to get the rest."
        return f"The harvest cannot start: {error}. {self._advice}"

    @property
    def _advice(self) -> str:
        command = f"kpcorpus inspect {self.source.url} --contact ADDRESS"
        return f"To check `url`, `format` and `set`, run: {command}"
