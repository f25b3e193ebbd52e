"""`crawl`: bring the raw store up to date with every source."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from kpcorpus.config.sources import FilesSource, Source
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.context import Job
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recorder import Appender, Recorder, next_crawl
from kpcorpus.store.upkeep import repair

# By kind of source. They are named, not imported, because Scrapy takes a second to load.
SPIDERS = {
    "pages": "kpcorpus.crawlers.pages:PagesSpider",
    "wayback": "kpcorpus.crawlers.wayback.spider:WaybackSpider",
    "oai": "kpcorpus.crawlers.oai.harvest:OaiSpider",
}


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
    progress: Progress = SILENT,
) -> CrawlResult:
    """Fetch what is new, changed or failed before, from every source of the corpus in `folder`.

    `full` checks everything again. `limit` stops each source after that many pages, records or
    files. `allow_local` lets a release, a redirect or a sitemap lead to private addresses.

    A source that cannot be crawled at all raises `KpcorpusError`, once the others have had
    their turn. Whatever was fetched is kept, however the crawl ends.
    """
    if limit is not None and limit < 1:
        raise UsageError(f"The limit must be at least 1, not {limit}.")
    corpus = Corpus.open(folder)
    _require_contact(corpus)
    with corpus.lock("crawl"), open_ledger(corpus.raw, create=True) as ledger:
        damaged = tuple(map(str, repair(ledger, read_all=full)))
        for path in damaged:
            progress.note(f"The segment {path} is damaged. Its documents will be fetched again.")
        crawls, errors = [], []
        number = next_crawl(ledger)
        with Appender(ledger) as appender:
            for source in corpus.settings.sources:
                recorder = Recorder(appender, source.name, number)
                try:
                    job = Job(corpus, recorder, progress, full, limit, allow_local)
                    crawls.append(_crawl_source(source, job))
                except KpcorpusError as error:
                    recorder.finish(str(error))
                    errors.append((source.name, error))
    if errors:
        wrong_call = any(isinstance(error, UsageError) for _, error in errors)
        message = "\n".join(f"{name}: {error}" for name, error in errors)
        raise UsageError(message) if wrong_call else KpcorpusError(message)
    return CrawlResult(not any(done.problem for done in crawls), tuple(crawls), damaged)


def _require_contact(corpus: Corpus) -> None:
    settings = corpus.settings
    if not settings.contact and not all(isinstance(each, FilesSource) for each in settings.sources):
        raise UsageError(
            "A site's owners must be able to reach whoever crawls it. Add a first line to "
            f'{corpus.folder / SETTINGS_FILE}, such as: contact = "you@example.org"'
        )


def _crawl_source(source: Source, job: Job) -> SourceCrawl:
    recorder = job.recorder
    recorder.start()
    if isinstance(source, FilesSource):
        from kpcorpus.crawlers.files.disk import read_files

        read_files(source, job)
    else:
        from kpcorpus.crawlers.http.engine import run_spider

        run_spider(resolve_name(SPIDERS[source.kind]), source, job)
    count, example = recorder.still_missing()
    if example:
        job.incomplete(f"{count:,} still missing, such as {example.locator} ({example.error}).")
    problem = " ".join(job.problems) or None
    recorder.finish(problem)
    counts = recorder.outcomes
    return SourceCrawl(
        name=source.name,
        new=counts["new"],
        changed=counts["changed"],
        unchanged=counts["unchanged"],
        deleted=counts["deleted"],
        failed=counts["failed"],
        refused=counts["refused"],
        problem=problem,
    )
