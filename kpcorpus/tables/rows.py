"""What a table is read into, and the lines of text that most tables are made of."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedReader
from typing import Any

from kpcorpus.limits import MAX_VALUES
from kpcorpus.text.decoding import text_stream

ROWS_ABOVE_HEADER = 30  # at most: a title, a search query, blank rows
_NOT_TEXT = "has bytes that are not in the encoding of the rest of the file"
_BETWEEN_WORDS = re.compile(r"[\s_\"\ufeff-]+")


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # "line 12", or "row 12"
    cells: dict[str, Any]  # by header, as written
    is_text: bool = False  # every cell is a string, as in a spreadsheet
    may_be_cut: bool = False  # the file ends within its last cell, as a whole file may too


@dataclass(frozen=True, slots=True)
class BadRow:
    """A row that cannot be read. Those after it still can."""

    place: str
    problem: str  # continues a sentence that begins with the place
    text: str
    too_large: bool = False

    def __str__(self) -> str:
        return f"{self.place} {self.problem}"


Rows = Iterator[Row | BadRow]
Line = tuple[int, str]  # its number, and its text with the line end


class TableError(Exception):
    """The file, or the rest of it, cannot be read. The message continues its name."""


@lru_cache(maxsize=4096)
def plain_name(header: str) -> str:
    """What `Author Keywords`, `author_keywords` and `AUTHOR-KEYWORDS` have in common."""
    return _BETWEEN_WORDS.sub(" ", re.sub("['’]", "", header)).strip().casefold()


def count_known(cells: Iterable[str], known: Collection[str]) -> int:
    return len({name for cell in cells if (name := plain_name(cell[:100])) in known})


def header_among(rows: list[list[str]]) -> int:
    """Where no name is known, the header is the first row that is about as full as the fullest."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    return next((index for index, count in enumerate(filled) if 3 * count > 2 * max(filled)), 0)


def column_names(header: list[str]) -> list[str]:
    """A name for each column, also where the header leaves one out or repeats it."""
    uses: Counter[str] = Counter()
    names = []
    for number, cell in enumerate(header, start=1):
        name = cell.strip().strip('"') or f"column {number}"
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} {uses[name]}")
    return names


def width(cells: list[str]) -> int:
    """Without the empty cells at the end."""
    return next((number for number in range(len(cells), 0, -1) if cells[number - 1].strip()), 0)


def realigned(cells: list[str], header: list[str]) -> list[str]:
    """Scopus gives a row a cell for each funding text, and the header too few. Its id is last."""
    filled, named = width(cells), width(header)
    if filled <= named or not cells[filled - 1].startswith("2-s2.0-"):
        return cells
    funding = [n for n, name in enumerate(header, 1) if plain_name(name).startswith("funding text")]
    return cells[: funding[-1]] + cells[funding[-1] + filled - named :] if funding else cells


def numbered_lines(file: BufferedReader, limit: int) -> Iterator[Line]:
    """Bad bytes are let through, and a line is cut just past `limit`, for `fault` to name."""
    text = text_stream(file, "surrogateescape")
    try:
        for number, line in enumerate(iter(lambda: text.readline(limit + 1), ""), start=1):
            yield number, line.removeprefix("\ufeff")  # files that were joined keep their marks
            while len(line) > limit and not line.endswith("\n"):
                line = text.readline(limit + 1)
    except UnicodeError as error:
        raise TableError(f"is damaged: {error}") from None


def fault(place: str, text: str, limit: int) -> BadRow | None:
    """What is wrong with a record's text, whatever its format."""
    if len(text) > limit:
        return too_long(place, limit, text)
    if has_too_many_values(text):
        return BadRow(place, f"has over {MAX_VALUES:,} values", text[:1000], too_large=True)
    try:
        text.encode()
    except UnicodeEncodeError:
        return BadRow(place, _NOT_TEXT, text)
    return None


def too_long(place: str, limit: int, text: str = "") -> BadRow:
    return BadRow(place, f"is longer than {limit:,} characters", text[:1000], too_large=True)


def has_too_many_values(text: str) -> bool:
    """Once parsed, an empty cell or list takes many times the memory of its text."""
    return len(text) > MAX_VALUES and sum(map(text.count, ",;|\t\n[{")) > MAX_VALUES
