"""Lists of URLs, with or without a header and ids."""

import csv
from itertools import islice
from pathlib import Path

from kpcorpus.crawlers.lists.columns import REMEDY, Columns, LineError
from kpcorpus.crawlers.lists.lines import Line, is_comment, lines_of
from kpcorpus.errors import UsageError

_FIRST_LINES = 20  # in which to look for a header, or else for the columns


def read_url_list(path: Path) -> dict[str, str | None]:
    """Each URL once and in order, with its id if the list has ids. Archive URLs stay whole."""
    keys: dict[str, str | None] = {}
    urls: dict[str, str] = {}  # by id
    first = list(islice((line for line in lines_of(path) if not is_comment(line[1])), _FIRST_LINES))
    columns, header_number = _header_in(first)
    for number, line in lines_of(path):
        if number <= header_number or (is_comment(line) and not _is_row(line, columns)):
            continue
        try:
            columns = columns or Columns.guess([text for _, text in first])
            if line == columns.header:  # again, in lists that were joined
                continue
            url, key = columns.read(line)
            if keys.setdefault(url, key) != key:
                raise LineError(f"{url} is listed above with another id. Keep one of the lines.")
            if key and urls.setdefault(key, url) != url:
                raise LineError(f"the id {key!r} has another URL above. Keep one of the lines.")
        except (LineError, csv.Error) as error:
            raise UsageError(f"{path}, line {number}: {error}") from None
    if not keys:
        raise UsageError(f"{path} lists no URLs. {REMEDY}")
    return keys


def _header_in(lines: list[Line]) -> tuple[Columns | None, int]:
    """The columns that a header names and the number of its line, if there is one."""
    for number, line in lines:
        if Columns.holds_url(line):
            break
        if columns := Columns.from_header(line):
            return columns, number
    return None, 0


def _is_row(line: str, columns: Columns | None) -> bool:
    """Whether a line only looks like a comment, because its first column is a title: #MeToo."""
    return columns is not None and 0 not in (columns.id, columns.url) and Columns.holds_url(line)
