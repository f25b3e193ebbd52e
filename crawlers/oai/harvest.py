"""The source `oai`: a repository's list of records, or only the records that a file names."""

from contextlib import suppress

from kpcorpus.config.sources import OaiSource
from kpcorpus.crawlers.context import LimitReachedError
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.judge import OutageError
from kpcorpus.crawlers.lists.url_lists import read_identifiers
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
_TEXTS_COMPARED = 40


class OaiSpider(Spider[OaiSource]):
    _cannot_ask = False  # whether the list works while GetRecord does not

    async def run(self) -> None:
        self.endpoint = Endpoint(self.source.url, self.web)
        self.bookmark = Bookmark.load(self.recorder, self.context.edits)
        self.records = RecordStore(self.endpoint, self.source, self.context, self.bookmark)
        if self.judge.was_holding:  # one list will be cheaper than asking for each
            self.bookmark.swept_at = None
        try:
            await self.judge.probes.retry_recovered()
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
            if harvest.received and not harvest.skipped:
                latest = {*self.bookmark.whole_lists, harvest.first_crawl}
                self.bookmark.whole_lists = sorted(latest)[-MAX_FAILURES:]
        self.judge.renamed = self._count_renamed()
        is_held = not (self._drop_former_list(harvest) and await self._drop_long_unlisted())
        found = 0 if is_held else await self._ask_for_unlisted()
        if harvest.skipped > found:
            self._stop_if_worth_repeating(harvest.skipped - found)
        self.bookmark.finish(harvest)
        if self._cannot_ask:
            self.bookmark.swept_at = None
        if harvest.since is None and not harvest.received and not harvest.gaps:
            # A repository that is being indexed again lists nothing, and later has its old dates.
            self.bookmark.watermark = None
            self.context.note(f"The repository lists no records. {advice(self.source)}")

    def _may_be_renamed(self) -> bool:
        """Whether so many records are new that they may be the old ones under new identifiers."""
        new = self.recorder.outcomes["new"]
        return new > 1 and new >= self.recorder.count_captured() / 3

    def _count_renamed(self) -> int:
        """Count the records that were last seen before any of today's came, and so were renamed."""
        swept = self.bookmark.swept_crawl
        listed = f"{CAPTURED} AND last_crawl >= {swept} AND failures = 0"
        for oldest in self.recorder.select(f"{listed} ORDER BY first_crawl", 1):
            former = f"last_crawl < min({oldest.first_crawl}, {swept})"
            count = self.recorder.count(former)
            # After an edit, they may be the records of another repository, as may those that an
            # earlier edit brought in. So only the records from before any such edit are compared.
            edit = self.judge.first_edit_in_doubt
            before_edit = f"{former} AND first_crawl < {edit}"
            if count and (not edit or self._have_texts(before_edit, listed)):
                return min(count, self.recorder.count(listed))
        return 0

    def _have_texts(self, former: str, present: str) -> bool:
        """Whether most texts in a sample of the former records are among the present ones."""
        sample = self.recorder.draw(f"{CAPTURED} AND {former}", _TEXTS_COMPARED)
        texts = set(self.records.main_texts(sample))
        found = texts.intersection(self.records.main_texts(self.recorder.select(present)))
        return len(found) > max(len(texts), len(sample) / 2) / 2

    def _drop_former_list(self, harvest: Harvest) -> bool:
        """Delete what only the former set or repository listed. False if that is held."""
        edits = self.context.edits
        if not harvest.received or harvest.first_crawl != self.bookmark.swept_crawl:
            return True
        has_moved = self.judge.renamed and not harvest.skipped
        edit = edits.unconfirmed(None if has_moved else {"set", "identifiers"})
        return not edit or self.judge.drop_unlisted(edit)

    async def _drop_long_unlisted(self) -> bool:
        """Believe repeated whole lists, where the repository does not answer GetRecord."""
        lists = self.bookmark.whole_lists
        if len(lists) < MAX_FAILURES or not self.recorder.select(f"last_crawl < {lists[0]}", 1):
            return True
        return await self.judge.source_works() is not False or self.judge.drop_unlisted(lists[0])

    async def _ask_for_unlisted(self) -> int:
        """Ask for each record that the last whole list lacked, and count those that it has."""
        swept, found = self.bookmark.swept_crawl, 0
        unlisted = (entry.locator for entry in self.judge.unlisted(swept))
        with suppress(OutageError):
            found = await self.records.get_each(unlisted, listed=False)
        left = self.recorder.count(f"{CAPTURED} AND last_crawl < {swept}")
        has_list = swept in self.bookmark.whole_lists
        is_open = left and has_list and not self.judge.is_holding
        self._cannot_ask = bool(is_open and await self.judge.source_works() is False)
        if self._cannot_ask:
            self.judge.problem = (
                f"Its list lacks {left:,} of its records, but it answers no request for a single "
                f"record, so nothing is deleted until {MAX_FAILURES} whole lists have lacked them."
            )
        return found

    def _stop_if_worth_repeating(self, missing: int) -> None:
        """Stop after a short list, unless lists are always short, as when some count twice."""
        self.bookmark.short_passes += 1
        problem = f"The list changes as it is read, and about {missing:,} records were not in it."
        if self.bookmark.short_passes < MAX_FAILURES:
            self.bookmark.unfinished = None
            raise UnavailableError(f"{problem} Crawl again to get them.")
        self.context.note(f"{problem} They are left to the next sweep.")

    async def _ask_again(self) -> None:
        """Ask for the records that failed, and for those that the last crawl found not to exist.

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
        self.judge.drop_unlisted(self.recorder.crawl)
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
