"""`kpcorpus demo`."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.build import print_build
from kpcorpus.cli.crawl import print_crawl
from kpcorpus.cli.options import Json

if TYPE_CHECKING:
    from kpcorpus.workflows import DemoResult

DemoFolder = Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the corpus.")]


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
