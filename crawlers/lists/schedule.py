"""Which of a listing's pages are due."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from kpcorpus.config.sources import WebSource
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import Entry
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)


@dataclass(frozen=True)
class Schedule:
    """Each field is the number of a crawl. Pages not asked for since then are due.

    So a sweep that is killed or limited needs no resuming: the next crawl finds the rest due.
    """

    check_captured: int
    retry_given_up: int

    @classmethod
    def of(cls, source: WebSource, context: CrawlContext, *, pages_change: bool) -> Self:
        sweep = _latest_sweep(source, context)
        retry = max(sweep, _latest_rules(source, context))
        # Giving up spares a schedule. It helps neither a rebuild nor a source with nothing yet.
        if context.rebuilding or not context.recorder.count_captured():
            retry = context.recorder.crawl
        return cls(sweep if pages_change else 0, retry)

    def is_due(self, known: Entry | None, version: str | None) -> bool:
        if known is None or known.deleted:
            return True
        if known.given_up:
            return known.checked_crawl < self.retry_given_up
        if known.failures or not known.captured or known.version != version:
            return True
        return known.checked_crawl < self.check_captured


def is_from_first_release(recorder: Recorder) -> bool:
    """0.1.0 took walls for pages, and gave pages up in an outage."""
    return "knows_walls" not in (recorder.bookmark("permissions") or {"knows_walls": True})


def _latest_sweep(source: WebSource, context: CrawlContext) -> int:
    now = datetime.now(UTC)
    sweep = context.recorder.bookmark("sweep") or {"crawl": 0, "started_at": now.isoformat()}
    is_overdue = context.is_overdue(datetime.fromisoformat(sweep["started_at"]), source.sweep_days)
    if context.full or (is_overdue and not context.rebuilding):
        why = "asked for" if context.full else f"the last: {sweep['started_at']}"
        _log.info("%s: a sweep begins (%s)", source.name, why)
        sweep = {"crawl": context.recorder.crawl, "started_at": now.isoformat()}
    context.recorder.set_bookmark("sweep", sweep)
    return int(sweep["crawl"])


def _latest_rules(source: WebSource, context: CrawlContext) -> int:
    """The crawl since which the settings that can cost a page have been as they are now."""
    rules = source.model_dump(include={"obey_robots", "archive", "at"})
    rules["allow_local"] = context.allow_local
    latest = context.recorder.bookmark("permissions") or {"crawl": 0, "rules": {}}
    # A rule that an older kpcorpus did not write down has not changed.
    crawl = int(latest["crawl"])
    if rules | latest["rules"] != rules or is_from_first_release(context.recorder):
        _log.info("%s: the rules have changed, so pages given up are due", source.name)
        crawl = context.recorder.crawl
    latest = {"crawl": crawl, "rules": rules, "knows_walls": True}
    context.recorder.set_bookmark("permissions", latest)
    return crawl
