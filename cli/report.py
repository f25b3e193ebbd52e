"""`kpcorpus report`"""

from pathlib import Path
from typing import Annotated

import typer

from kpcorpus.cli import terminal
from kpcorpus.cli.data_options import Config, Language
from kpcorpus.cli.options import Data, Json, OneSplit


def report(
    data: Data,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. [default: DIR/report.html]")
    ] = None,
    config: Config = None,
    split: OneSplit = None,
    language: Language = None,
    json: Json = False,
) -> None:
    """Describe a dataset in one web page, with charts and a searchable sample."""
    from kpcorpus import builders

    with terminal.progress() as progress:
        result = builders.report(
            data, out=out, config=config, split=split, language=language, progress=progress
        )
    if json:
        terminal.print_json(result)
    else:
        terminal.say(f"Wrote {result.path}, on {result.rows:,} rows. Open it in a browser.")
