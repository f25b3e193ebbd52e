"""`withdraw`: the one command that asks before it acts."""

from __future__ import annotations

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.options import CorpusFolder, Json, argument
from kpcorpus.errors import KpcorpusError, UsageError

if TYPE_CHECKING:
    from kpcorpus.workflows import WithdrawnDocument, WithdrawResult

_NAMES_SHOWN = 5

Documents = Annotated[
    list[str], argument("DOCUMENT", "A document's name, URL, DOI or OAI identifier.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def withdraw(
    folder: CorpusFolder, documents: Documents, yes: Yes = False, json: Json = False
) -> None:
    """Erase documents from a corpus for good, and never fetch them again."""
    from kpcorpus import workflows

    # No bars, which would draw over the question.
    result = workflows.withdraw(
        folder, documents, confirm=None if yes else _ask, progress=terminal.Lines()
    )
    if not result.documents:
        raise KpcorpusError("Nothing was withdrawn.")
    terminal.print_result(result, partial(_print_withdrawal, folder), json)


def _ask(documents: tuple[WithdrawnDocument, ...]) -> bool:
    for document in documents:
        terminal.warn(f"{document.document}  {document.title or ''}".rstrip())
        if others := document.other_names:
            more = len(others) - _NAMES_SHOWN
            shown = ", ".join(others[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
            terminal.warn(f"  and the same text as {shown}")
    typer.echo(
        "Erase this from raw/ and the dataset? It cannot be undone. [y/N] ", nl=False, err=True
    )
    if not (answer := sys.stdin.readline()):
        typer.echo(err=True)
        raise UsageError("No answer came, so nothing was withdrawn. In a script, pass --yes.")
    return answer.strip().lower() in ("y", "yes")


def _print_withdrawal(folder: Path, result: WithdrawResult) -> None:
    for document in result.documents:
        terminal.say(f"Withdrew {document.document}")
    for path in result.still_in:
        terminal.say(f"Its text may still be in {path}, which is yours to edit.")
    terminal.say("Backups, exports and trained models are not changed.")
    where = f"The Hub's {result.repo} still has" if result.repo else "The Hub still has"
    terminal.say(
        f"{where} it in every version that was published with it. `kpcorpus publish "
        f"{shlex.quote(str(folder))}` takes it out of the latest. To erase it from earlier commits "
        "and tags too, delete the repository on the Hub, and publish again."
    )
