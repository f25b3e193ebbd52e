"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

INCOMPLETE = 3  # exit status: something is still missing that another run may get

CorpusFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The corpus folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes to build with. [default: all cores]"),
]
Contact = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Your e-mail address, for the User-Agent.")
]
AllowLocal = Annotated[
    bool,
    typer.Option(
        "--allow-local", help="Let a release, a redirect or a sitemap lead to private addresses."
    ),
]
