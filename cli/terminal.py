"""Output: results on stdout, the rest on stderr and in the log. Crawled text stays plain text."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import typer

from kpcorpus.credentials import redacted
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress

Result = TypeVar("Result")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?[\d.,]*%?( ± [\d.]+)?")
_SECONDS_BETWEEN_LINES = 15
_LOG_ENTRY = re.compile(rb"(?m)^\d{4}-\d\d-\d\dT[\d:+-]+ [A-Z]+ ")
_LOG_TIME = "%Y-%m-%dT%H:%M:%S%z"

_log = get_logger(__name__)


def say(text: str = "") -> None:
    typer.echo(_printable(text))


def warn(message: str) -> None:
    _log.warning(message)
    _show(message)


def fail(message: str) -> None:
    _log.error(message)
    _show(f"error: {message}")


def start_logging(verbosity: int, file: Path | None) -> None:
    """The file gets decisions and the tracebacks of faults, whatever the screen shows."""
    handlers: list[logging.Handler] = [_Screen()] if verbosity else []
    if file:
        try:
            _check_log(file)
            file.parent.mkdir(parents=True, exist_ok=True)
            handlers.append(logging.FileHandler(file, encoding="utf-8"))
        except OSError as error:
            raise UsageError(f"--log {file} cannot be written: {error.strerror}.") from None
    logger = logging.getLogger("kpcorpus")
    logger.propagate = False  # some libraries give the root logger a handler
    logger.setLevel(logging.DEBUG if verbosity > 1 else logging.INFO)
    for handler in handlers:
        handler.setFormatter(_LogLine("%(asctime)s %(levelname)s %(message)s", _LOG_TIME))
        logger.addHandler(handler)


def _check_log(file: Path) -> None:
    """Lines added to a source, a ledger or the settings would spoil them."""
    if file.suffix == ".log":
        return
    from kpcorpus.corpus import check_place

    check_place(file)
    if file.is_file():
        with file.open("rb") as content:
            if (start := content.read(1 << 16)) and not _LOG_ENTRY.search(start):
                raise UsageError(f"--log {file} exists, and is not a log. Choose another name.")


def print_result(result: Result, in_words: Callable[[Result], None], json: bool) -> None:
    (print_json if json else in_words)(result)


def print_json(result: object) -> None:
    """Print a result object, or any mixture of dataclasses, models and plain values."""
    from pydantic_core import to_json

    typer.echo(to_json(result, indent=2, ensure_ascii=True, inf_nan_mode="null").decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with numbers to the right and nothing cut off."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[_cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        numeric = all(_NUMBER.fullmatch(row[index]) for row in cells)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars with rate and time left on a terminal, and sparse plain lines elsewhere."""
    if not sys.stderr.isatty():
        yield Lines()
        return
    from kpcorpus.cli.bars import Bars

    with Bars(warn) as bars:
        yield bars


class Lines:
    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def update(self, task: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            _show(f"{task}: {done:,}" + (f" of {total:,}" if total else ""))

    def note(self, message: str) -> None:
        warn(message)


class _Screen(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name != _log.name:  # those are on the screen already
            _show(self.format(record))


class _LogLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Further lines are indented, so that crawled text cannot pass for an entry."""
        return "\n    ".join(_printable(super().format(record)).splitlines())


def _show(message: str) -> None:
    # Progress bars put a stream of their own in its place, which prints above them.
    typer.echo(_printable(redacted(message)), file=sys.stderr)


def _cell(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"
    return "" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    """Keep a page's control characters from steering the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)
