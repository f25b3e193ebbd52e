"""Lists of URLs as people save them: from a script, an editor or a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from w3lib.encoding import read_bom

from kpcorpus.crawlers.lists.columns import REMEDY, Columns, LineError, with_scheme
from kpcorpus.errors import UsageError

_ARCHIVE_URL = re.compile(r"https?://[^/]+/web/(\d{4,14})(?:[a-z]{2}_)?/(.+)", re.IGNORECASE)
_PADDING = " \t\r\n\xa0\ufeff\u200b\x1a"
_LINES_ABOVE_A_HEADER = 5


def read_url_list(path: Path) -> dict[str, str | None]:
    """Each URL once and in order, with its id if the list has ids. Archive URLs stay whole."""
    keys: dict[str, str | None] = {}
    used: set[str] = set()
    columns, lines = _without_header(_lines(path))
    for number, line in lines:
        try:
            columns = columns or Columns.guess(line)
            if columns.is_header(line):  # as in lists that were joined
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


def split_archive_url(url: str) -> tuple[str, str | None]:
    """The page that a Wayback URL shows and its timestamp, or any other URL and None."""
    found = _ARCHIVE_URL.fullmatch(url)
    page = found and with_scheme(re.sub(r"^(https?):/+", r"\1://", found[2]))
    return (page, found[1]) if found and page else (url, None)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither empty nor comments."""
    try:
        with path.open("rb") as file:
            encoding = read_bom(file.read(4))[0] or "utf-8"
        with path.open(encoding=encoding, errors="replace") as file:
            for number, line in enumerate(file, start=1):
                content = line.strip(_PADDING + ',;"')
                if content and not content.startswith(("#", "sep=")):
                    yield number, line.lstrip("\ufeff").rstrip(_PADDING)
    except OSError as error:
        raise UsageError(f"The URL list {path} cannot be read: {error.strerror}.") from None


def _without_header(
    lines: Iterator[tuple[int, str]],
) -> tuple[Columns | None, Iterator[tuple[int, str]]]:
    """The columns that a header names, if there is one, and the lines below it."""
    first = list(islice(lines, _LINES_ABOVE_A_HEADER + 1))
    for index, (_, line) in enumerate(first):
        if Columns.holds_url(line):
            break
        if columns := Columns.from_header(line):
            return columns, chain(first[index + 1 :], lines)
    return None, chain(first, lines)
