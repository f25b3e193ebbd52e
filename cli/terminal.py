"""Output: results on stdout, progress and errors on stderr. Crawled text stays plain text."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer

from kpcorpus.progress import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?[\d.,]*%?( ± [\d.]+)?")
_SECONDS_BETWEEN_LINES = 15


def say(text: str = "") -> None:
    typer.echo(_printable(text))


def warn(message: str) -> None:
    typer.echo(_printable(message), err=True)


def fail(message: str) -> None:
    warn(f"error: {message}")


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
        yield _Lines()
        return
    from kpcorpus.cli.bars import Bars

    with Bars(_printable) as bars:
        yield bars


class _Lines:
    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def update(self, task: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            warn(f"{task}: {done:,}" + (f" of {total:,}" if total else ""))

    def note(self, message: str) -> None:
        warn(message)


def _cell(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"
    return "" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    """Keep a page's control characters from steering the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)
