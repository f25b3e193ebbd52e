"""The commands that start and look after a corpus."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import typer
from rich.filesize import decimal

from kpcorpus.cli import terminal
from kpcorpus.cli.options import (
    Contact,
    CorpusFolder,
    Json,
    SourceOptions,
    argument,
    flag,
    option,
    with_flags,
)
from kpcorpus.cli.stages import SOURCES_SHOWN, print_build, print_crawl, print_drops
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.wording import command_line, counted, listed

if TYPE_CHECKING:
    from kpcorpus.workflows import SourceStatus, WithdrawnDocument

_NAMES_SHOWN = 5
_RECIPES = (
    "How records are cleaned: theses for any abstracts, news for articles, or papyrus-2022 or "
    "kptimes-2019 as in those papers. [default: the one that suits the sources]"
)


@with_flags
def init(
    folder: CorpusFolder,
    recipe: Annotated[str | None, option("NAME", _RECIPES)] = None,
    contact: Contact = None,
    license: Annotated[str | None, option("ID", "The dataset's licence, as in cc-by-4.0.")] = None,
    repo: Annotated[str | None, option("OWNER/NAME", "Where to publish on Hugging Face.")] = None,
    json: Json = False,
    **sources: Unpack[SourceOptions],
) -> None:
    """Start a corpus: write DIR/corpus.toml. Source flags may be repeated and mixed."""
    from kpcorpus import workflows
    from kpcorpus.config.recipes import recipe_named

    options = _in_python(sources, recipe=recipe, contact=contact, license=license, repo=repo)
    with terminal.progress() as progress:
        result = workflows.init(folder, **options, progress=progress)
    if json:
        terminal.print_json(result)
        return
    terminal.say(
        f"Wrote {result.path}, with {counted(len(result.sources), 'source')}: "
        f"{listed(result.sources, _NAMES_SHOWN)}.",
        f"It will give: {recipe_named(result.recipe).description} (recipe: {result.recipe})",
        *result.notes,
        f"Next: {command_line('run', folder)}",
    )


@with_flags
def add(
    folder: CorpusFolder,
    contact: Contact = None,
    corrections: Annotated[
        list[Path] | None, option("SHEET", "A sheet from `inspect --out` that you have checked.")
    ] = None,
    json: Json = False,
    **sources: Unpack[SourceOptions],
) -> None:
    """Add sources or checked sheets to DIR/corpus.toml. Source flags may be repeated and mixed."""
    from kpcorpus import workflows

    if corrections and (sources or contact):
        raise UsageError("Add sheets and sources in two commands.")
    if corrections:
        result = workflows.add_corrections(folder, corrections)
        done = f"The sheets are named in {result.path}, and every build reads them."
    else:
        options = _in_python(sources, contact=contact)
        with terminal.progress() as progress:
            result = workflows.add(folder, **options, progress=progress)
        done = f"Added {', '.join(result.sources)} to {result.path}."
    if json:
        terminal.print_json(result)
        return
    step = command_line("build" if corrections else "run", folder)
    terminal.say(done, *result.notes, f"Next: {step}")


def _in_python(sources: SourceOptions, **options: Any) -> dict[str, Any]:
    """Give the source flags the names that they have in `kpcorpus.workflows`."""
    options |= sources
    options["oai_set"] = options.pop("set", None)
    options["obey_robots"] = not options.pop("ignore_robots", False)
    return options


def demo(
    folder: Annotated[Path, argument("DIR", "Where to make the corpus.")] = Path("kpcorpus-demo"),
    json: Json = False,
) -> None:
    """Crawl a made-up repository on this machine, and build its dataset."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.demo(folder, progress=progress)
    if json:
        terminal.print_json(result)
        return
    terminal.say("Crawled a made-up repository, served on this machine.\n")
    print_crawl(result.crawl)
    terminal.say()
    print_build(result.build)
    terminal.say("\nA sample row:")
    row = result.sample
    classes = zip(row["keyphrases"], row["prmu"], strict=True)
    shown = {name: row[name] for name in ("document", "language", "title", "abstract")}
    shown["keyphrases"] = "; ".join(f"{keyphrase} ({prmu})" for keyphrase, prmu in classes)
    shown[""] = "The text has P: the phrase, R: all its words, M: some of them, U: none."
    terminal.print_fields(shown.items())
    terminal.say(
        f"\nOpen {result.report} in a browser. Then try:",
        f"  {command_line('status', folder)}",
        f"  {command_line('inspect', folder, 'demo:12345/47')}  # why this record was dropped",
        "  kpcorpus inspect URL --contact YOUR_EMAIL  # what a real repository would give",
    )


