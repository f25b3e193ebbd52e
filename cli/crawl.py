"""`kpcorpus crawl`."""

from typing import TYPE_CHECKING

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import INCOMPLETE, AllowLocal, CorpusFolder, CrawlLimit, Full, Json

if TYPE_CHECKING:
    from kpcorpus.crawlers import CrawlResult

_COUNTS = ("new", "changed", "unchanged", "deleted", "failed", "refused")


def crawl(
    folder: CorpusFolder,
    full: Full = False,
    limit: CrawlLimit = None,
    allow_local: AllowLocal = False,
    json: Json = False,
) -> None:
    """Fetch what is new, changed or failed before."""
    from kpcorpus import crawlers

    with terminal.progress() as progress:
        result = crawlers.crawl(
            folder, full=full, limit=limit, allow_local=allow_local, progress=progress
        )
    if json:
        terminal.print_json(result)
    else:
        print_crawl(result)
    if not result.complete:
        raise typer.Exit(INCOMPLETE)


def print_crawl(result: "CrawlResult") -> None:
    terminal.print_table(
        ("source", *_COUNTS),
        (
            [source.name, *(getattr(source, count) for count in _COUNTS)]
            for source in result.sources
        ),
    )
    for source in result.sources:
        if source.problem:
            terminal.warn(f"{source.name} is incomplete: {source.problem}")
