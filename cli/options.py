"""The arguments that several commands share, and what is done before any command."""

import inspect
import os
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_args

import typer
from typer.core import TyperCommand

from kpcorpus.cli import terminal
from kpcorpus.errors import KpcorpusError

INCOMPLETE = 3  # exit status: something is still missing that another run may get
DATA_HELP = "A corpus or dataset folder, a Hub id, or a table such as Parquet, JSON or CSV."


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one, where Typer would drop the first."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for parameter, times in Counter(given).items():
            takes_one = not (parameter.multiple or getattr(parameter, "is_flag", False))
            if times > 1 and takes_one and parameter.name != "workers":  # which changes no result
                ctx.fail(f"{parameter.opts[0]} takes one value, and is given {times} times.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Finish a withdrawal that was killed midway, in any corpus that the command is given."""
        lists = (one if isinstance(one, list | tuple) else [one] for one in ctx.params.values())
        paths = [Path(one) for values in lists for one in values if isinstance(one, str | Path)]
        if self.name not in ("build", "run"):  # which finish it themselves
            for corpus in (folder for path in paths for folder in (path, path.parent)):
                if os.path.exists(corpus / "raw" / "withdrawing"):  # noqa: PTH110, it may be no path
                    _finish_withdrawal(corpus)
        return super().invoke(ctx)


def _finish_withdrawal(corpus: Path) -> None:
    from kpcorpus.workflows.withdraw import finish_withdrawal

    try:
        finish_withdrawal(corpus, terminal.Lines())
    except KpcorpusError as error:  # the command that was asked for may be the remedy
        terminal.warn(f"warning: The withdrawal is not finished. {error}")


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each key of its `**options`, and pass on those that are set."""
    folder, *own, options = inspect.signature(command).parameters.values()
    hints = get_args(options.annotation)[0].__annotations__
    flags = (
        folder.replace(
            name=name, annotation=hint, default=False if bool in get_args(hint) else None
        )
        for name, hint in hints.items()
    )

    @wraps(command)
    def call(**given: Any) -> None:
        command(**{name: value for name, value in given.items() if value or name not in hints})

    vars(call)["__signature__"] = inspect.Signature([folder, *flags, *own])
    return call


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, min: int | None = None) -> Any:
    return typer.Option(metavar=metavar, help=help, min=min)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Config = Annotated[
    str | None, option("NAME", "A language such as en, or joined. [default: multilingual]")
]
Split = Annotated[str, option("NAME", "A split, such as train, validation or test.")]
Limit = Annotated[
    int | None, option("N", "Only a sample of N rows, the same in every command.", min=1)
]
Language = Annotated[
    str | None, option("CODE", "The language of rows that state none. [default: detected]")
]
ProtocolName = Annotated[
    str,
    typer.Option("--protocol", metavar="NAME", help="How to score: standard, papyrus or kptimes."),
]
CorpusFolder = Annotated[Path, argument("DIR", "The corpus folder.")]
Data = Annotated[str, argument("DATA", DATA_HELP)]
OneSplit = Annotated[str | None, option("NAME", "One split. [default: all]")]
Json = Annotated[bool, flag("--json", "Print one JSON object.")]

Contact = Annotated[
    str | None, option("ADDRESS", "Your e-mail address, which tells sites who is crawling them.")
]
AllowLocal = Annotated[
    bool, flag("--allow-local", "Let a release, a redirect or a sitemap lead to private addresses.")
]
AllowShrink = Annotated[
    bool, flag("--allow-shrink", "Go on even if many records or rows would be lost at once.")
]
Workers = Annotated[int | None, option("N", "Processes to build with. [default: all cores]", min=1)]


class SourceOptions(TypedDict, total=False):
    files: Annotated[
        list[Path] | None, option("PATH", "A database's export, saved pages, or a folder of such.")
    ]
    oai: Annotated[
        list[str] | None,
        option("URL|FILE", "A repository's home page or OAI-PMH endpoint, or a file of them."),
    ]
    set: Annotated[
        list[str] | None, typer.Option("--set", metavar="SET", help="Only this OAI-PMH set.")
    ]
    site: Annotated[list[str] | None, option("URL", "A news site with a feed or a sitemap.")]
    sitemap: Annotated[list[str] | None, option("URL", "A sitemap, whose pages are fetched.")]
    urls: Annotated[list[str] | None, option("[SPLIT=]FILE", "A file that lists pages to fetch.")]
    preset: Annotated[
        list[str] | None,
        option("NAME", "A known source: papyrus, papyrus-2022, pubmed, kptimes or jptimes."),
    ]
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The source's name. [default: its file or host]"
        ),
    ]
    ignore_robots: Annotated[
        bool, flag("--ignore-robots", "Pass over robots.txt, if the site's owners permit it.")
    ]


class CrawlOptions(TypedDict, total=False):
    full: Annotated[bool, flag("--full", "Fetch every record again, to find unreported changes.")]
    limit: Annotated[int | None, option("N", "Stop each source after N records or files.", min=1)]
    allow_local: AllowLocal
    allow_shrink: AllowShrink


class BuildOptions(TypedDict, total=False):
    workers: Workers
    scheduler: Annotated[
        str | None, option("ADDRESS", "Build on the Dask cluster at this address.")
    ]
    allow_shrink: AllowShrink


class RunOptions(CrawlOptions, BuildOptions):
    pass
