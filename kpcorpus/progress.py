"""How long jobs tell their caller where they are, since they print nothing themselves."""

from typing import Protocol


class Progress(Protocol):
    """What to pass as `progress` to follow a job."""

    def update(self, task: str, done: int, total: int | None) -> None:
        """Report that `done` of `total` units of `task` are done. `total` may be None, or grow."""

    def note(self, message: str) -> None:
        """Tell the user something that should not wait for the end of the job."""


class _Silent:
    def update(self, task: str, done: int, total: int | None) -> None:
        pass

    def note(self, message: str) -> None:
        pass


SILENT: Progress = _Silent()
