"""`kpcorpus diff`"""

from pathlib import Path
from typing import Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.build import describe_changes
from kpcorpus.cli.options import Json

_SIGNS = {"added": "+", "changed": "~", "removed": "-"}


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A dataset or corpus folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A later one.")],
    json: Json = False,
) -> None:
    """List the documents added (+), changed (~) and removed (-) between two datasets."""
    from kpcorpus import builders

    changes = builders.diff(old, new)
    if json:
        terminal.print_json(changes)
        return
    for kind, documents in changes.documents.items():
        for document in documents:
            terminal.say(f"{_SIGNS[kind]} {document}")
    terminal.say(describe_changes(changes))
