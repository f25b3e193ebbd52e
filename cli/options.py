"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DATA_HELP = "A corpus or dataset folder, a Hub id, or a Parquet, JSON lines or Papyrus TSV file."

Config = Annotated[
    str | None, typer.Option(metavar="NAME", help="The dataset's config. [default: multilingual]")
]
Split = Annotated[str, typer.Option(metavar="NAME", help="The dataset's split.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N rows.")]
Language = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="The language of rows that state none. [default: en]"),
]
ProtocolName = Annotated[
    str, typer.Option("--protocol", metavar="NAME", help="standard, papyrus or kptimes.")
]


INCOMPLETE = 3  # exit status: something is still missing that another run may get

CorpusFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The corpus folder.")]
Data = Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)]
OneSplit = Annotated[str | None, typer.Option(metavar="NAME", help="One split. [default: all]")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

Contact = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Your e-mail address, for the User-Agent.")
]
Full = Annotated[bool, typer.Option("--full", help="Check everything again.")]
CrawlLimit = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Stop each source after N pages, records or files."),
]
AllowLocal = Annotated[
    bool,
    typer.Option(
        "--allow-local", help="Let a release, a redirect or a sitemap lead to private addresses."
    ),
]

Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes to build with. [default: all cores]"),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Build on the Dask cluster at this address.")
]
AllowShrink = Annotated[
    bool, typer.Option("--allow-shrink", help="Accept a fall in rows of more than `max_shrink`.")
]
