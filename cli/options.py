"""The arguments that several commands share, and what is done before any command."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_args

import typer
from typer.core import TyperCommand

from kpcorpus.cli import terminal
from kpcorpus.config.model_options import Flag, Function, flag_of, with_options
from kpcorpus.errors import KpcorpusError

INCOMPLETE = 3  # exit status: something is still missing that another run may get
DATA_HELP = "A corpus or dataset folder, a Hub id, or a table such as Parquet, JSON or CSV."


class Command(TyperCommand):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.params.sort(key=lambda parameter: parameter.name == "json")  # last in the help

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


def with_flags(command: Function) -> Function:
    """Give a command a flag for each of its `**options`, and pass on those that are set."""

    def annotation(name: str, kind: Any, flag: Flag) -> Any:
        names = [] if bool in get_args(kind) else [flag_of(name)]  # unnamed, it gets a --no-... too
        described = typer.Option(*names, metavar=flag.metavar, help=flag.help, min=flag.least)
        return Annotated[str | None if str in get_args(kind) else kind, described]

    return with_options(command, annotation)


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

_ALLOW_LOCAL = Flag(None, "Let a release, a redirect or a sitemap lead to private addresses.")
_ALLOW_SHRINK = Flag(None, "Go on even if many records or rows would be lost at once.")
_WORKERS = Flag("N", "Processes to build with. [default: all cores]", 1)
AllowLocal = Annotated[bool, flag("--allow-local", _ALLOW_LOCAL.help)]
AllowShrink = Annotated[bool, flag("--allow-shrink", _ALLOW_SHRINK.help)]
Workers = Annotated[int | None, option("N", _WORKERS.help, min=1)]

_Several = list[str] | None


class SourceOptions(TypedDict, total=False):
    files: Annotated[_Several, Flag("PATH", "An export, saved pages, or a folder of them.")]
    oai: Annotated[_Several, Flag("URL|FILE", "A repository's address, or a file of addresses.")]
    set: Annotated[_Several, Flag("SET", "Only this OAI-PMH set, of those that `inspect` lists.")]
    site: Annotated[_Several, Flag("URL", "A news site with a feed or a sitemap.")]
    sitemap: Annotated[_Several, Flag("URL", "A sitemap, whose pages are fetched.")]
    urls: Annotated[_Several, Flag("[SPLIT=]FILE", "A file that lists pages to fetch.")]
    preset: Annotated[_Several, Flag("NAME", "papyrus, papyrus-2022, pubmed, kptimes or jptimes.")]
    name: Annotated[str | None, Flag("NAME", "The source's name. [default: its file or host]")]
    ignore_robots: Annotated[bool, Flag(None, "Pass over robots.txt, if the site permits you to.")]


class CrawlOptions(TypedDict, total=False):
    full: Annotated[bool, Flag(None, "Check every record again, to find unreported changes.")]
    limit: Annotated[int | None, Flag("N", "Stop each source after N pages, records or files.", 1)]
    allow_local: Annotated[bool, _ALLOW_LOCAL]
    allow_shrink: Annotated[bool, _ALLOW_SHRINK]


class BuildOptions(TypedDict, total=False):
    workers: Annotated[int | None, _WORKERS]
    scheduler: Annotated[str | None, Flag("ADDRESS", "Build on the Dask cluster at this address.")]
    allow_shrink: Annotated[bool, _ALLOW_SHRINK]


class RunOptions(CrawlOptions, BuildOptions):
    pass
