"""The list of commands, and how their errors end the process.

A command imports the library inside its body, which keeps `kpcorpus --help` quick.
"""

import atexit
import errno
import gc
import io
import sys
from collections.abc import Callable

import typer

from kpcorpus import __version__
from kpcorpus.cli import terminal
from kpcorpus.cli.corpora import compact, demo, init, status
from kpcorpus.cli.inspect import inspect
from kpcorpus.cli.models import predict, train
from kpcorpus.cli.scores import WithLists, benchmark, evaluate
from kpcorpus.cli.sharing import diff, export, publish, rebuild, report
from kpcorpus.cli.stages import build, crawl, run
from kpcorpus.errors import KpcorpusError, UsageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

COMMANDS: list[Callable[..., None]] = [
    init,
    crawl,
    build,
    run,
    inspect,
    rebuild,
    diff,
    report,
    export,
    publish,
    train,
    predict,
    evaluate,
    benchmark,
    demo,
    status,
    compact,
]
for command in COMMANDS:
    app.command(cls=WithLists if command is benchmark else None)(command)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Turn a repository or a news archive into a keyphrase dataset. Start with `kpcorpus demo`."""
    if version:
        terminal.say(f"kpcorpus {__version__}")
        raise typer.Exit


def main() -> None:
    atexit.register(gc.freeze)  # spares the last collection, which walks every loaded model
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a text's letters
    try:
        app(prog_name="kpcorpus")
    except (KpcorpusError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        terminal.fail(f"{error}\nMake room, and run this again." if is_full else str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
