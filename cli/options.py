"""Arguments that several commands share."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from kpcorpus.cli import terminal
from kpcorpus.errors import KpcorpusError

INCOMPLETE = 3  # exit status: something is still missing that another run may get
DATA_HELP = "A corpus or dataset folder, a Hub id, or a table such as Parquet, JSON or CSV."


class Command(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would drop the first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(given).items():
            takes_one = not (parameter.multiple or getattr(parameter, "is_flag", False))
            if times > 1 and takes_one and parameter.name != "workers":  # which changes no result
                ctx.fail(f"{parameter.opts[0]} takes one value, and is given {times} times.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Whatever is asked of a corpus, a withdrawal that was killed midway is finished first."""
        given = (
            v
            for value in ctx.params.values()
            for v in (value if isinstance(value, list | tuple) else [value])
        )
        for folder in (Path(value) for value in given if isinstance(value, str | Path)):
            for corpus in (folder, folder.parent) if self.name not in ("build", "run") else ():
                if os.path.exists(corpus / "raw" / "withdrawing"):  # noqa: PTH110, it may be no path
                    _finish_withdrawal(corpus)
        return super().invoke(ctx)


def _finish_withdrawal(corpus: Path) -> None:
    from kpcorpus.workflows.withdraw import finish_withdrawal

    try:
        finish_withdrawal(corpus, terminal.Lines())
    except KpcorpusError as error:  # the command that was asked for may be the remedy
        terminal.warn(f"warning: The withdrawal is not finished. {error}")


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, min: int | None = None) -> Any:
    return typer.Option(metavar=metavar, help=help, min=min)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Config = Annotated[str | None, option("NAME", "The dataset's config. [default: multilingual]")]
Split = Annotated[str, option("NAME", "The dataset's split.")]
Limit = Annotated[
    int | None, option("N", "Only a sample of N rows, the same in every command.", min=1)
]
Language = Annotated[
    str | None, option("CODE", "That of rows which state none. [default: detected]")
]
ProtocolName = Annotated[
    str, typer.Option("--protocol", metavar="NAME", help="standard, papyrus or kptimes.")
]
CorpusFolder = Annotated[Path, argument("DIR", "The corpus folder.")]
Data = Annotated[str, argument("DATA", DATA_HELP)]
OneSplit = Annotated[str | None, option("NAME", "One split. [default: all]")]
Json = Annotated[bool, flag("--json", "Print one JSON object.")]

Contact = Annotated[str | None, option("ADDRESS", "Your e-mail address, for the User-Agent.")]
Full = Annotated[bool, flag("--full", "Check everything again.")]
CrawlLimit = Annotated[
    int | None, option("N", "Stop each source after N pages, records or files.", min=1)
]
AllowLocal = Annotated[
    bool, flag("--allow-local", "Let a release, a redirect or a sitemap lead to private addresses.")
]

Workers = Annotated[int | None, option("N", "Processes to build with. [default: all cores]", min=1)]
Scheduler = Annotated[str | None, option("ADDRESS", "Build on the Dask cluster at this address.")]
AllowShrink = Annotated[
    bool, flag("--allow-shrink", "Accept a mass loss of records, or a fall past `max_shrink`.")
]
