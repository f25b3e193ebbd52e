"""The judge of a source's crawl, who decides what its replies prove. Loss needs evidence.

Only a good reply can be believed alone. A source that is down fails every record, shows one notice
at every address, or says that each is gone. So those replies wait here, and count against their
records only once the source is seen to work, by a good reply or by a probe.

Even a source that works may deny having a mass of its records, while it is being indexed again.
Such a loss is held for a week. After an edit of the settings, which may name something wrong or
half copied, it is held until the user accepts it.
"""

import math
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from itertools import takewhile

import msgspec

from kpcorpus.crawlers.edits import Edits
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.probes import Probes
from kpcorpus.crawlers.verdicts import Webpage
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import CAPTURED, MAX_FAILURES, Entry
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)

HOLD = timedelta(days=7)
MAX_FAILURES_IN_A_ROW = 50  # or pages without content. Then the source is probed at once.
_SMALLEST_MASS = 5  # unless it is all that the source has
_HELD = "held"  # a bookmark
_NOTICE = "the site shows a notice or an error in place of all its pages"
_NOTICE_PAGES = 3  # with the same text, before that is taken for a notice


class OutageError(UnavailableError):
    """The source has stopped working, so asking it for more records is of no use."""


class _Hold(msgspec.Struct):
    since: datetime
    crawls: int = 0
    edit: int = 0  # the crawl of the first edit that has been held, if one has

    @property
    def is_over(self) -> bool:
        return self.crawls >= MAX_FAILURES - 1 and datetime.now(UTC) - self.since >= HOLD


