"""What all formats of table share: rows, headers, lists within a cell, and limits on size."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedReader, RawIOBase
from typing import IO, Any

from kpcorpus.limits import MAX_EXPANSION, MAX_VALUES, UNPACKED_BYTES_OF_ANY_FILE
from kpcorpus.text.decoding import text_stream

ROWS_ABOVE_HEADER = 30  # at most: a title, a search query, blank rows
_NOT_TEXT = "has bytes that are not in the encoding of the rest of the file"
_BETWEEN_WORDS = re.compile(r"[\s_\"\ufeff-]+")

_LIST = re.compile(r"\[\s*(?:\]|[\['\"].*\])", re.DOTALL)
_ITEM_OR_GAP = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\])(\s+(?=['"\[]))?""")
_MAX_CHARACTERS = 100_000

VALUE_BYTES = 50  # what even an empty cell, item or row takes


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
    """Normalise a header, so that `Author Keywords` and `author_keywords` are the same."""
    return _BETWEEN_WORDS.sub(" ", re.sub("['’]", "", header)).strip().casefold()


def count_known(cells: Iterable[str], known: Collection[str]) -> int:
    return len({name for cell in cells if (name := plain_name(cell[:100])) in known})


def header_among(rows: list[list[str]]) -> int:
    """Find a header with no known name: the first row that is about as full as the fullest."""
    filled = [sum(1 for cell in cells if cell.strip()) for cells in rows]
    return next((index for index, count in enumerate(filled) if 3 * count > 2 * max(filled)), 0)


def column_names(header: list[str]) -> list[str]:
    """Name each column, also where the header leaves one out or repeats it."""
    uses: Counter[str] = Counter()
    names = []
    for number, cell in enumerate(header, start=1):
        name = cell.strip().strip('"') or f"column {number}"
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} {uses[name]}")
    return names


def width(cells: list[str]) -> int:
    """Count a row's cells, without the empty ones at its end."""
    return next((number for number in range(len(cells), 0, -1) if cells[number - 1].strip()), 0)


def realigned(cells: list[str], header: list[str]) -> list[str]:
    """Drop the cells of funding texts for which Scopus's header has no room. Its id comes last."""
    filled, named = width(cells), width(header)
    if filled <= named or not cells[filled - 1].startswith("2-s2.0-"):
        return cells
    funding = [n for n, name in enumerate(header, 1) if plain_name(name).startswith("funding text")]
    return cells[: funding[-1]] + cells[funding[-1] + filled - named :] if funding else cells


def numbered_lines(file: BufferedReader, limit: int) -> Iterator[Line]:
    """Number a file's lines. Bad bytes pass, and a line is cut just past `limit`, for `fault`."""
    text = text_stream(file, "surrogateescape")
    try:
        for number, line in enumerate(iter(lambda: text.readline(limit + 1), ""), start=1):
            yield number, line.removeprefix("\ufeff")  # files that were joined keep their marks
            while len(line) > limit and not line.endswith("\n"):
                line = text.readline(limit + 1)
    except UnicodeError as error:
        raise TableError(f"is damaged: {error}") from None


def fault(place: str, text: str, limit: int) -> BadRow | None:
    """Check a record's text for its size and for bad bytes, whatever its format."""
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
    """True if a text has so many cells or lists that, even empty, they would fill the memory."""
    return len(text) > MAX_VALUES and sum(map(text.count, ",;|\t\n[{")) > MAX_VALUES


def as_list(cell: str) -> list[Any] | None:
    """Read a list that JSON, Python or NumPy wrote into a cell. `[18F]FDG; [PET]` gives None."""
    cell = cell.strip()
    if len(cell) > _MAX_CHARACTERS or not _LIST.fullmatch(cell):
        return None
    # NumPy leaves out the commas, and Python would then join the strings.
    with_commas = _ITEM_OR_GAP.sub(lambda found: found[1] + ("," if found[2] else ""), cell)
    for read in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(items := read(with_commas), list):
                return items
    return None


class TooLargeError(Exception):
    """The rest of the file is not read. The message continues "its content"."""


class Allowance:
    def __init__(self, file_bytes: int) -> None:
        self._file_bytes = file_bytes
        self._left = self._whole = UNPACKED_BYTES_OF_ANY_FILE + MAX_EXPANSION * file_bytes

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise TooLargeError(
                f"unpacks from {self._file_bytes:,} bytes to over {self._whole >> 20:,} MiB. "
                "If that is right, save it as plain CSV or JSON lines"
            )


class Metered(RawIOBase):
    """A decompressed stream that spends an allowance as it is read."""

    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        values = data.count(b",") + data.count(b"\n")
        self._allowance.spend(len(data) + VALUE_BYTES * values)
        buffer[: len(data)] = data
        return len(data)
