"""`run`: the whole job, as a scheduler calls it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kpcorpus.builders import BuildResult, PublishResult, build, publish
from kpcorpus.builders.build import build_with
from kpcorpus.builders.pipeline.ahead import parsing_ahead
from kpcorpus.builders.sharing.published import RestoredError
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers import CrawlResult, crawl
from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.health import incomplete_crawls_in_a_row
from kpcorpus.store.ledger import open_ledger

MAX_RUNS_UNPUBLISHED = 2  # in a row, while waiting for a complete crawl


@dataclass(frozen=True)
class RunResult:
    crawl: CrawlResult
    build: BuildResult
    publish: PublishResult | None  # None without `[publish]`, and while it is held back


def run(
    folder: str | Path,
    *,
    full: bool = False,
    limit: int | None = None,
    allow_local: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    allow_shrink: bool = False,
    progress: Progress = SILENT,
) -> RunResult:
    """Crawl, build, and publish if `[publish]` is set.

    The options are those of `crawl`, `build` and `publish`. A source that fails keeps what it had,
    and the rest is built. Publishing waits for a complete crawl, but for at most two runs in a row.
    """
    make = partial(
        build,
        folder,
        workers=workers,
        scheduler=scheduler,
        allow_shrink=allow_shrink,
        progress=progress,
    )
    corpus = Corpus.open(folder)
    # Beside a crawl of the web, which may take hours, workers would only hold memory.
    is_local = not scheduler and all(source.kind == "files" for source in corpus.settings.sources)
    with parsing_ahead(corpus, progress, workers if is_local else 1) as ahead:
        with ahead.watching():
            crawled = crawl(
                folder,
                full=full,
                limit=limit,
                allow_local=allow_local,
                allow_shrink=allow_shrink,
                allow_failures=True,
                progress=progress,
            )
        try:
            if ahead.workers.executor:
                built = build_with(ahead.workers, Corpus.open(folder), allow_shrink, ahead)
            else:
                built = make()
        except KpcorpusError:
            for source in crawled.sources:  # often the cause
                if source.problem:
                    progress.note(f"{source.name} is incomplete: {source.problem}")
            raise
    try:
        published = _publish_if_due(folder, crawled, allow_shrink, progress)
    except RestoredError:
        progress.note(
            "Splits and withdrawals are restored from the Hub, and the build is repeated."
        )
        built = make()
        published = _publish_if_due(folder, crawled, allow_shrink, progress)
    return RunResult(crawled, built, published)


def _publish_if_due(
    folder: str | Path, crawled: CrawlResult, allow_shrink: bool, progress: Progress
) -> PublishResult | None:
    corpus = Corpus.open(folder)
    if corpus.settings.publish is None:
        return None
    if why := _why_wait(corpus, crawled):
        progress.note(f"Not published, because the crawl is incomplete. {why}")
        return None
    try:
        return publish(folder, allow_shrink=allow_shrink, progress=progress)
    except RestoredError:
        raise
    except KpcorpusError:
        progress.note("The dataset was built, but not published.")
        raise


def _why_wait(corpus: Corpus, crawled: CrawlResult) -> str | None:
    if crawled.complete:
        return None
    if any(source.state == "limited" for source in crawled.sources):
        return "It stopped at --limit."
    with open_ledger(corpus.raw) as ledger:
        if incomplete_crawls_in_a_row(ledger) > MAX_RUNS_UNPUBLISHED:
            return None
    return f"After {MAX_RUNS_UNPUBLISHED} such runs in a row, the next publishes all the same."
