"""`kpcorpus inspect`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.inspect_document import print_inspection
from kpcorpus.cli.inspect_url import inspect_url
from kpcorpus.cli.options import Contact, Json
from kpcorpus.errors import UsageError

Target = Annotated[
    str, typer.Argument(metavar="URL|DIR", help="A repository's address, or a corpus folder.")
]
Document = Annotated[
    str | None,
    typer.Argument(metavar="[DOCUMENT]", help="A document's name, key or URL, or a row's id."),
]
Sample = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Records to try from URL, or lines of DIR's sheet."),
]
Out = Annotated[
    Path | None, typer.Option(metavar="FILE.csv", help="DIR: write a sheet of random rows.")
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="DIR: draw another sample.")]
Dropped = Annotated[bool, typer.Option("--dropped", help="DIR: sample the dropped records.")]
OaiSet = Annotated[str | None, typer.Option("--set", metavar="SPEC", help="URL: one OAI-PMH set.")]
IgnoreRobots = Annotated[
    bool,
    typer.Option("--ignore-robots", help="URL: for a site's owners and those with permission."),
]


def inspect(
    target: Target,
    document: Document = None,
    sample: Sample = None,
    out: Out = None,
    seed: Seed = None,
    dropped: Dropped = False,
    oai_set: OaiSet = None,
    contact: Contact = None,
    ignore_robots: IgnoreRobots = False,
    json: Json = False,
) -> None:
    """Show what a repository would give, or why a document became what it is."""
    for_url = {"--set": oai_set, "--contact": contact, "--ignore-robots": ignore_robots}
    for_sheet = {"--out": out, "--seed": seed is not None, "--dropped": dropped}
    if "://" in target:
        _refuse("a URL", {"DOCUMENT": document, **for_sheet})
        inspect_url(
            target,
            oai_set=oai_set,
            sample=sample,
            contact=contact,
            obey_robots=not ignore_robots,
            json=json,
        )
    elif not Path(target).is_dir():
        raise UsageError(f"{target} is neither a folder nor an address that starts with https://.")
    elif document is not None:
        _refuse("DOCUMENT", {"--sample": sample, **for_sheet, **for_url})
        _inspect_document(target, document, json)
    elif out is not None:
        _refuse("a folder", for_url)
        _write_sheet(target, out, sample, seed or 0, dropped, json)
    else:
        raise UsageError(
            f"Name a document, or ask for a sheet: kpcorpus inspect {target} "
            f"--sample {sample or 100} --out sample.csv"
        )


def _refuse(beside: str, options: Mapping[str, object]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise UsageError(f"{given[0]} cannot be used with {beside}.")


def _inspect_document(folder: str, document: str, json: bool) -> None:
    from kpcorpus import workflows

    with terminal.progress() as progress:
        inspection = workflows.inspect_document(folder, document, progress=progress)
    if json:
        terminal.print_json(inspection)
    else:
        print_inspection(inspection)


def _write_sheet(
    folder: str, out: Path, size: int | None, seed: int, dropped: bool, json: bool
) -> None:
    from kpcorpus import workflows

    result = workflows.inspect_sample(folder, out=out, size=size or 100, seed=seed, dropped=dropped)
    if json:
        terminal.print_json(result)
    else:
        terminal.say(f"Wrote {result.rows:,} {'drops' if dropped else 'rows'} to {result.path}")
