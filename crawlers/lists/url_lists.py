"""Lists of URLs or of OAI identifiers, as saved from a script, an editor or a spreadsheet.

A list may have a header and ids. A line that can be read in two ways is refused.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from kpcorpus.errors import UsageError
from kpcorpus.text.decoding import text_stream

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
_NOT_UTF8 = "it is not UTF-8 text. Save the list again in that encoding."
_PADDING = " \t\r\n\xa0\ufeff\u200b\x1a,;"  # empty columns too
_EMPTY_CELLS = _PADDING + '"'
_HEADERS = ("identifier", "identifiers", "id")
# The protocol forbids spaces, but a few servers have them after "oai:host:".
_WORDS_OR_COLUMNS = re.compile(r'[^:]*[ ,;|]|.*"')

Line = tuple[int, str]  # with its number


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
        """Work out the columns of a list without a header, from its first lines."""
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
        """Read a line's URL and id."""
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
    """Read each URL of a list once and in order, with its id if the list has ids.

    The list is read whole before the first request, so that a bad line cannot stop a crawl midway.
    """
    keys: dict[str, str | None] = {}
    urls: dict[str, str] = {}  # by id
    first = list(
        islice((line for line in _lines_of(path) if not _is_comment(line[1])), _FIRST_LINES)
    )
    columns, header_number = _header_in(first)
    for number, line in _lines_of(path):
        if number <= header_number or (_is_comment(line) and not _is_row(line, columns)):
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


def read_identifiers(path: Path) -> list[str]:
    """Read a list of OAI identifiers: each once, in order."""
    identifiers: dict[str, None] = {}
    for number, line in _lines_of(path):
        if _is_comment(line):
            continue
        identifier = line.strip(' \t\xa0\u200b",;')
        if "\ufffd" in identifier:
            raise UsageError(f"{path}, line {number}: {_NOT_UTF8}")
        if _WORDS_OR_COLUMNS.match(identifier) or not identifier.isprintable():
            raise UsageError(
                f"{path}, line {number}: {identifier[:100]!r} is not an OAI identifier. "
                "Put one on each line, and nothing else."
            )
        if identifier.lower() not in _HEADERS:
            identifiers[identifier] = None
    if not identifiers:
        raise UsageError(f"{path} lists no identifiers. Put one on each line.")
    return list(identifiers)


def _lines_of(path: Path) -> Iterator[Line]:
    """Read a list's lines that are not empty. A byte that is no text becomes U+FFFD."""
    try:
        with path.open("rb") as file, text_stream(file, "replace") as lines:
            for number, line in enumerate(lines, start=1):
                if line.lstrip(_EMPTY_CELLS):
                    yield number, line.lstrip("\ufeff").rstrip(_PADDING)
    except OSError as error:
        raise UsageError(f"The list {path} cannot be read: {error.strerror}.") from None


def _is_comment(line: str) -> bool:
    """Whether a line is a comment, or `sep=`, which is a note to Excel."""
    return line.lstrip(_EMPTY_CELLS).startswith(("#", "sep="))


def _header_in(lines: list[Line]) -> tuple[Columns | None, int]:
    """Find a header among the first lines, and give its columns and its line's number."""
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
    """Complete a web address as a browser would. None if `text` is no address."""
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
        return LineError(_NOT_UTF8)
    return LineError(f"found no web address in {line[:100]!r}. {REMEDY}")