def status(
    folder: CorpusFolder,
    everything: Annotated[bool, flag("--all", "Of many sources, show the healthy too.")] = False,
    json: Json = False,
) -> None:
    """Show each source's health, and the dataset's size."""
    from kpcorpus import workflows

    result = workflows.status(folder)
    if json:
        terminal.print_json(result)
        return
    if everything or len(result.sources) <= SOURCES_SHOWN:
        _print_sources(result.sources, with_failures=True)
    else:
        _print_troubled_sources(result.sources)
    if result.rows is None or result.documents is None:
        step = "build" if any(source.captured for source in result.sources) else "run"
        terminal.say(f"\nNo dataset yet. Run: {command_line(step, folder)}")
    else:
        size = f"{counted(result.rows, 'row')} from {counted(result.documents, 'document')}"
        terminal.say(f"\nThe dataset has {size}.")
        print_drops(result.dropped or {})


def _print_troubled_sources(sources: Sequence["SourceStatus"]) -> None:
    states = Counter(source.state for source in sources).most_common()
    terminal.say(f"{len(sources):,} sources: {', '.join(f'{n:,} {state}' for state, n in states)}.")
    troubled = [source for source in sources if source.advice]
    troubled.sort(key=lambda source: (source.days_stale, source.failed_crawls), reverse=True)
    if troubled:
        terminal.say()
        _print_sources(troubled[:SOURCES_SHOWN], with_failures=False)
    if rest := troubled[SOURCES_SHOWN:]:
        terminal.say(f"\nAlso: {', '.join(source.name for source in rest)}.")
    terminal.say("\nWith --all, every source is shown, with the pages that failed.")


def _print_sources(sources: Sequence["SourceStatus"], *, with_failures: bool) -> None:
    header = "source", "kind", "state", "last success (UTC)", "days old", "fetched", "to retry"
    rows = []
    for one in sources:
        when = f"{one.last_success:%Y-%m-%d %H:%M}" if one.last_success else "never"
        counts = one.days_stale, one.captured, one.to_retry, one.given_up
        rows.append((one.name, one.kind, one.state, when, *counts))
    terminal.print_table((*header, "given up"), rows)
    for one in sources:
        if one.advice:
            times = f" ({one.failed_crawls:,} crawls in a row)" if one.failed_crawls > 1 else ""
            problem = one.problem or "Its last crawl has not ended."
            terminal.say(f"\n{one.name}{times}: {problem}", f"  What to do: {one.advice}")
        if with_failures and one.failures:
            _print_failures(one)


def _print_failures(source: "SourceStatus") -> None:
    if not source.advice:
        terminal.say(f"\n{source.name}: these failed:")
    for failure in source.failures:
        wait = " (given up for now; --full tries it again)" if failure.given_up else ""
        terminal.say(f"  {failure.locator}: {failure.error}{wait}")
    if more := source.to_retry + source.given_up - len(source.failures):
        terminal.say(f"  and {more:,} more")


def compact(folder: CorpusFolder, json: Json = False) -> None:
    """Free disk space by deleting old versions of records."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.compact(folder, progress=progress)
    if json:
        terminal.print_json(result)
        return
    terminal.say(
        f"Deleted {counted(result.captures_dropped, 'old version')} of records.",
        f"raw/ had {decimal(result.bytes_before)} in {counted(result.segments_before, 'file')}, "
        f"and has {decimal(result.bytes_after)} in {counted(result.segments_after, 'file')}.",
    )


def withdraw(
    folder: CorpusFolder,
    documents: Annotated[
        list[str], argument("DOCUMENT", "A document's name, URL, DOI or OAI identifier.")
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before erasing.")] = False,
    json: Json = False,
) -> None:
    """Erase documents for good, and never fetch them again."""
    from kpcorpus import workflows

    progress = terminal.Lines()  # bars would draw over the question
    result = workflows.withdraw(folder, documents, confirm=None if yes else _ask, progress=progress)
    if not result.documents:
        raise KpcorpusError("Nothing was withdrawn.")
    if json:
        terminal.print_json(result)
        return
    where = f"{result.repo} on the Hub" if result.repo else "If you have published it, the Hub"
    terminal.say(
        *(f"Withdrew {document.document}" for document in result.documents),
        *(f"Its text may still be in {path}, which is yours to edit." for path in result.still_in),
        "Backups, exports and trained models are not changed.",
        f"{where} still has it in every version that was published with it. "
        f"`{command_line('publish', folder)}` takes it out of the latest. To erase it from earlier "
        "commits and tags too, delete the repository on the Hub, and publish again.",
    )


def _ask(documents: Sequence["WithdrawnDocument"]) -> bool:
    for document in documents:
        terminal.warn(f"{document.document}  {document.title or ''}".rstrip())
        if document.other_names:
            terminal.warn(f"  and the same text as {listed(document.other_names, _NAMES_SHOWN)}")
    question = "Erase this from the corpus and its dataset? It cannot be undone. [y/N] "
    typer.echo(question, nl=False, err=True)
    if not (answer := sys.stdin.readline()):
        typer.echo(err=True)
        raise UsageError("No answer came, so nothing was withdrawn. In a script, pass --yes.")
    return answer.strip().lower() in ("y", "yes")
