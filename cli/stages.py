"""The commands that bring a corpus up to date: `crawl`, `build` and `run`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import (
    INCOMPLETE,
    AllowLocal,
    AllowShrink,
    CorpusFolder,
    CrawlLimit,
    Full,
    Json,
    Scheduler,
    Workers,
)
from kpcorpus.cli.sharing import print_publish
from kpcorpus.cli.summary import print_build

if TYPE_CHECKING:
    from kpcorpus.crawlers import CrawlResult, SourceCrawl


LONG_LIST = 20  # of sources, past which the quiet ones are left out
_COUNTS = ("new", "changed", "unchanged", "deleted", "failed", "refused")


def crawl(
    folder: CorpusFolder,
    full: Full = False,
    limit: CrawlLimit = None,
    allow_local: AllowLocal = False,
    allow_shrink: AllowShrink = False,
    json: Json = False,
) -> None:
    """Fetch what is new, changed or failed before."""
    from kpcorpus import crawlers

    with terminal.progress() as progress:
        result = crawlers.crawl(
            folder,
            full=full,
            limit=limit,
            allow_local=allow_local,
            allow_shrink=allow_shrink,
            allow_failures=True,
            progress=progress,
        )
    terminal.print_result(result, print_crawl, json)
    if not result.complete:
        raise typer.Exit(INCOMPLETE)


def print_crawl(result: CrawlResult) -> None:
    """Of many sources, those with the most news and the total. Every problem is named."""
    sources = result.sources
    if len(sources) > LONG_LIST:
        sources = tuple(sorted(filter(_news, sources), key=_news, reverse=True)[:LONG_LIST])
    rows = [[each.name, *(getattr(each, count) for count in _COUNTS)] for each in sources]
    if len(result.sources) > LONG_LIST:
        totals = (sum(getattr(each, count) for each in result.sources) for count in _COUNTS)
        rows.append([f"all {len(result.sources):,} sources", *totals])
    terminal.print_table(("source", *_COUNTS), rows)
    for source in result.sources:
        if source.problem:
            how = "could not be crawled" if source.state == "failed" else "is incomplete"
            terminal.warn(f"{source.name} {how}: {source.problem}")


def _news(source: SourceCrawl) -> int:
    return source.new + source.changed + source.deleted + source.failed


def build(
    folder: CorpusFolder,
    workers: Workers = None,
    scheduler: Scheduler = None,
    allow_shrink: AllowShrink = False,
    json: Json = False,
) -> None:
    """Make the dataset from what has been crawled."""
    from kpcorpus import builders

    with terminal.progress() as progress:
        result = builders.build(
            folder,
            workers=workers,
            scheduler=scheduler,
            allow_shrink=allow_shrink or None,
            progress=progress,
        )
    terminal.print_result(result, print_build, json)


def run(
    folder: CorpusFolder,
    full: Full = False,
    limit: CrawlLimit = None,
    allow_local: AllowLocal = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    allow_shrink: AllowShrink = False,
    json: Json = False,
) -> None:
    """Crawl, build, and publish if configured: what a scheduler calls."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.run(
            folder,
            full=full,
            limit=limit,
            allow_local=allow_local,
            workers=workers,
            scheduler=scheduler,
            allow_shrink=allow_shrink,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
    else:
        print_crawl(result.crawl)
        terminal.say()
        said = result.publish.warnings if result.publish else ()  # before the upload
        unsaid = tuple(warning for warning in result.build.warnings if warning not in said)
        print_build(replace(result.build, warnings=unsaid))
        if result.publish:
            print_publish(result.publish)
    if not result.crawl.complete:
        raise typer.Exit(INCOMPLETE)
