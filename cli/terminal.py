"""Output: results on stdout, the rest on stderr and in the log. Crawled text stays plain text."""

import logging
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from kpcorpus.credentials import redacted
from kpcorpus.errors import UsageError
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress

if TYPE_CHECKING:
    import rich.progress

Result = TypeVar("Result")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?[\d.,]*%?( ± [\d.]+)?")
_SECONDS_BETWEEN_LINES = 15
_WIDTH_OF_A_PIPE, _WIDEST_LABEL = 160, 26
_LOG_ENTRY = re.compile(rb"(?m)^\d{4}-\d\d-\d\dT[\d:+-]+ [A-Z]+ ")
_LOG_TIME = "%Y-%m-%dT%H:%M:%S%z"

_log = get_logger(__name__)


def say(*lines: str) -> None:
    typer.echo(_printable("\n".join(lines)))


def warn(message: str) -> None:
    _log.warning(message)
    _show(message)


def fail(message: str) -> None:
    _log.error(message)
    _show(f"error: {message}")


def start_logging(verbosity: int, file: Path | None) -> None:
    """Log to the screen as `verbosity` asks. The file gets decisions and faults in any case."""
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
    """Refuse to add log lines to a file that is no log, such as a source or the settings."""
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
    Console(width=None if sys.stdout.isatty() else _WIDTH_OF_A_PIPE).print(table)


def print_counts(
    header: Sequence[str], counts: Mapping[str, int], meaning: Callable[[str], str] | None = None
) -> None:
    """Print a table of counts after a blank line, if there are any, with what each name means."""
    if counts and meaning:
        say()
        print_table([*header, ""], ((name, count, meaning(name)) for name, count in counts.items()))
    elif counts:
        say()
        print_table(header, counts.items())


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Print labels, each with its text wrapped beside it."""
    fields = list(fields)
    indent = min(max((len(label) for label, _ in fields), default=0), _WIDEST_LABEL)
    width = max(shutil.get_terminal_size((100, 0)).columns, 60)
    wrapper = textwrap.TextWrapper(width, "", " " * (indent + 4), break_on_hyphens=False)
    for label, text in fields:
        wrapper.initial_indent = f"  {label:<{indent}}  "
        say(wrapper.fill(text.strip() or "(empty)"))


@contextmanager
def progress() -> Iterator[Progress]:
    """Show a job's progress: as bars on a terminal, and as sparse plain lines elsewhere."""
    if not sys.stderr.isatty():
        yield Lines()
        return
    from rich import progress as bars
    from rich.console import Console
    from rich.text import Text

    class Rate(bars.ProgressColumn):
        def render(self, task: bars.Task) -> Text:
            return Text(f"{task.speed:,.1f}/s" if task.speed else "")

    name = bars.TextColumn("{task.description}", markup=False)
    columns = name, bars.BarColumn(), bars.MofNCompleteColumn(), Rate(), bars.TimeRemainingColumn()
    stderr = Console(stderr=True)
    with bars.Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as display:
        yield _Bars(display)


class Lines:
    def __init__(self) -> None:
        self._last_line = time.monotonic()

    def update(self, task: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            _show(f"{task}: {done:,}" + (f" of {total:,}" if total else ""))

    def note(self, message: str) -> None:
        warn(message)


class _Bars(Lines):
    def __init__(self, display: "rich.progress.Progress") -> None:
        self._display = display
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def update(self, task: str, done: int, total: int | None) -> None:
        if task not in self._tasks:
            self._tasks[task] = self._display.add_task(task, total=total, completed=done)
        self._display.update(self._tasks[task], completed=done, total=total)


class _Screen(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name != _log.name:  # those are on the screen already
            _show(self.format(record))


class _LogLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Indent an entry's further lines, so that crawled text cannot pass for an entry."""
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