class Judge:
    """Hears the verdicts of one crawl of one source. A tombstone needs only `Recorder.delete`."""

    probes: Probes  # set by the spiders that report more than `drop_unlisted`

    def __init__(self, recorder: Recorder, edits: Edits, *, allow_shrink: bool) -> None:
        self.problem: str | None = None  # why the crawl is incomplete
        self.renamed = 0  # records that the spider knows to have come in place of lost ones
        self.may_stop = True  # not where failures in a row may be those of one host among many
        self._recorder = recorder
        self._edit = edits.unconfirmed()
        self._allow_shrink = allow_shrink
        saved = recorder.bookmark(_HELD)
        self._hold = msgspec.convert(saved, _Hold) if saved else _Hold(datetime.now(UTC))
        self._gone: dict[str, Callable[[], None]] = {}  # by locator, what records the loss
        # Since the source was last seen to work:
        self._failed: dict[str, int] = {}  # by locator, its failures in earlier crawls
        self._empty: dict[str, str | None] = {}  # by locator, its key
        self._in_a_row = 0
        self._first_empty: Webpage | None = None
        self._is_one_notice = True  # until two pages without content differ
        self._has_worked = self._lacks_probes = False

    def good(self, locator: str | None = None) -> None:
        """Hear of a good reply, which shows that the failures before it were the records' own.

        A page of a list has no `locator`: it does not prove that single records can be had.
        """
        self.probes.last_good = locator or self.probes.last_good
        self._has_worked, self._lacks_probes, self._in_a_row = True, False, 0
        self._empty.clear()
        while self._failed:
            failed, earlier_failures = self._failed.popitem()
            self._recorder.blame(failed, earlier_failures + 1)
            if (entry := self._recorder.entry(failed)) and entry.given_up:
                self.probes.watch(entry)

    def gone(self, locator: str, apply: Callable[[], None] | None = None) -> None:
        """Hear that a record is not found. `apply` records that, by default as a deletion."""
        apply = apply or partial(self._recorder.delete, locator)
        known = self._recorder.entry(locator)
        if known and known.captured and not self._allow_shrink:
            self._gone[locator] = apply
        else:
            apply()

    async def failed(
        self, locator: str, error: Exception | str, key: str | None = None, *, listed: bool = True
    ) -> None:
        """Hear of a failure. The next crawl asks again. This may raise `OutageError`."""
        known = self._recorder.entry(locator)
        self._failed.setdefault(locator, known.failures if known else 0)
        self._recorder.postpone(locator, str(error), key, listed=listed)
        if self.may_stop and await self._is_time_to_stop():
            self._postpone_empty()
            raise OutageError(
                f"Stopped after {MAX_FAILURES_IN_A_ROW} in a row had failed ({error}). "
                "The next crawl goes on from there."
            )

    async def empty(self, page: Webpage, key: str | None) -> None:
        """Hear of a new page without content: a collection's page, an error page, or a notice."""
        if self._has_worked and page.is_not_found:  # a gap in the numbers
            return
        self._empty[page.capture.locator] = key
        self._first_empty = self._first_empty or page
        self._is_one_notice = self._is_one_notice and page.is_like(self._first_empty)
        if await self._is_time_to_stop():
            raise OutageError(self._reject_empty())

    async def decide(self) -> None:
        """Judge the replies that are still in doubt. A crawl that breaks off forgets them."""
        if self.is_holding:
            self._postpone_empty()
        # Blame changes nothing for a first failure, and little for a record that is given up.
        repeated = set(self._failed.values()) - {0}
        are_routine = self._has_worked and min(repeated, default=MAX_FAILURES) >= MAX_FAILURES
        is_loss_unproven = self._gone and not self.is_holding and not self.probes.last_good
        needs_probe = self._empty or is_loss_unproven or (repeated and not are_routine)
        works = await self.source_works() if needs_probe else None
        is_notice = self._is_one_notice and len(self._empty) >= _NOTICE_PAGES
        if self._empty and not works and (works is False or is_notice):
            self.problem = self._reject_empty()
        elif works is False and self._gone and not self.is_holding:
            self.problem = self.problem or (
                f"{len(self._gone):,} of its records are not found, but nor are others, so "
                "nothing is deleted. If they are really gone, run once with --allow-shrink."
            )
        elif not self.problem:
            self._apply_losses()
        if works or (repeated and are_routine):
            self.good()
        elif repeated and not self.problem and self._recorder.count_captured():
            self.problem = "It is down or walled off, so nothing is given up."

    async def source_works(self) -> bool | None:
        """Probe the source. None means that it has no record to be probed with."""
        return await self.probes.source_works(self._gone, self._empty)

    async def refuses_everything(self) -> bool:
        """Whether a ban on one page holds for those that were fetched before, too."""
        if not self.may_stop or self._has_worked or self.probes.last_good or self._lacks_probes:
            return False
        works = await self.source_works()
        self._lacks_probes = works is None
        return works is False

    def unlisted(self, since_crawl: int) -> Iterator[Entry]:
        """List the records that no list has named since a crawl, while asking is of use."""
        self._undo_held_edit()
        return takewhile(lambda _: not self.is_holding, self._recorder.unlisted(since_crawl))

    def drop_unlisted(self, since_crawl: int, among: str = "TRUE") -> bool:
        """Delete, without asking, what no list has named since a crawl. False if that is held.

        This is for a list that is the last word, such as the user's own folder, which may yet be
        half copied. `among` is an SQL condition on the entries.
        """
        self._undo_held_edit()
        if may_lose := self._may_lose(self._count_lost(since_crawl, among), "are no longer there"):
            self._recorder.delete_where(f"last_crawl < {since_crawl} AND ({among})")
        return may_lose

    @property
    def is_holding(self) -> bool:
        """Whether the records that are not found so far are a mass that this crawl will keep."""
        return self._is_mass(len(self._gone)) and not self._hold_is_over

    @property
    def was_holding(self) -> bool:
        """Whether an earlier crawl has held a mass, which is not yet back or deleted."""
        return self._hold.crawls > 0

    @property
    def first_edit_in_doubt(self) -> int:
        """The crawl of the first edit that no complete crawl has borne out, or 0 if none is."""
        return self._edit and (self._hold.edit or self._edit)

    async def _is_time_to_stop(self) -> bool:
        self._in_a_row += 1
        if self._in_a_row % MAX_FAILURES_IN_A_ROW:
            return False
        works = None if self._lacks_probes else await self.source_works()
        if works:
            self.good()
        elif works is None:
            self._lacks_probes = self._is_one_notice
            if not self._is_one_notice:  # so they are pages, and can be probes themselves
                self._empty.clear()
            # With no probe, each crawl gets a little further, as past a restricted collection.
            first_failures = sum(not failures for failures in self._failed.values())
            return self.may_stop and first_failures >= MAX_FAILURES_IN_A_ROW
        return not works

    def _postpone_empty(self) -> None:
        while self._empty:
            locator, key = self._empty.popitem()
            self._recorder.postpone(locator, _NOTICE, key)

    def _reject_empty(self) -> str:
        self._postpone_empty()
        return f"{_NOTICE.capitalize()}. The next crawl asks again."

    def _apply_losses(self) -> None:
        if self._may_lose(len(self._gone), "are not found"):
            for apply in self._gone.values():
                apply()

    def _undo_held_edit(self) -> None:
        """Delete what a held edit brought in, once a later one has brought the old records back."""
        held, latest = self._hold.edit, self._edit
        old = f"first_crawl < {held}"
        if 0 < held < latest and not self._is_mass(self._count_lost(latest, old)):
            self._recorder.delete_where(f"first_crawl >= {held} AND last_crawl < {latest}")

    def _count_lost(self, since_crawl: int, among: str) -> int:
        """Count unlisted records. Where it matters, leave out those that have only moved."""
        unlisted = f"{CAPTURED} AND last_crawl < {since_crawl} AND ({among})"
        if not self._is_mass(count := self._recorder.count(unlisted)):
            return count
        listed = f"""SELECT digest FROM entries WHERE source = '{self._recorder.source}'
                     AND last_crawl >= {since_crawl} AND digest NOT NULL"""
        return self._recorder.count(f"{unlisted} AND digest NOT IN ({listed})")

    def _may_lose(self, lost: int, what: str) -> bool:
        """Let a loss pass, or hold it. A mass passes after its wait, unless it is most records."""
        hold, recorder = self._hold, self._recorder
        has_waited = self._hold_is_over and lost - self._arrivals <= self._had / 2
        if has_waited or not self._is_mass(lost):
            if hold.crawls:
                _log.info("%s: the hold ends, with %d records gone", recorder.source, lost)
                recorder.set_bookmark(_HELD, None)
            return True
        now = datetime.now(UTC)
        if hold.is_over or hold.since > now:
            hold = _Hold(now, edit=hold.edit)
        hold = _Hold(hold.since, hold.crawls + 1, hold.edit or self._edit)
        recorder.set_bookmark(_HELD, msgspec.to_builtins(hold))
        why = " since its settings were edited" if self._edit else ", which may be a passing fault"
        self.problem = (
            f"At least {lost:,} of its {self._had:,} records {what}{why}, "
            "so they are kept. If they are really gone, run once with --allow-shrink."
        )
        return False

    def _is_mass(self, lost: int) -> bool:
        """Whether a loss is over 20 of 100 records, 200 of 10,000, half of 10, or all of a few."""
        if self._allow_shrink or (net := lost - self._arrivals) <= 1:
            return False
        half = max(self._had / 2, _SMALLEST_MASS)
        return net > 2 * math.sqrt(self._had) or net >= min(half, self._had)

    @property
    def _arrivals(self) -> int:
        """New records that offset losses, as a renamed one is both. After an edit, few do."""
        return max(self.renamed, 0 if self._edit else self._recorder.outcomes["new"])

    @property
    def _hold_is_over(self) -> bool:
        return self._hold.is_over and not self._edit

    @cached_property
    def _had(self) -> int:
        """How many records the source had before the edit, or else before this crawl."""
        if edit := self.first_edit_in_doubt:
            return self._recorder.count(f"{CAPTURED} AND first_crawl < {edit}")
        return self._recorder.count_captured() - self._arrivals
