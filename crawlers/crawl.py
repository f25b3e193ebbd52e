"""`crawl`: bring the raw store up to date with every source."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.edits import Edits
from kpcorpus.crawlers.http.fetcher import Web
from kpcorpus.crawlers.http.tasks import for_each, started
from kpcorpus.crawlers.judge import Judge
from kpcorpus.crawlers.visits import SourceCrawl, Visit
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.appender import COMMIT_SECONDS, Appender
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.recorder import Recorder
from kpcorpus.store.upkeep import repair

MAX_SOURCES_AT_ONCE = 256
_MAX_SOURCES_SHOWN = 8


@dataclass(frozen=True)
class CrawlResult:
    """`complete` is false if something is missing that another crawl may get."""

    complete: bool
    sources: tuple[SourceCrawl, ...]
    damaged_segments: tuple[str, ...]  # set aside, so that their documents are fetched again


def crawl(
    folder: str | Path,
    *,
    full: bool = False,
    limit: int | None = None,
    allow_local: bool = False,
    allow_shrink: bool = False,
    allow_failures: bool = False,
    progress: Progress = SILENT,
) -> CrawlResult:
    """Fetch what is new, changed or failed before, from every source of the corpus in `folder`.

    `full` checks everything again. `limit` stops each source after that many pages, records or
    files. `allow_local` lets a release, a redirect or a sitemap lead to private addresses.
    `allow_shrink` lets a mass of records disappear at once, which is otherwise held.

    A source that cannot be crawled at all raises `KpcorpusError`, once the others have had their
    turn. With `allow_failures` it is only marked in the result, unless every source has failed.
    Whatever was fetched is kept, however the crawl ends.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"The limit must be at least 1, not {limit}.")
    corpus = Corpus.open(folder)
    _require_contact(corpus)
    sources = [source for source in corpus.settings.sources if not source.paused]
    with corpus.lock("crawl"), open_ledger(corpus.raw, create=True, even_if_lost=full) as ledger:
        damaged = _repair(ledger, full, progress)
        shown = progress if len(sources) <= _MAX_SOURCES_SHOWN else _Total(progress)
        number, visits = ledger.next_crawl(), []
        with Appender(ledger) as appender:
            for source in sources:
                recorder = Recorder(appender, source.name, number)
                recorder.start()
                edits = Edits(source, recorder)
                judge = Judge(recorder, edits, allow_shrink=allow_shrink)
                options = shown, full, limit, allow_local
                context = CrawlContext(corpus, recorder, edits, judge, *options)
                visits.append(Visit(source, context))
            appender.commit()
            _make(visits, appender, corpus.settings.contact)
    failed = [visit for visit in visits if visit.error]
    if failed and (not allow_failures or len(failed) == len(visits)):
        raise _one_error(failed)
    results = tuple(visit.result for visit in visits)
    return CrawlResult(not any(result.problem for result in results), results, damaged)


def _require_contact(corpus: Corpus) -> None:
    if corpus.settings.lacks_contact:
        raise UsageError(
            "A site's owners must be able to reach whoever crawls it. Add a first line to "
            f'{corpus.folder / SETTINGS_FILE}, such as: contact = "you@example.org"'
        )


def _repair(ledger: Ledger, full: bool, progress: Progress) -> tuple[str, ...]:
    damaged = tuple(map(str, repair(ledger, read_all=full)))
    for path in damaged:
        progress.note(f"The segment {path} is damaged. Its documents will be fetched again.")
    return damaged


def _make(visits: Sequence[Visit], appender: Appender, contact: str | None) -> None:
    """Crawl the sources on disk in turn, and then those on the web side by side."""
    for visit in visits:
        if not visit.needs_web:
            visit.make()
    if on_web := [visit for visit in visits if visit.needs_web]:
        from kpcorpus.crawlers.http.engine import with_web  # Scrapy takes a second to load

        with_web(partial(_make_together, on_web, appender), contact=contact)


async def _make_together(visits: Sequence[Visit], appender: Appender, web: Web) -> None:
    crawling = for_each(visits, lambda visit: visit.make_on(web), at_once=MAX_SOURCES_AT_ONCE)
    async with started([crawling, _keep_committing(appender)]) as tasks:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*ended)


async def _keep_committing(appender: Appender) -> None:
    """Save what has arrived even while the spiders wait, since a kill may come at any time."""
    while True:
        await asyncio.sleep(COMMIT_SECONDS)
        appender.commit_if_due()


def _one_error(failed: Sequence[Visit]) -> Exception:
    for visit in failed:
        if visit.error and not isinstance(visit.error, KpcorpusError):
            return visit.error
    lines = [f"{visit.source.name}: {visit.error}" for visit in failed[:_MAX_SOURCES_SHOWN]]
    if more := len(failed) - len(lines):
        lines.append(f"And {more:,} more sources, which `kpcorpus status` lists.")
    wrong_call = any(isinstance(visit.error, UsageError) for visit in failed)
    return (UsageError if wrong_call else KpcorpusError)("\n".join(lines))


class _Total:
    """Shows the tasks of many sources as one bar, since a bar for each would not fit a screen."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._tasks: dict[str, tuple[int, int]] = {}
        self._done = self._total = 0

    def update(self, task: str, done: int, total: int | None) -> None:
        was_done, old_total = self._tasks.get(task, (0, 0))
        self._tasks[task] = done, total or done
        self._done += done - was_done
        self._total += (total or done) - old_total
        self._progress.update("Crawling", self._done, self._total)

    def note(self, message: str) -> None:
        self._progress.note(message)
