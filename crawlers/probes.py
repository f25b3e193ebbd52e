"""Probes: requests for stored records, made only to learn whether the source works now."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator
from itertools import islice

from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.hosts import scheme_and_host
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import CAPTURED, GIVEN_UP, Entry
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)

_TRIES = 3  # a record or two may really be gone
_CANDIDATES = 30
# So many records of one host, given up for one cause, may have met an outage of a part of it.
_GROUP_SIZE = 3
_WATCHED = "watched"  # a bookmark: the site and the error of each such group
_IN_GROUP = f"{GIVEN_UP} AND error = :error AND instr(locator, :site) = 1"


class Probes:
    """`fetch` asks for a record without storing it, and raises unless the reply is good."""

    def __init__(
        self,
        recorder: Recorder,
        fetch: Callable[[Entry], Awaitable[object]],
        has_content: Callable[[Entry], bool],
    ) -> None:
        self.last_good: str | None = None  # the locator that has worked last in this crawl
        self._recorder = recorder
        self._fetch = fetch
        self._has_content = has_content
        self._given_up: Counter[tuple[str, str]] = Counter()

    async def source_works(self, gone: Collection[str], empty: Collection[str]) -> bool | None:
        """Whether a record that has worked before still does. None if there is none to ask for.

        The records that were just found `gone` or `empty` cannot tell. Those with content tell
        best, since an error page is the same in an outage.
        """
        suspects = {*gone, *empty}
        works = await self._one_works(self._has_content, suspects)
        if works is not None:
            return works
        lost = filter(self._has_content, filter(None, map(self._recorder.entry, gone)))
        if len(list(islice(lost, 2))) > 1:  # all content is gone, and not just a lone record
            return False
        return await self._one_works(lambda entry: not entry.failures, suspects)

    def watch(self, entry: Entry) -> None:
        """Note a record that is given up, for `retry_recovered` to probe if it is one of many."""
        group = scheme_and_host(entry.locator), entry.error or ""
        self._given_up[group] += 1
        watched = self._recorder.bookmark(_WATCHED) or []
        if self._given_up[group] == _GROUP_SIZE and list(group) not in watched:
            self._recorder.set_bookmark(_WATCHED, [*watched, group])

    async def retry_recovered(self) -> None:
        """Probe each group of records that were given up together, and make it due if it works."""
        watched = self._recorder.bookmark(_WATCHED) or []
        still_down = []

        async def probe(group: list[str]) -> None:
            site, error = group
            for entry in self._recorder.draw(_IN_GROUP, 1, site=site, error=error):
                if await self._works(entry):
                    count = self._recorder.retry(_IN_GROUP, site=site, error=error)
                    _log.info("%s: %d given up (%s) are due again", entry.source, count, error)
                else:
                    still_down.append(group)

        await for_each(watched, probe, at_once=min(len(watched), 16))
        if len(still_down) < len(watched):
            self._recorder.set_bookmark(_WATCHED, still_down)

    async def _one_works(self, is_fit: Callable[[Entry], bool], suspects: set[str]) -> bool | None:
        works = None
        for entry in islice(self._candidates(is_fit, suspects), _TRIES):
            if works := await self._works(entry):
                self.last_good = entry.locator
                break
        return works

    def _candidates(self, is_fit: Callable[[Entry], bool], suspects: set[str]) -> Iterator[Entry]:
        if self.last_good and (latest := self._recorder.entry(self.last_good)):
            yield latest
        for failures in ("failures = 0", f"failures AND NOT {GIVEN_UP}"):
            for entry in self._recorder.draw(f"{CAPTURED} AND {failures}", _CANDIDATES):
                is_new = entry.locator != self.last_good and entry.locator not in suspects
                if is_new and is_fit(entry):
                    yield entry

    async def _works(self, entry: Entry) -> bool:
        try:
            await self._fetch(entry)
        except (RefusedError, UnavailableError) as error:
            _log.info("%s: the probe %s has failed: %s", entry.source, entry.locator, error)
            return False
        return True
