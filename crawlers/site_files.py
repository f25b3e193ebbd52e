"""Reading the files in which a site opts out for all its pages, also those stored long ago."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import GONE
from kpcorpus.crawlers.http.robots import text_of
from kpcorpus.crawlers.http.tasks import for_each
from kpcorpus.opt_outs import rules_on_training
from kpcorpus.records import Capture
from kpcorpus.store.site_files import (
    Reservation,
    SiteFiles,
    site_of,
    store_site_files,
    stored_site_files,
)

TDMREP = "/.well-known/tdmrep.json"
_FEW_SITES = 20  # these are asked in every crawl
_DAYS_FOR_MANY = 7
_MOST_RESERVATIONS = 1000


class SiteFilesReader:
    """Reads robots.txt and tdmrep.json in every crawl, so that a late opt-out reaches old pages.

    `found_at` is the list that named the source's pages, if one did.
    """

    def __init__(
        self, context: CrawlContext, web: Fetcher, found_at: str | None, is_wanted: bool
    ) -> None:
        self._context = context
        self._web = web
        self._is_wanted = is_wanted
        self._found_at = found_at
        self._ledger = context.recorder.appender.ledger
        self._stored = stored_site_files(self._ledger, context.recorder.source)
        self._seen: set[str] = set()
        if is_wanted and not self._stored:  # as in a corpus from before these were read
            entries = self._ledger.entries(context.recorder.source)
            for site in {site_of(entry.locator) for entry in entries if entry.captured}:
                self._store(site, SiteFiles())

    async def read_for(self, url: str) -> None:
        """Read the files of a page's site, unless they are up to date."""
        site = site_of(url)
        if not self._is_wanted or site in self._seen or not self._is_due(site):
            return
        self._seen.add(site)
        files = self._stored.get(site, SiteFiles())
        with suppress(RefusedError, UnavailableError):  # what was read before stays
            files = _with_robots(files, await self._web.robots_txt(site, self._found_at))
            reply = await self._web.fetch(
                site + TDMREP, found_at=self._found_at, retry_if=lambda _: False, obey_robots=False
            )
            files = _with_reservations(files, reply)
        self._store(site, replace(files, read_at=datetime.now(UTC)))

    async def read_the_rest(self) -> None:
        await for_each(list(self._stored), self.read_for, at_once=_FEW_SITES)

    def _is_due(self, site: str) -> bool:
        read_at = self._stored[site].read_at if site in self._stored else None
        is_one_of_few = len(self._stored) <= _FEW_SITES
        return is_one_of_few or not read_at or self._context.is_overdue(read_at, _DAYS_FOR_MANY)

    def _store(self, site: str, files: SiteFiles) -> None:
        self._stored[site] = files
        store_site_files(self._context.recorder, site, files)


def _with_robots(files: SiteFiles, reply: Capture | None) -> SiteFiles:
    """Take the opt-outs from a robots.txt. An error or a wall ends none of the earlier ones."""
    if reply is None or reply.status not in (200, *GONE) or text_of(reply).lstrip().startswith("<"):
        return files
    return replace(files, robots=rules_on_training(text_of(reply)))


def _with_reservations(files: SiteFiles, reply: Capture) -> SiteFiles:
    if reply.status in GONE:
        return replace(files, reservations=())
    try:
        rules = json.loads(reply.body) if reply.status == 200 else None
    except (ValueError, RecursionError):
        return files
    if not isinstance(rules, list):
        return files
    stated = (
        Reservation(rule["location"], str(rule.get("tdm-reservation")) in ("1", "True"))
        for rule in rules[:_MOST_RESERVATIONS]
        if isinstance(rule, dict) and isinstance(rule.get("location"), str)
    )
    return replace(
        files, reservations=tuple(rule for rule in stated if rule.location.isprintable())
    )
