"""Lists of URLs as people save them: from a script, an editor or a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from w3lib.encoding import read_bom

from kpcorpus.crawlers.lists.columns import REMEDY, Columns, LineError
from kpcorpus.errors import UsageError

_PADDING = " \t\r\n\xa0\ufeff\u200b\x1a,;"  # empty columns too
_IGNORED = re.compile(f'[{_PADDING}"]*+(#|sep=|$)')
_FIRST_LINES = 20  # in which to look for a header, or else for the columns

Line = tuple[int, str]  # with its number


def read_url_list(path: Path) -> dict[str, str | None]:
    """Each URL once and in order, with its id if the list has ids. Archive URLs stay whole."""
    keys: dict[str, str | None] = {}
    used: set[str] = set()
    lines = _lines(path)
    first = list(islice(lines, _FIRST_LINES))
    columns, first = _below_header(first)
    for number, line in chain(first, lines):
        try:
            columns = columns or Columns.guess([text for _, text in first])
            if line == columns.header:  # again, in lists that were joined
                continue
            url, key = columns.read(line)
            if keys.get(url, key) != key:
                raise LineError(f"{url} is listed above with another id. Keep one of the lines.")
            if key in used and url not in keys:
                raise LineError(f"the id {key!r} has another URL above. Keep one of the lines.")
        except (LineError, csv.Error) as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
        keys[url] = key
        if key:
            used.add(key)
    if not keys:
        raise UsageError(f"{path} lists no URLs. {REMEDY}")
    return keys


def _lines(path: Path) -> Iterator[Line]:
    """The numbered lines that are neither empty nor comments."""
    try:
        with path.open("rb") as file:
            encoding = read_bom(file.read(4))[0] or "utf-8"
        with path.open(encoding=encoding, errors="replace") as file:
            for number, line in enumerate(file, start=1):
                if not _IGNORED.match(line):
                    yield number, line.lstrip("\ufeff").rstrip(_PADDING)
    except OSError as error:
        raise UsageError(f"The URL list {path} cannot be read: {error.strerror}.") from None


def _below_header(lines: list[Line]) -> tuple[Columns | None, list[Line]]:
    """The columns that a header names, if there is one, and the lines below it."""
    for index, (_, line) in enumerate(lines):
        if Columns.holds_url(line):
            break
        if columns := Columns.from_header(line):
            return columns, lines[index + 1 :]
    return None, lines
