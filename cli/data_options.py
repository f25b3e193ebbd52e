"""Arguments of the commands that read DATA."""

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
