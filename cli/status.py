"""`kpcorpus status`."""

import shlex
from typing import TYPE_CHECKING

from kpcorpus.cli import terminal
from kpcorpus.cli.options import CorpusFolder, Json

if TYPE_CHECKING:
    from kpcorpus.workflows import SourceStatus


def status(folder: CorpusFolder, json: Json = False) -> None:
    """Show the sources, their last crawls and failures, and the dataset's rows."""
    from kpcorpus import workflows

    result = workflows.status(folder)
    if json:
        terminal.print_json(result)
        return
    header = ("source", "kind", "last crawl (UTC)", "state", "captured", "to retry", "given up")
    terminal.print_table(header, map(_row, result.sources))
    for source in result.sources:
        _print_failures(source)
    terminal.say()
    if result.dropped is None:
        step = "build" if any(source.captured for source in result.sources) else "run"
        terminal.say(f"No dataset yet. Run: kpcorpus {step} {shlex.quote(str(folder))}")
        return
    terminal.say(f"Dataset: {result.rows:,} rows from {result.documents:,} documents.")
    if result.dropped:
        counts = (f"{count:,} {reason}" for reason, count in result.dropped.items())
        terminal.say(f"Dropped: {', '.join(counts)}.")


def _row(source: "SourceStatus") -> tuple[object, ...]:
    when = source.last_crawl and f"{source.last_crawl:%Y-%m-%d %H:%M}"
    counts = source.captured, source.to_retry, source.given_up
    return source.name, source.kind, when, source.state, *counts


def _print_failures(source: "SourceStatus") -> None:
    if source.problem or source.failures:
        terminal.say(f"\n{source.name}: {source.problem or 'these failed:'}")
    for failure in source.failures:
        wait = " (given up until the next sweep)" if failure.given_up else ""
        terminal.say(f"  {failure.locator}: {failure.error}{wait}")
    if more := source.to_retry + source.given_up - len(source.failures):
        terminal.say(f"  and {more:,} more")
