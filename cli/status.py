"""The command `status`, which stays readable with hundreds of sources."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from kpcorpus.cli import terminal
from kpcorpus.cli.options import CorpusFolder, Json, flag
from kpcorpus.cli.stages import LONG_LIST

if TYPE_CHECKING:
    from kpcorpus.workflows import SourceStatus, StatusResult

_HEADER = (
    "source",
    "kind",
    "state",
    "last success (UTC)",
    "days stale",
    "captured",
    "to retry",
    "given up",
)


def status(
    folder: CorpusFolder,
    everything: Annotated[bool, flag("--all", "Of many sources, show the healthy too.")] = False,
    json: Json = False,
) -> None:
    """Show each source's health, what to do about it, and the dataset's rows."""
    from kpcorpus import workflows

    result = workflows.status(folder)
    if json:
        terminal.print_json(result)
        return
    if everything or len(result.sources) <= LONG_LIST:
        terminal.print_table(_HEADER, map(_row, result.sources))
        for source in result.sources:
            _print_trouble(source)
            _print_failures(source)
    else:
        _print_those_in_trouble(result.sources)
    terminal.say()
    _print_dataset(result, folder)


def _print_those_in_trouble(sources: Sequence[SourceStatus]) -> None:
    states = Counter(source.state for source in sources).most_common()
    terminal.say(f"{len(sources):,} sources: {', '.join(f'{n:,} {state}' for state, n in states)}.")
    troubled = [source for source in sources if source.advice]
    troubled.sort(key=lambda source: (source.days_stale, source.failed_crawls), reverse=True)
    if troubled:
        terminal.say()
        terminal.print_table(_HEADER, map(_row, troubled[:LONG_LIST]))
    for source in troubled[:LONG_LIST]:
        _print_trouble(source)
    if rest := troubled[LONG_LIST:]:
        terminal.say(f"\nAlso: {', '.join(source.name for source in rest)}.")
    terminal.say("\nWith --all, every source is shown, with the pages that failed.")


def _row(source: SourceStatus) -> tuple[object, ...]:
    when = f"{source.last_success:%Y-%m-%d %H:%M}" if source.last_success else "never"
    counts = source.captured, source.to_retry, source.given_up
    return source.name, source.kind, source.state, when, source.days_stale, *counts


def _print_trouble(source: SourceStatus) -> None:
    if source.advice:
        times = f" ({source.failed_crawls:,} crawls in a row)" if source.failed_crawls > 1 else ""
        terminal.say(f"\n{source.name}{times}: {source.problem or 'Its last crawl has not ended.'}")
        terminal.say(f"  What to do: {source.advice}")


def _print_failures(source: SourceStatus) -> None:
    if source.failures and not source.advice:
        terminal.say(f"\n{source.name}: these failed:")
    for failure in source.failures:
        wait = " (given up until the next sweep)" if failure.given_up else ""
        terminal.say(f"  {failure.locator}: {failure.error}{wait}")
    if more := source.to_retry + source.given_up - len(source.failures):
        terminal.say(f"  and {more:,} more")


def _print_dataset(result: StatusResult, folder: Path) -> None:
    if result.dropped is None:
        step = "build" if any(source.captured for source in result.sources) else "run"
        terminal.say(f"No dataset yet. Run: kpcorpus {step} {shlex.quote(str(folder))}")
        return
    terminal.say(f"Dataset: {result.rows:,} rows from {result.documents:,} documents.")
    if result.dropped:
        counts = (f"{count:,} {reason}" for reason, count in result.dropped.items())
        terminal.say(f"Dropped: {', '.join(counts)}.")
