"""`kpcorpus rebuild`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import INCOMPLETE, AllowLocal, Contact, Json, Workers

if TYPE_CHECKING:
    from kpcorpus.workflows import RebuildResult


def rebuild(
    release: Annotated[
        str,
        typer.Argument(metavar="RELEASE", help="A urls/ folder, a dataset folder or a Hub id."),
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to rebuild in.")],
    archive: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The web archive to ask, if not the release's."),
    ] = None,
    delay: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="Between requests to a host. [default: 1]"),
    ] = None,
    contact: Contact = None,
    allow_local: AllowLocal = False,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Fetch, build and verify a dataset that was released as URLs."""
    from kpcorpus import workflows

    with terminal.progress() as progress:
        result = workflows.rebuild(
            release,
            folder,
            archive=archive,
            delay=delay,
            contact=contact,
            allow_local=allow_local,
            workers=workers,
            progress=progress,
        )
    for note in result.notes:
        terminal.warn(note)
    if json:
        terminal.print_json(result)
    else:
        _print_rebuild(result)
    if result.changed or result.missing:
        raise typer.Exit(INCOMPLETE)


def _print_rebuild(result: "RebuildResult") -> None:
    terminal.say(
        f"{result.verified:,} verified, {result.changed:,} changed, {result.missing:,} missing."
    )
    for example in result.examples:
        terminal.say(f"  {example.status}  {example.document}: {example.detail}")
    if result.examples:
        terminal.say(f"They are all listed in {result.report}.")
    if result.missing:
        terminal.say("The same command again asks only for the missing ones.")
    terminal.say(f"The dataset is in {result.dataset}." if result.dataset else "Nothing was built.")
