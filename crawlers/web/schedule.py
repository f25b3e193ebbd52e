"""Which listed pages are due: the new, the changed and the failed, and at a sweep all of them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from kpcorpus.crawlers.job import Job
from kpcorpus.sources import WebSource
from kpcorpus.store.ledger import Entry


@dataclass(frozen=True)
class Schedule:
    """Each field is the number of a crawl. Pages not asked for since then are due.

    So a sweep that is killed or limited needs no resuming: the next crawl finds the rest due.
    """

    check_captured: int
    retry_given_up: int

    @classmethod
    def of(cls, source: WebSource, job: Job, *, pages_change: bool) -> Self:
        sweep = _latest_sweep(source, job)
        retry = max(sweep, _latest_rules(source, job))
        # Giving up spares a schedule. It helps neither a rebuild nor a source with nothing yet.
        if job.rebuilding or not job.recorder.count_captured():
            retry = job.recorder.crawl
        return cls(sweep if pages_change else 0, retry)

    def is_due(self, known: Entry | None, version: str | None) -> bool:
        if known is None or known.deleted:
            return True
        if known.given_up:
            return known.checked_crawl < self.retry_given_up
        if known.failures or not known.captured or known.version != version:
            return True
        return known.checked_crawl < self.check_captured


def _latest_sweep(source: WebSource, job: Job) -> int:
    now = datetime.now(UTC)
    sweep = job.recorder.bookmark("sweep") or {"crawl": 0, "started_at": now.isoformat()}
    age = (now - datetime.fromisoformat(sweep["started_at"])) / timedelta(days=1)
    if job.full or (age >= source.sweep_days and not job.rebuilding):
        sweep = {"crawl": job.recorder.crawl, "started_at": now.isoformat()}
    job.recorder.set_bookmark("sweep", sweep)
    return int(sweep["crawl"])


def _latest_rules(source: WebSource, job: Job) -> int:
    """The crawl since which the settings that can cost a page have been as they are now."""
    rules = source.model_dump(include={"obey_robots", "archive", "at"})
    rules["allow_local"] = job.allow_local
    latest = job.recorder.bookmark("permissions") or {"crawl": 0, "rules": {}}
    # A rule that an older kpcorpus did not write down has not changed.
    crawl = int(latest["crawl"]) if rules | latest["rules"] == rules else job.recorder.crawl
    job.recorder.set_bookmark("permissions", {"crawl": crawl, "rules": rules})
    return crawl
