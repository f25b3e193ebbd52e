"""Where things are on Common Crawl's server."""

import re
from typing import NamedTuple

FILE = r"(?!.*\.\.)\w[\w./-]*"
_LOCATION = re.compile(rf"({FILE}):(\d{{1,12}}):([1-9]\d{{0,8}})", re.ASCII)


class Location(NamedTuple):
    """Where a record is. The order is that of time, since files are named by it."""

    file: str
    offset: int
    length: int

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}:{self.length}"

    @classmethod
    def parse(cls, text: str | None) -> "Location | None":
        found = _LOCATION.fullmatch(text or "")
        return cls(found[1], int(found[2]), int(found[3])) if found else None


def folder_of(month: str) -> str:
    """Of a month such as "2026-01"."""
    return f"crawl-data/CC-NEWS/{month.replace('-', '/')}"
