"""The commands that start and look after a corpus: `init`, `add`, `compact` and `demo`."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import Contact, CorpusFolder, Json, argument, flag, option
from kpcorpus.cli.stages import print_crawl
from kpcorpus.cli.summary import print_build
from kpcorpus.errors import UsageError

if TYPE_CHECKING:
    from kpcorpus.workflows import AddResult, DemoResult


DemoFolder = Annotated[Path, argument("DIR", "Where to make the corpus.")]
Preset = Annotated[
    list[str] | None, option("NAME", "papyrus, papyrus-2022, pubmed, kptimes or jptimes.")
]
Oai = Annotated[
    list[str] | None,
    option("URL|FILE", "An OAI-PMH endpoint, a repository's home page, or a file of them."),
]
Urls = Annotated[list[str] | None, option("[SPLIT=]FILE", "A list of URLs.")]
Files = Annotated[
    list[Path] | None,
    option("PATH", "A file, folder or archive of exports, tables, pages or WARCs."),
]
Sitemap = Annotated[list[str] | None, option("URL", "A sitemap, whose pages are crawled.")]
Site = Annotated[
    list[str] | None, option("URL", "A news site, whose feeds and sitemaps are followed.")
]
OaiSet = Annotated[
    list[str] | None, typer.Option("--set", metavar="SET", help="Harvest only this OAI-PMH set.")
]
IgnoreRobots = Annotated[
    bool, flag("--ignore-robots", "For a site's owners and those with permission.")
]


def init(
    folder: CorpusFolder,
    preset: Preset = None,
    oai: Oai = None,
    urls: Urls = None,
    files: Files = None,
    sitemap: Sitemap = None,
    site: Site = None,
    recipe: Annotated[
        str | None, option("NAME", "theses, news, papyrus-2022 or kptimes-2019.")
    ] = None,
    contact: Contact = None,
    oai_set: OaiSet = None,
    ignore_robots: IgnoreRobots = False,
    license: Annotated[
        str | None, option("ID", "The dataset's licence, such as cc-by-4.0.")
    ] = None,
    repo: Annotated[str | None, option("OWNER/NAME", "The Hub repository to publish to.")] = None,
    json: Json = False,
) -> None:
    """Start a corpus: write DIR/corpus.toml. Source flags may be repeated and mixed."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.init(
            folder,
            preset=preset,
            oai=oai,
            urls=urls,
            files=files,
            sitemap=sitemap,
            site=site,
            recipe=recipe,
            contact=contact,
            oai_set=oai_set,
            obey_robots=not ignore_robots,
            license=license,
            repo=repo,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
        return
    terminal.say(f"Wrote {result.path}, with the recipe {result.recipe}.")
    _print_next_run(result.notes, folder)


def add(
    folder: CorpusFolder,
    preset: Preset = None,
    oai: Oai = None,
    urls: Urls = None,
    files: Files = None,
    sitemap: Sitemap = None,
    site: Site = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The source's name. [default: its host]"),
    ] = None,
    contact: Contact = None,
    oai_set: OaiSet = None,
    ignore_robots: IgnoreRobots = False,
    corrections: Annotated[
        list[Path] | None, option("SHEET", "A checked sheet of `inspect`, for builds to read.")
    ] = None,
    json: Json = False,
) -> None:
    """Add sources or checked sheets to DIR/corpus.toml. Source flags may be repeated and mixed."""
    from kpcorpus import workflows

    if corrections:
        if any((preset, oai, urls, files, sitemap, site, name, contact, oai_set, ignore_robots)):
            raise UsageError("Add sheets and sources in two commands.")
        result = workflows.add_corrections(folder, corrections)
        terminal.print_result(result, _print_added_sheets, json)
        return
    with terminal.progress() as progress:
        result = workflows.add(
            folder,
            preset=preset,
            oai=oai,
            urls=urls,
            files=files,
            sitemap=sitemap,
            site=site,
            name=name,
            contact=contact,
            oai_set=oai_set,
            obey_robots=not ignore_robots,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
        return
    terminal.say(f"Added {', '.join(result.sources)} to {result.path}.")
    _print_next_run(result.notes, folder)


def _print_added_sheets(result: "AddResult") -> None:
    for note in result.notes:
        terminal.say(note)
    terminal.say(f"The sheets are named in {result.path}, and every build reads them.")
    terminal.say(f"Next: kpcorpus build {shlex.quote(str(result.path.parent))}")


def _print_next_run(notes: tuple[str, ...], folder: Path) -> None:
    for note in notes:
        terminal.say(note)
    terminal.say(f"Next: kpcorpus run {shlex.quote(str(folder))}")


def compact(folder: CorpusFolder, json: Json = False) -> None:
    """Drop superseded captures from the raw store, and merge its small segments."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.compact(folder, progress=progress)
    if json:
        terminal.print_json(result)
        return
    terminal.say(f"Superseded captures dropped: {result.captures_dropped:,}")
    terminal.print_table(
        ("", "segments", "MB"),
        [
            ("before", result.segments_before, result.bytes_before / 1e6),
            ("after", result.segments_after, result.bytes_after / 1e6),
        ],
    )


def demo(folder: DemoFolder = Path("kpcorpus-demo"), json: Json = False) -> None:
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
    _print_sample(result.sample)
    _print_next_steps(result)


def _print_sample(row: dict[str, Any]) -> None:
    keyphrases = zip(row["keyphrases"], row["prmu"], strict=True)
    shown = {name: row[name] for name in ("document", "language", "title", "abstract")}
    shown["keyphrases"] = "; ".join(f"{keyphrase} ({prmu})" for keyphrase, prmu in keyphrases)
    terminal.say("\nA sample row:")
    for name, value in shown.items():
        label = f"  {name:<12}"
        terminal.say(textwrap.fill(value, 96, initial_indent=label, subsequent_indent=" " * 14))
    terminal.say(" " * 14 + "P, R, M, U: present in the text, reordered, mixed or unseen")


def _print_next_steps(result: "DemoResult") -> None:
    folder = shlex.quote(str(result.folder))
    terminal.say(f"\nOpen {result.report} in a browser. Then try:")
    terminal.say(f"  kpcorpus status {folder}")
    terminal.say(f"  kpcorpus inspect {folder} demo:12345/47  # why this record was dropped")
    terminal.say("  kpcorpus inspect URL --contact YOUR_EMAIL  # what a real repository would give")
