"""The commands that bring a corpus up to date, `crawl`, `build` and `run`, and their summaries."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import (
    INCOMPLETE,
    BuildOptions,
    CorpusFolder,
    CrawlOptions,
    Json,
    RunOptions,
    with_flags,
)
from kpcorpus.cli.sharing import describe_changes, print_publish
from kpcorpus.wording import counted, listed

if TYPE_CHECKING:
    from kpcorpus.builders import BuildResult
    from kpcorpus.crawlers import CrawlResult, SourceCrawl
    from kpcorpus.dataset.stats import Estimate, SourceStats, Stats

SOURCES_SHOWN = 20  # of more, only those that need a look
_VALUES_SHOWN = 6
_CRAWL_COUNTS = ("new", "changed", "unchanged", "deleted", "failed", "refused")
_CONFIGS = {"multilingual": "All languages.", "joined": "Each document's languages in one row."}


@with_flags
def crawl(folder: CorpusFolder, json: Json = False, **options: Unpack[CrawlOptions]) -> None:
    """Fetch the records that are new, have changed, or failed before."""
    from kpcorpus import crawlers

    with terminal.progress() as progress:
        result = crawlers.crawl(folder, **options, allow_failures=True, progress=progress)
    terminal.print_result(result, print_crawl, json)
    if not result.complete:
        raise typer.Exit(INCOMPLETE)


@with_flags
def build(folder: CorpusFolder, json: Json = False, **options: Unpack[BuildOptions]) -> None:
    """Make the dataset from the records that have been fetched."""
    from kpcorpus import builders

    with terminal.progress() as progress:
        result = builders.build(folder, **options, progress=progress)
    terminal.print_result(result, print_build, json)


@with_flags
def run(folder: CorpusFolder, json: Json = False, **options: Unpack[RunOptions]) -> None:
    """Crawl, build, and publish if corpus.toml says where."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.run(folder, **options, progress=progress)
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


def print_crawl(result: "CrawlResult") -> None:
    """Print each source's counts and every problem. Of many sources, only the busiest count."""

    def activity(source: "SourceCrawl") -> int:
        return source.new + source.changed + source.deleted + source.failed

    shown, total = list(result.sources), []
    if len(shown) > SOURCES_SHOWN:
        sums = (sum(getattr(source, count) for source in shown) for count in _CRAWL_COUNTS)
        total = [[f"all {len(shown):,} sources", *sums]]
        shown = sorted(filter(activity, shown), key=activity, reverse=True)[:SOURCES_SHOWN]
    rows = [[source.name, *(getattr(source, count) for count in _CRAWL_COUNTS)] for source in shown]
    terminal.print_table(("source", *_CRAWL_COUNTS), rows + total)
    for source in result.sources:
        if source.problem:
            how = "could not be crawled" if source.state == "failed" else "is incomplete"
            terminal.warn(f"{source.name} {how}: {source.problem}")


def print_build(result: "BuildResult") -> None:
    """Print where the records went, by reason and by source, and the rows that they made."""
    stats = result.stats
    terminal.say(f"{counted(stats.records, 'record')} gave {counted(stats.documents, 'document')}.")
    print_drops(stats.dropped)
    if len(stats.sources) > 1:
        _print_sources(stats.sources)
    splits = list(stats.configs["multilingual"])
    rows = (
        [name, *(own[split].rows if split in own else 0 for split in splits), _CONFIGS.get(name)]
        for name, own in stats.configs.items()
    )
    terminal.say()
    terminal.print_table(["rows", *splits, ""], rows)
    print_opt_outs(stats.opt_outs)
    terminal.say()
    for line in _findings(stats):
        terminal.say(line)
    terminal.say(f"Wrote {result.dataset}: {describe_changes(result.changes)}")
    for warning in result.warnings:
        terminal.warn(f"warning: {warning}")


def print_drops(dropped: Mapping[str, int]) -> None:
    from kpcorpus.builders.sharing.glossary import code_meaning

    terminal.print_counts(["dropped as", "records"], dropped, code_meaning)


def print_opt_outs(opt_outs: Mapping[str, int]) -> None:
    from kpcorpus.builders.sharing.glossary import opt_out_meaning

    terminal.print_counts(["opt-out", "documents"], opt_outs, opt_out_meaning)


def _print_sources(sources: Mapping[str, "SourceStats"]) -> None:
    """Print each source's yield. Of many sources, all but the poorest share one line."""
    groups = {name: [source] for name, source in sources.items()}
    if len(sources) > 2 * SOURCES_SHOWN:
        names = sorted(sources, key=lambda n: sources[n].documents / max(sources[n].records, 1))
        shown, others = names[:SOURCES_SHOWN], names[SOURCES_SHOWN:]
        groups = {name: groups[name] for name in shown}
        groups[f"{len(others):,} others"] = [sources[name] for name in others]
    rows = []
    for name, group in groups.items():
        records, documents = sum(s.records for s in group), sum(s.documents for s in group)
        dropped = sum((Counter(source.dropped) for source in group), Counter[str]())
        share = f"{documents / records:.1%}" if records else ""
        commonest = "".join(f"{reason} ({count:,})" for reason, count in dropped.most_common(1))
        rows.append([name, records, documents, share, commonest])
    terminal.say()
    terminal.print_table(["source", "records", "documents", "kept", "most often dropped as"], rows)


def _findings(stats: "Stats") -> Iterator[str]:
    labelled = list(stats.site_labels.items())
    for source, labels in labelled[:_VALUES_SHOWN]:
        yield f"Not keyphrases, since most records of {source} have them: {'; '.join(labels)}"
    if others := labelled[_VALUES_SHOWN:]:
        yield f"stats.json has such `site_labels` for {counted(len(others), 'more source')}."
    if stats.licenses.keys() - {"unknown"}:
        licenses = (f"{name} ({count:,})" for name, count in stats.licenses.items())
        yield f"Documents by licence: {listed(licenses, _VALUES_SHOWN)}"
    if stats.opted_out:
        yield (
            f"{counted(stats.opted_out, 'document is', 'documents are')} from sites that refuse "
            "mining or training. To drop such documents, set `drop_opted_out = true` under [build]."
        )
    if checked := stats.checked:
        yield f"Checked rows: {_estimate(checked)}"
        for number, one in enumerate(checked.checkers if checked.checkers[1:] else (), start=1):
            yield f"Checker {number}: {_estimate(one)}"
        if checked.shared:
            yield checked.agreement
    if stats.corrected_rows:
        yield f"Corrected rows: {stats.corrected_rows:,}"


def _estimate(one: "Estimate") -> str:
    low, high = one.interval
    return (
        f"{one.right:,} of {one.rows:,} were right ({one.right / one.rows:.0%}). Weighted by "
        f"source and language, that is {one.share:.0%} (95% interval: {low:.0%} to {high:.0%})."
    )
