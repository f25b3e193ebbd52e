"""`kpcorpus benchmark`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from kpcorpus.cli import terminal
from kpcorpus.cli.data_options import DATA_HELP, Language, Limit, ProtocolName
from kpcorpus.cli.options import Json
from kpcorpus.cli.predict import MODEL_HELP

_LISTS = ("--models", "--data", "--config", "--split", "--metrics")


class WithLists(TyperCommand):
    """Lets `--data a b` stand for `--data a --data b`, so that a shell's `*` works."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in _LISTS and spelt_out[-1] != option:
                spelt_out.append(option)
            spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


def benchmark(
    models: Annotated[
        list[str],
        typer.Option(
            metavar="MODEL...",
            help=f"{MODEL_HELP} A folder of seeds, or several with one NAME=, give a mean.",
        ),
    ],
    data: Annotated[list[str], typer.Option(metavar="DATA...", help=DATA_HELP)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the tables, and predictions to resume from.")
    ] = Path("benchmark-results"),
    table_format: Annotated[
        Literal["text", "markdown", "latex", "csv"], typer.Option("--format", help="To print.")
    ] = "text",
    protocol: ProtocolName = "standard",
    metrics: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="As in present:f1@10. [default: the protocol's]"),
    ] = None,
    config: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Configs. [default: multilingual]")
    ] = None,
    split: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Splits. [default: test]")
    ] = None,
    limit: Limit = None,
    language: Language = None,
    json: Json = False,
) -> None:
    """Score several models on several test sets, and print the table. It resumes."""
    from kpcorpus import train
    from kpcorpus.train.benchmarking.tables import FORMATS

    with terminal.progress() as progress:
        result = train.benchmark(
            _items(models),
            _items(data),
            out=out,
            protocol=protocol,
            metrics=_items(metrics),
            configs=_items(config),
            splits=_items(split) or ["test"],
            limit=limit,
            language=language,
            progress=progress,
        )
    if json:
        terminal.print_json(result)
    else:
        _, render = FORMATS[table_format]
        terminal.say(render(result).rstrip("\n"))


def _items(values: list[str] | None) -> list[str]:
    """Commas separate too, except in the name of a file that exists."""
    groups = ([value] if Path(value).exists() else value.split(",") for value in values or ())
    return [item.strip() for group in groups for item in group if item.strip()]
