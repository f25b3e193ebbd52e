"""`kpcorpus export`"""

from pathlib import Path
from typing import Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.data_options import Config, Language
from kpcorpus.cli.options import Data, Json, OneSplit


def export(
    data: Data,
    format: Annotated[
        str,
        typer.Option(
            "--format", metavar="NAME", help="jsonl, kptimes, papyrus-tsv, kpeval or bio."
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="PATH", help="A folder for a file per split or, with an extension, one file."
        ),
    ],
    config: Config = None,
    split: OneSplit = None,
    language: Language = None,
    json: Json = False,
) -> None:
    """Write a dataset in the format of another tool."""
    from kpcorpus import builders

    with terminal.progress() as progress:
        result = builders.export(
            data,
            format=format,
            out=out,
            config=config,
            split=split,
            language=language,
            progress=progress,
        )
    for file in result.files:
        if len(file.splits) > 1:
            terminal.warn(f"{file.path} mixes {', '.join(file.splits)}. For one, give --split.")
        if file.altered_keyphrases:
            terminal.warn(
                f"{file.path}: {file.altered_keyphrases:,} keyphrases held this format's "
                "separator, and have a plain comma in its place."
            )
    if json:
        terminal.print_json(result)
        return
    for file in result.files:
        of_config = f" of {result.config}" if result.config else ""
        terminal.say(f"Wrote {file.rows:,} rows{of_config} to {file.path}")
