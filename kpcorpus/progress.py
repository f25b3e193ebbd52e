"""How long jobs tell their caller where they are, since they print nothing themselves."""

from typing import Protocol


class Progress(Protocol):
    """What to pass as `progress` to follow a job."""

    def update(self, task: str, done: int, total: int | None) -> None:
        """`done` of `total` units of `task` are finished. `total` may be unknown or grow."""

    def note(self, message: str) -> None:
        """Something that the user should know before the job ends."""


class _Silent:
    def update(self, task: str, done: int, total: int | None) -> None:
        pass

    def note(self, message: str) -> None:
        pass


SILENT: Progress = _Silent()
