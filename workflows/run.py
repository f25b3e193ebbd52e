"""`run`: the whole job, as a scheduler calls it."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders import BuildResult, PublishResult, build, publish
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers import CrawlResult, crawl
from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import SILENT, Progress


@dataclass(frozen=True)
class RunResult:
    crawl: CrawlResult
    build: BuildResult
    publish: PublishResult | None  # None without `[publish]`, and after an incomplete crawl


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

    The options are those of `crawl` and `build`. An incomplete crawl is built, since nothing that
    it failed to fetch is taken for deleted, but it is not published.
    """
    crawled = crawl(
        folder,
        full=full,
        limit=limit,
        allow_local=allow_local,
        allow_shrink=allow_shrink,
        progress=progress,
    )
    try:
        built = build(
            folder,
            workers=workers,
            scheduler=scheduler,
            allow_shrink=allow_shrink,
            progress=progress,
        )
    except KpcorpusError:
        for source in crawled.sources:  # often the cause
            if source.problem:
                progress.note(f"{source.name} is incomplete: {source.problem}")
        raise
    return RunResult(crawled, built, _publish_if_due(folder, crawled, progress))


def _publish_if_due(
    folder: str | Path, crawled: CrawlResult, progress: Progress
) -> PublishResult | None:
    if Corpus.open(folder).settings.publish is None:
        return None
    if not crawled.complete:
        progress.note("Not published, because the crawl is incomplete.")
        return None
    try:
        return publish(folder, progress=progress)
    except KpcorpusError:
        progress.note("The dataset was built, but not published.")
        raise
