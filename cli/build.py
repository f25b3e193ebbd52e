"""`kpcorpus build`"""

from __future__ import annotations

from typing import TYPE_CHECKING

from kpcorpus.cli import terminal
from kpcorpus.cli.options import AllowShrink, CorpusFolder, Json, Scheduler, Workers

if TYPE_CHECKING:
    from kpcorpus.builders import BuildResult, Changes
    from kpcorpus.stats import Stats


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
    if json:
        terminal.print_json(result)
    else:
        print_build(result)


def print_build(result: BuildResult) -> None:
    _print_records(result.stats)
    terminal.say()
    _print_configs(result.stats)
    terminal.say()
    for source, labels in result.stats.site_labels.items():
        terminal.say(f"Site labels removed from {source}: {'; '.join(labels)}")
    terminal.say(f"Wrote {result.dataset}: {describe_changes(result.changes)}")
    for warning in result.warnings:
        terminal.warn(f"warning: {warning}")


def describe_changes(changes: Changes) -> str:
    return (
        f"{changes.added:,} documents added, {changes.changed:,} changed, "
        f"{changes.removed:,} removed, {changes.unchanged:,} unchanged."
    )


def _print_records(stats: Stats) -> None:
    dropped = [(f"dropped: {reason}", count) for reason, count in stats.dropped.items()]
    terminal.print_table(
        ["records", f"{stats.records:,}"], [*dropped, ("documents", stats.documents)]
    )


def _print_configs(stats: Stats) -> None:
    splits = list(stats.configs["multilingual"])
    terminal.print_table(
        ["config", *splits],
        (
            [config, *(found[split].rows if split in found else 0 for split in splits)]
            for config, found in stats.configs.items()
        ),
    )
