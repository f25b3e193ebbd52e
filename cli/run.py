"""`kpcorpus run`"""

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.build import print_build
from kpcorpus.cli.crawl import print_crawl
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
from kpcorpus.cli.publish import print_publish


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
        print_build(result.build)
        if result.publish:
            print_publish(result.publish)
    if not result.crawl.complete:
        raise typer.Exit(INCOMPLETE)
