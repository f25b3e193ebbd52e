"""`run`: the whole job, as a scheduler calls it."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders import BuildResult, build
from kpcorpus.crawlers import CrawlResult, crawl
from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import SILENT, Progress


@dataclass(frozen=True)
class RunResult:
    crawl: CrawlResult
    build: BuildResult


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
    """Crawl, then build. The options are those of `crawl` and `build`.

    An incomplete crawl is built too: nothing that it failed to fetch is taken for deleted.
    """
    crawled = crawl(folder, full=full, limit=limit, allow_local=allow_local, progress=progress)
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
    return RunResult(crawled, built)
