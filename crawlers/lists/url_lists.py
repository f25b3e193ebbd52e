"""Lists of URLs, with or without a header and ids. No line is read in one of two ways by guess."""

import csv
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from kpcorpus.crawlers.lists.lines import NOT_UTF8, Line, is_comment, lines_of
from kpcorpus.errors import UsageError

REMEDY = "Give one URL a line, alone or after an id and a tab, or name the columns `id` and `url`."

_SEPARATORS = "\t,;| "
_URL_HEADER = re.compile(r"([\w -]*[ _-])?(ur[li]|link|address)s?", re.IGNORECASE)
_ID_HEADER = re.compile(r"((doc|document|article)[ _-]?)?(id|key|identifier)", re.IGNORECASE)
_URL = re.compile(
    r"""(?: (?P<scheme>(?i:https?://)) (?:[^\s/@]++@)? (?:[\w.-]++|\[[\da-fA-F:.]+\])
          | (?://)? (?: (?:[\w-]+\.)+[^\W\d_][\w-]+ | (?P<numeric>localhost|\d+(?:\.\d+){3}) ) )
        (?P<port>:\d{1,5})? (?:[/?\#][^\0-\ "\xa0\ufffd]*+)?""",
    re.VERBOSE,
)
# The usual line of a long list. Reading it in one step saves seconds before the first request.
_PLAIN = "A-Za-z0-9_.-"  # spelled out, since `\w` is slower
_ID_TAB_URL = re.compile(
    rf"([:{_PLAIN}]++)\t(https?://[{_PLAIN}]++(?::[0-9]{{1,5}})?/[/%~{_PLAIN}]*+)"
)
_SECOND_URL = re.compile(r"[,;|](https?://|www\.)")
_LAST_CELL = re.compile(r"/[^/]*[,;|][\w:-]+$")  # as in https://example.org/a,2019
_FIRST_LINES = 20  # in which to look for a header, or else for the columns


class LineError(ValueError):
    """A line has no reading, or more than one."""


@dataclass(frozen=True)
class Columns:
    separator: str
    count: int
    url: int
    id: int | None = None
    header: str | None = None

    @staticmethod
    def holds_url(line: str) -> bool:
        return any("/" in word and _with_scheme(word) for word in re.split(r'[\s,;|"]', line))

    @classmethod
    def from_header(cls, line: str) -> Self | None:
        readings = []
        for separator in _SEPARATORS:
            names = _cells(line[:1000], separator)
            urls = [index for index, name in enumerate(names) if _URL_HEADER.fullmatch(name)]
            exact = [index for index in urls if names[index].lower() == "url"]
            ids = (index for index, name in enumerate(names) if _ID_HEADER.fullmatch(name))
            key = next(ids, None)
            # Spaces also separate the words of a title, so they need both names.
            if len(exact or urls) == 1 and (separator != " " or key is not None):
                readings.append(cls(separator, len(names), (exact or urls)[0], key, line))
        return max(readings, key=lambda reading: reading.count, default=None)

    @classmethod
    def guess(cls, lines: list[str]) -> Self:
        """The columns of a list without a header, from its first lines."""
        line = lines[0]
        if all("\t" not in other and _LAST_CELL.search(other[-200:]) for other in lines):
            raise LineError(f"the end of {line[:100]!r} may be a column of its own. {REMEDY}")
        if _with_scheme(_cells(line, "\t")[0]) and "\t" not in line.strip():
            return cls("\t", count=1, url=0)
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            urls = [index for index, cell in enumerate(cells) if _with_scheme(cell)]
            urls = [index for index in urls if "/" in cells[index]] or urls  # an id may hold a dot
            if len(urls) > 1:
                raise LineError(f"it has several URLs. {REMEDY}")
            if urls == [1] and (len(cells) == 2 or not separator.isspace()):
                return cls(separator, count=2, url=1, id=0)
            if urls == [0] and len(cells) == 2 and separator != " ":
                return cls(separator, count=2, url=0, id=1)
            if urls:
                raise LineError(f"it has {len(cells)} columns, and no header. {REMEDY}")
        raise _no_url(line)

    def read(self, line: str) -> tuple[str, str | None]:
        """The line's URL and id."""
        is_usual = self.separator == "\t" and self.id == 0 and self.url == 1
        if is_usual and (found := _ID_TAB_URL.fullmatch(line)):
            return found[2], found[1]
        cells = _cells(line, self.separator)
        if len(cells) > self.count:
            # An unquoted URL may hold the separator, which is unambiguous in the last column.
            rest = line.split(self.separator, self.url)[-1].strip()
            if self.url != self.count - 1 or not _with_scheme(rest):
                raise LineError(f"it has {len(cells)} columns, not {self.count}. {REMEDY}")
            cells[self.url] = rest
        elif len(cells) < self.count:
            cells += [""] * (self.count - len(cells))
        url = _with_scheme(cells[self.url])
        if not url:
            raise _no_url(line)
        if _SECOND_URL.search(url):
            raise LineError(f"it has several URLs. {REMEDY}")
        key = None if self.id is None else cells[self.id] or None
        if key and "\ufffd" in key:
            raise _no_url(line)
        if key and (not key.isprintable() or (" " in key and not self.header)):
            raise LineError(f"{key[:100]!r} does not look like an id. {REMEDY}")
        return url, key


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


def _with_scheme(text: str) -> str | None:
    """`text` as a web address, if it is one. The scheme is completed as a browser would."""
    found = _URL.fullmatch(text)
    if not found:
        return None
    if found["scheme"]:
        return text
    plain = found["port"] != ":443" and (found["numeric"] or found["port"])
    return f"{'http' if plain else 'https'}://{text.removeprefix('//')}"


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    else:
        cells = line.split(None if separator == " " else separator)
    cells = list(map(str.strip, cells))
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _no_url(line: str) -> LineError:
    if "\ufffd" in line or "\0" in line:
        return LineError(NOT_UTF8)
    return LineError(f"found no web address in {line[:100]!r}. {REMEDY}")
