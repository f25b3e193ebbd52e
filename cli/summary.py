"""What a build prints: where the records went, by reason and by source, and the rows they made."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from kpcorpus.cli import terminal
from kpcorpus.cli.sharing import describe_changes

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

    from kpcorpus.builders import BuildResult
    from kpcorpus.dataset.stats import Estimate, SourceStats, Stats

_MANY_SOURCES, _SOURCES_SHOWN = 40, 20
_VALUES_SHOWN = 6


def print_build(result: BuildResult) -> None:
    stats = result.stats
    counts = [(f"dropped: {reason}", count) for reason, count in stats.dropped.items()]
    terminal.print_table(
        ["records", f"{stats.records:,}"], [*counts, ("documents", stats.documents)]
    )
    terminal.say()
    if len(stats.sources) > 1:
        _print_sources(stats.sources)
    _print_configs(stats)
    for line in _findings(stats):
        terminal.say(line)
    terminal.say(f"Wrote {result.dataset}: {describe_changes(result.changes)}")
    for warning in result.warnings:
        terminal.warn(f"warning: {warning}")


def _print_sources(sources: Mapping[str, SourceStats]) -> None:
    """Of many, those that yield least, and the others in one line."""
    groups = {name: [source] for name, source in sources.items()}
    if len(sources) > _MANY_SOURCES:
        names = sorted(sources, key=lambda n: sources[n].documents / max(sources[n].records, 1))
        shown, others = names[:_SOURCES_SHOWN], names[_SOURCES_SHOWN:]
        groups = {name: groups[name] for name in shown}
        groups[f"{len(others):,} others"] = [sources[name] for name in others]
    header = ["source", "records", "documents", "yield", "most often dropped as"]
    terminal.print_table(header, ([name, *_source_cells(group)] for name, group in groups.items()))
    terminal.say()


def _source_cells(sources: list[SourceStats]) -> list[object]:
    records, documents = (
        sum(getattr(s, name) for s in sources) for name in ("records", "documents")
    )
    dropped = sum((Counter(source.dropped) for source in sources), Counter[str]())
    commonest = "".join(f"{reason} ({count:,})" for reason, count in dropped.most_common(1))
    return [records, documents, f"{documents / records:.1%}" if records else "", commonest]


def _print_configs(stats: Stats) -> None:
    splits = list(stats.configs["multilingual"])
    rows = (
        [config, *(found[split].rows if split in found else 0 for split in splits)]
        for config, found in stats.configs.items()
    )
    terminal.print_table(["config", *splits], rows)
    terminal.say()


def _findings(stats: Stats) -> Iterator[str]:
    labelled = list(stats.site_labels.items())
    for source, labels in labelled[:_VALUES_SHOWN]:
        yield f"Site labels removed from {source}: {'; '.join(labels)}"
    if others := labelled[_VALUES_SHOWN:]:
        yield f"stats.json has the site labels of {len(others):,} more."
    if stats.licenses.keys() - {"unknown"}:
        yield f"Licences: {_commonest(stats.licenses)}"
    if stats.opt_outs:
        yield f"Opt-outs: mining is refused for {stats.opted_out:,}. {_commonest(stats.opt_outs)}"
    if checked := stats.checked:
        yield f"Checked rows: {_estimate(checked)}"
        for number, one in enumerate(checked.checkers if checked.checkers[1:] else (), start=1):
            yield f"Checker {number}: {_estimate(one)}"
        if checked.shared:
            yield checked.agreement
    if stats.corrected_rows:
        yield f"Corrected rows: {stats.corrected_rows:,}"


def _estimate(one: Estimate) -> str:
    low, high = one.interval
    return (
        f"{one.right:,} of {one.rows:,} were right ({one.right / one.rows:.0%}). Weighted by "
        f"source and language, that is {one.share:.0%} (95% interval: {low:.0%} to {high:.0%})."
    )


def _commonest(counts: Mapping[str, int]) -> str:
    listed = [f"{name} {count:,}" for name, count in counts.items()]
    return ", ".join(listed[:_VALUES_SHOWN]) + ", …" * (len(listed) > _VALUES_SHOWN)
