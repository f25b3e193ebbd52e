"""The source `oai`: a repository's list of records, or only the records that a file names."""

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.context import LimitReachedError
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.lists.lines import read_identifiers
from kpcorpus.crawlers.oai.bookmark import Bookmark, Harvest
from kpcorpus.crawlers.oai.endpoint import Endpoint
from kpcorpus.crawlers.oai.record_list import RecordList, advice
from kpcorpus.crawlers.oai.records import RecordStore
from kpcorpus.crawlers.spider import Spider
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import CAPTURED, MAX_FAILURES, TO_RETRY

_log = get_logger(__name__)

_STALE_AFTER_DAYS = 1 / 24
_MAX_ASKED_AGAIN = 1_000


class OaiSpider(Spider[OaiSource]):
    async def run(self) -> None:
        self.endpoint = Endpoint(self.source.url, self.web)
        self.bookmark = Bookmark.load(self.recorder, self.source)
        self.records = RecordStore(self.endpoint, self.source, self.context, self.bookmark)
        try:
            await self.records.outages.look_for_recovery()
            if self.source.identifiers:
                path = self.context.corpus.resolve(self.source.identifiers)
                await self._harvest_given(read_identifiers(path))
            else:
                await self._harvest_list()
            await self.records.outages.settle()
            losses = self.context.losses
            if losses.are_held or losses.problem:  # one list will be cheaper than asking for each
                self.bookmark.swept_at = None
        except LimitReachedError:
            self.context.stopped_at_limit()
        finally:
            self.bookmark.save(self.recorder)

    async def _harvest_list(self) -> None:
        harvest = self._resume_or_begin()
        is_stale = self.context.is_overdue(harvest.started_at, _STALE_AFTER_DAYS)
        await self._make_a_pass(harvest)
        if harvest.since and self._may_be_renamed():
            self.bookmark.swept_at = None
        # What earlier crawls read may have changed since, or the changes call for a sweep.
        if is_stale or (harvest.since and not (self.bookmark.watermark and self.bookmark.swept_at)):
            why = "the last pass began long ago" if is_stale else "the changes are not enough"
            _log.info("%s: listing once more, since %s", self.source.name, why)
            await self._make_a_pass(self._resume_or_begin())
        await self._ask_again()

    async def _make_a_pass(self, harvest: Harvest) -> None:
        """Read the list to its end. Only then ask for what it lacks, and move the watermark."""
        await RecordList(self.source, self.context, self.records, self.bookmark, harvest).read()
        if harvest.since is None and not harvest.gaps:
            self.bookmark.swept_crawl = harvest.first_crawl
        self.context.losses.successors = self._count_successors()
        is_held = not self._drop_former_list(harvest)
        unlisted = () if is_held else self.context.losses.unlisted(self.bookmark.swept_crawl)
        found = await self.records.get_each((entry.locator for entry in unlisted), listed=False)
        if harvest.skipped > found:
            self._stop_if_worth_repeating(harvest.skipped - found)
        self.bookmark.finish(harvest)
        if harvest.since is None and not harvest.received and not harvest.gaps:
            # A repository that is being indexed again lists nothing, and later has its old dates.
            self.bookmark.watermark = None
            self.context.note(f"The repository lists no records. {advice(self.source)}")

    def _may_be_renamed(self) -> bool:
        """So many are new that they may be the old ones, which would hide their later edits."""
        new = self.recorder.outcomes["new"]
        return new > 1 and new >= self.recorder.count_captured() / 3

    def _count_successors(self) -> int:
        """Of the records that were last seen before any of today's came: a change of names."""
        swept = self.bookmark.swept_crawl
        listed = f"{CAPTURED} AND last_crawl >= {swept} AND failures = 0"
        for oldest in self.recorder.select(f"{listed} ORDER BY first_crawl", 1):
            replaced = self.recorder.count(f"last_crawl < min({oldest.first_crawl}, {swept})")
            return replaced and min(replaced, self.recorder.count(listed))
        return 0

    def _drop_former_list(self, harvest: Harvest) -> bool:
        """Delete what only the former set or repository listed. False if that is held."""
        former, losses = self.bookmark.former_scope, self.context.losses
        if former and harvest.received and harvest.first_crawl == self.bookmark.swept_crawl:
            is_renamed = losses.successors and not harvest.skipped
            is_other = former[2:] != self.bookmark.scope[2:] or is_renamed
            if is_other and not losses.drop_unlisted(harvest.first_crawl):
                return False
            self.bookmark.former_scope = None
        return True

    def _stop_if_worth_repeating(self, missing: int) -> None:
        """Stopping also deletes nothing. A list that is always short may count some twice."""
        self.bookmark.short_passes += 1
        problem = f"The list changes as it is read, and about {missing:,} records were not in it."
        if self.bookmark.short_passes < MAX_FAILURES:
            self.bookmark.unfinished = None
            raise UnavailableError(f"{problem} Crawl again to get them.")
        self.context.note(f"{problem} They are left to the next sweep.")

    async def _ask_again(self) -> None:
        """For those that failed, and for those that the last crawl was told do not exist.

        One that was only being indexed returns with its old datestamp, in no list of changes.
        """
        failed = self.recorder.select(f"{TO_RETRY} AND checked_crawl < {self.recorder.crawl}")
        entries = filter(None, map(self.recorder.entry, self.bookmark.not_found))
        deleted = [entry for entry in entries if entry.deleted]
        self.bookmark.not_found = self.records.not_found[:_MAX_ASKED_AGAIN]
        due = [entry.locator for entry in (*deleted, *failed)]
        await self.records.get_each(due, listed=False, total=len(due))

    async def _harvest_given(self, identifiers: list[str]) -> None:
        harvest = self._resume_or_begin()
        for identifier in identifiers:
            self.recorder.still_listed(identifier)
        self.context.losses.drop_unlisted(self.recorder.crawl)
        due = [identifier for identifier in identifiers if self._is_due(identifier, harvest)]
        await self.records.get_each(due, listed=True, total=len(due))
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
            _log.info("%s: resuming the harvest of crawl %d", name, bookmark.unfinished.first_crawl)
            return bookmark.unfinished
        last = bookmark.swept_at
        is_due = last is None or self.context.is_overdue(last, self.source.sweep_days)
        harvest = bookmark.begin(self.recorder.crawl, sweep=self.context.full or is_due)
        if harvest.since:
            _log.info("%s: asking for changes since %s", name, harvest.since)
        else:
            why = "asked for" if self.context.full else f"the last: {last or 'never'}"
            _log.info("%s: a sweep begins (%s)", name, why)
        return harvest
