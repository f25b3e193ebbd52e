"""`crawl`: bring the raw store up to date with every source."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

from kpcorpus.config.sources import Source
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.losses import Losses
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.recorder import Appender, Outcome, Recorder, next_crawl
from kpcorpus.store.upkeep import repair

log = get_logger(__name__)


@dataclass(frozen=True)
class SourceCrawl:
    """What happened to one source's pages, records or files in one crawl."""

    name: str
    new: int
    changed: int
    unchanged: int  # checked again, and found the same
    deleted: int
    failed: int  # another crawl may get them
    refused: int  # for good: forbidden by robots.txt, too large, unreadable
    problem: str | None  # why the source is incomplete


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
    progress: Progress = SILENT,
) -> CrawlResult:
    """Fetch what is new, changed or failed before, from every source of the corpus in `folder`.

    `full` checks everything again. `limit` stops each source after that many pages, records or
    files. `allow_local` lets a release, a redirect or a sitemap lead to private addresses.
    `allow_shrink` lets a mass of records disappear at once, which is otherwise held.

    A source that cannot be crawled at all raises `KpcorpusError`, once the others have had
    their turn. Whatever was fetched is kept, however the crawl ends.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"The limit must be at least 1, not {limit}.")
    corpus = Corpus.open(folder)
    _require_contact(corpus)
    with corpus.lock("crawl"), open_ledger(corpus.raw, create=True) as ledger:
        damaged = _repair(ledger, full, progress)
        number, crawls, errors = next_crawl(ledger), [], {}
        with Appender(ledger) as appender:
            for source in corpus.settings.sources:
                recorder = Recorder(appender, source.name, number)
                is_only = len(corpus.settings.sources) == 1
                losses = Losses(source, recorder, allow_shrink=allow_shrink, is_only_source=is_only)
                context = CrawlContext(corpus, recorder, losses, progress, full, limit, allow_local)
                try:
                    crawls.append(_crawl_source(source, context))
                except KpcorpusError as error:
                    errors[source.name] = error
    _raise_together(errors)
    return CrawlResult(not any(done.problem for done in crawls), tuple(crawls), damaged)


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


def _crawl_source(source: Source, context: CrawlContext) -> SourceCrawl:
    recorder = context.recorder
    recorder.start()
    log.info("%s: crawl %d begins", source.name, recorder.crawl)
    try:
        resolve_name(source.crawler)(source, context)
    except KpcorpusError as error:
        log.warning("%s: cannot be crawled: %s", source.name, error)
        log.debug("%s: where it failed", source.name, exc_info=True)
        recorder.finish(str(error))
        raise
    if context.losses.problem:
        context.incomplete(context.losses.problem)
    count, example = recorder.still_missing()
    if example:
        context.incomplete(f"{count:,} still missing, such as {example.locator} ({example.error}).")
    problem = " ".join(context.problems) or None
    recorder.finish(problem)
    counts = {outcome: recorder.outcomes[outcome] for outcome in get_args(Outcome)}
    log.info("%s: %s", source.name, ", ".join(f"{n:,} {outcome}" for outcome, n in counts.items()))
    return SourceCrawl(source.name, **counts, problem=problem)


def _raise_together(errors: dict[str, KpcorpusError]) -> None:
    if errors:
        message = "\n".join(f"{name}: {error}" for name, error in errors.items())
        wrong_call = any(isinstance(error, UsageError) for error in errors.values())
        raise UsageError(message) if wrong_call else KpcorpusError(message)
