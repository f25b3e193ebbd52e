"""Telling a record's own failure from its source's outage, which is never held against it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from itertools import islice

from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import CAPTURED, GIVEN_UP, MAX_FAILURES, Entry

_log = get_logger(__name__)

MAX_FAILURES_IN_A_ROW = 50  # then the trouble may be the source's, and not the records'
_WITNESSES = 3
_CANDIDATES = 30
_MANY = 3  # records given up together for one cause
_WATCHED = "watched"  # a bookmark: the site and the error of each such group
_IN_GROUP = f"{GIVEN_UP} AND error = :error AND instr(locator, :site) = 1"


class Outages:
    """A failure counts towards giving up only once the source has been seen to work after it.

    `ask_again` asks for a record without recording it, and raises if it does not get it. The
    best witnesses are the records for which `has_content` holds.
    """

    def __init__(
        self,
        context: CrawlContext,
        ask_again: Callable[[Entry], Awaitable[object]],
        *,
        has_content: Callable[[Entry], bool],
        may_stop: bool = True,  # not where failures in a row may be those of one host among many
    ) -> None:
        self._context = context
        self._recorder = context.recorder
        self._ask_again = ask_again
        self._has_content = has_content
        self._may_stop = may_stop
        self._pending: dict[str, int] = {}  # since the last good reply; their failures before
        self._in_a_row = 0
        self._has_answered = False
        self._is_shut_out: bool | None = None
        self._last_good: str | None = None
        self._given_up: Counter[tuple[str, str]] = Counter()

    async def fail(self, locator: str, error: Exception | str, key: str | None = None) -> None:
        """Note a failure. After many in a row, raise `UnavailableError` unless the source works."""
        known = self._recorder.entry(locator)
        self._pending.setdefault(locator, known.failures if known else 0)
        self._recorder.postpone(locator, str(error), key)
        self._in_a_row += 1
        if not self._may_stop or self._in_a_row % MAX_FAILURES_IN_A_ROW:
            return
        works = await self.source_works()
        first_failures = sum(not failures for failures in self._pending.values())
        if works:
            self.answered()
        # With nothing to compare with, each crawl gets further, as past a restricted collection.
        elif works is False or first_failures >= MAX_FAILURES_IN_A_ROW:
            raise UnavailableError(
                f"Stopped after {MAX_FAILURES_IN_A_ROW} in a row had failed ({error}). "
                "The next crawl goes on from there."
            )

    def answered(self, locator: str | None = None) -> None:
        """A good reply has come, so the failures before it were the records' own."""
        self._has_answered, self._in_a_row = True, 0
        self._last_good = locator or self._last_good
        while self._pending:
            self._blame(*self._pending.popitem())

    async def settle(self) -> None:
        """Judge the failures with which the crawl has ended, and what it has not found."""
        losses = self._context.losses
        # A list that works does not prove that single records can be had.
        is_unproven = losses.claims and not losses.are_held and not self._last_good
        if is_unproven and await self.source_works() is False:
            losses.problem = (
                f"{len(losses.claims):,} of its records are not found, but nor are others, so "
                "nothing is deleted. If they are really gone, run once with --allow-shrink."
            )
        earlier = set(self._pending.values()) - {0}  # a first failure is one, whoever's it is
        if not earlier:
            return
        is_routine = self._has_answered and min(earlier) >= MAX_FAILURES
        if is_routine or await self.source_works():
            self.answered()
        elif self._recorder.count_captured():
            self._context.incomplete("It is down or walled off, so nothing is given up.")

    async def source_works(self, *, by_content: bool = False) -> bool | None:
        """Whether a record that worked still does, or None if there is none to ask for."""
        works = await self.one_works(self._has_content)
        if works is None and self._has_lost_all_content():
            return False
        if works is None and not by_content:
            return await self.one_works(lambda known: not known.failures)
        return works

    async def one_works(self, is_witness: Callable[[Entry], bool]) -> bool | None:
        """The same, of the records that pass a test."""
        works = None
        for witness in islice(filter(is_witness, self._worked_before()), _WITNESSES):
            if works := await self._gets(witness):
                break
        return works

    async def is_shut_out(self) -> bool:
        """Whether a refusal holds for what worked before too, and so is not the record's own."""
        if self._is_shut_out is None and self._may_stop and not self._has_answered:
            self._is_shut_out = await self.source_works() is False
        return bool(self._is_shut_out)

    async def look_for_recovery(self) -> None:
        """Records given up together may have met an outage of a part of the source.

        One of each such group is asked for in every crawl. Once it is back, they are all due.
        """
        watched = self._recorder.bookmark(_WATCHED) or []
        still_down = []

        async def look(group: list[str]) -> None:
            site, error = group
            for one in self._recorder.draw(_IN_GROUP, 1, site=site, error=error):
                if await self._gets(one):
                    count = self._recorder.retry(_IN_GROUP, site=site, error=error)
                    _log.info("%s: %d given up (%s) are due again", one.source, count, error)
                else:
                    still_down.append(group)

        await for_each(watched, look, at_once=min(len(watched), 16))
        if len(still_down) < len(watched):
            self._recorder.set_bookmark(_WATCHED, still_down)

    def _worked_before(self) -> Iterator[Entry]:
        if self._last_good and (latest := self._recorder.entry(self._last_good)):
            yield latest
        passed_over = {self._last_good, *self._context.losses.claims}
        for failures in ("failures = 0", f"failures AND NOT {GIVEN_UP}"):
            drawn = self._recorder.draw(f"{CAPTURED} AND {failures}", _CANDIDATES)
            yield from (each for each in drawn if each.locator not in passed_over)

    def _has_lost_all_content(self) -> bool:
        """Given that no witness is left. One record alone may well be gone."""
        claimed = filter(None, map(self._recorder.entry, self._context.losses.claims))
        return len(list(islice(filter(self._has_content, claimed), 2))) > 1

    async def _gets(self, entry: Entry) -> bool:
        try:
            await self._ask_again(entry)
        except (RefusedError, UnavailableError) as error:
            _log.info("%s: asked for %s as a test, in vain: %s", entry.source, entry.locator, error)
            return False
        return True

    def _blame(self, locator: str, failures_before: int) -> None:
        self._recorder.blame(locator, failures_before + 1)
        if (known := self._recorder.entry(locator)) and known.given_up:
            group = scheme_and_host(locator), known.error or ""
            self._given_up[group] += 1
            watched = self._recorder.bookmark(_WATCHED) or []
            if self._given_up[group] == _MANY and list(group) not in watched:
                self._recorder.set_bookmark(_WATCHED, [*watched, group])


def scheme_and_host(locator: str) -> str:
    """As a URL begins with them, and nothing for another kind of name."""
    return "/".join(locator.split("/", 3)[:3]) if "://" in locator else ""
