"""`status`: where a corpus stands."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from kpcorpus.config.sources import Source
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import redacted
from kpcorpus.dataset.schema import STATS_FILE, Dataset
from kpcorpus.outputs import readable_version
from kpcorpus.store.health import Health, health_of_sources
from kpcorpus.store.ledger import (
    CAPTURED,
    GIVEN_UP,
    TO_RETRY,
    CrawlRecord,
    Ledger,
    has_ledger,
    open_ledger,
)

CrawlState = Literal["never crawled", "unfinished", "incomplete", "complete", "paused"]
_FAILURES_SHOWN = 5


@dataclass(frozen=True)
class Failure:
    """A page, record or file that the last attempt did not get."""

    locator: str
    error: str
    given_up: bool  # until the next check of every record


@dataclass(frozen=True)
class SourceStatus:
    """One source's health. An `unfinished` crawl is still running, or was killed."""

    name: str
    kind: str
    state: CrawlState = "never crawled"
    last_crawl: datetime | None = None  # when it began
    problem: str | None = None
    captured: int = 0
    to_retry: int = 0
    given_up: int = 0
    failures: tuple[Failure, ...] = ()  # the first few
    last_success: datetime | None = None  # when its last complete crawl began
    days_stale: int = 0  # since then, or else since its first crawl
    failed_crawls: int = 0  # in a row
    advice: str | None = None  # what to do about `problem`


@dataclass(frozen=True)
class StatusResult:
    """The sources, and the dataset as last built. Before a build, its counts are None."""

    recipe: str
    sources: tuple[SourceStatus, ...]
    documents: int | None = None
    rows: int | None = None
    dropped: dict[str, int] | None = None


def status(folder: str | Path) -> StatusResult:
    """Describe the corpus in `folder`. It takes no lock, so it also works during a crawl."""
    corpus = Corpus.open(folder)
    settings = corpus.settings
    if has_ledger(corpus.raw):
        with open_ledger(corpus.raw) as ledger:
            health = health_of_sources(ledger)
            sources = tuple(
                _source_status(source, health.get(source.name), ledger)
                for source in settings.sources
            )
    else:
        sources = tuple(SourceStatus(source.name, source.kind) for source in settings.sources)
    if not (readable_version(corpus.dataset) / STATS_FILE).exists():
        return StatusResult(settings.recipe, sources)
    stats = Dataset.open(corpus.folder).stats
    return StatusResult(settings.recipe, sources, stats.documents, stats.rows, stats.dropped)


def _source_status(source: Source, health: Health | None, ledger: Ledger) -> SourceStatus:
    crawl = ledger.last_crawl(source.name)
    if crawl is None or health is None:
        return SourceStatus(source.name, source.kind)
    failed = [
        entry
        for condition in (TO_RETRY, GIVEN_UP)
        for entry in ledger.select(source.name, condition, _FAILURES_SHOWN)
    ]
    return SourceStatus(
        name=source.name,
        kind=source.kind,
        state="paused" if source.paused else _state(crawl),
        last_crawl=crawl.started_at,
        problem=crawl.problem and redacted(crawl.problem),
        captured=ledger.count(source.name, CAPTURED),
        to_retry=ledger.count(source.name, TO_RETRY),
        given_up=ledger.count(source.name, GIVEN_UP),
        failures=tuple(
            Failure(redacted(entry.locator), redacted(entry.error or ""), entry.given_up)
            for entry in failed[:_FAILURES_SHOWN]
        ),
        last_success=health.last_success,
        days_stale=health.days_stale,
        failed_crawls=health.failed_crawls,
        advice=None if source.paused else health.advice,
    )


def _state(crawl: CrawlRecord) -> CrawlState:
    if crawl.finished_at is None:
        return "unfinished"
    return "incomplete" if crawl.problem else "complete"
