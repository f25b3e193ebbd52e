"""Progress bars for a terminal."""

from collections.abc import Callable
from typing import Self

from rich import progress
from rich.console import Console
from rich.text import Text


class _Rate(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        return Text(f"{task.speed:,.1f}/s" if task.speed else "")


class Bars:
    """One bar for each task, cleared at the end."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._tasks: dict[str, progress.TaskID] = {}
        self._display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            _Rate(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    def __enter__(self) -> Self:
        self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._display.stop()

    def update(self, task: str, done: int, total: int | None) -> None:
        if task not in self._tasks:
            self._tasks[task] = self._display.add_task(task, total=total, completed=done)
        self._display.update(self._tasks[task], completed=done, total=total)

    def note(self, message: str) -> None:
        self._note(message)
