"""The list of commands, their common flags, and how their errors end the process.

A command imports the library inside its body, which keeps `kpcorpus --help` quick.
"""

import atexit
import errno
import gc
import io
import re
import shlex
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from kpcorpus import __version__
from kpcorpus.cli import terminal
from kpcorpus.cli.corpora import add, compact, demo, init, status, withdraw
from kpcorpus.cli.inspect import inspect
from kpcorpus.cli.models import predict, train
from kpcorpus.cli.options import Command
from kpcorpus.cli.scores import WithLists, benchmark, evaluate, overlap
from kpcorpus.cli.sharing import diff, export, publish, rebuild, report
from kpcorpus.cli.stages import build, crawl, run
from kpcorpus.cli.suggest import suggest
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_FOR_CORPORA = demo, init, add, run, crawl, build, status, inspect, withdraw, compact
_FOR_SHARING = report, export, publish, diff, rebuild
_FOR_MODELS = suggest, train, predict, evaluate, benchmark, overlap
for command in (*_FOR_CORPORA, *_FOR_SHARING, *_FOR_MODELS):
    summary = re.split(r"(?<=\.)\s", command.__doc__ or "")[0]  # Typer's own is cut short
    app.command(cls=WithLists if command is benchmark else Command, short_help=summary)(command)


@app.callback(invoke_without_command=True)
def _options(
    verbose: Annotated[
        int,
        typer.Option(
            "--verbose",
            "-v",
            count=True,
            show_default=False,
            help="Say what is decided and why. With -vv, also each request and traceback.",
        ),
    ] = 0,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add decisions, warnings and failures to this file."),
    ] = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Turn a repository or a news archive into a keyphrase dataset. Start with `kpcorpus demo`."""
    if version:
        terminal.say(f"kpcorpus {__version__}")
        raise typer.Exit
    terminal.start_logging(verbose, log)
    _log.info("kpcorpus %s: %s", __version__, shlex.join(sys.argv[1:]))


def main() -> None:
    atexit.register(gc.freeze)  # spares the last collection, which walks every loaded model
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a text's letters
    status = _run_command()
    _log.info("Exit status %s", status)
    sys.exit(status)


def _run_command() -> str | int | None:
    try:
        app(prog_name="kpcorpus")
    except SystemExit as end:
        return end.code
    except (KpcorpusError, OSError) as error:
        _log.debug("It failed here:", exc_info=True)
        terminal.fail(f"{error}{_remedy(error)}")
        return 2 if isinstance(error, UsageError) else 1
    except Exception:
        terminal.fail(f"{traceback.format_exc()}This is a fault in kpcorpus. Please report it.")
        return 1
    return 0


def _remedy(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "\nMake room, and run this again."
    if isinstance(error, PermissionError):  # Windows also says so of a file that is open
        return "\nIf another program has it open, close that, and run this again."
    return ""
