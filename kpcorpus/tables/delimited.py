"""CSV and TSV, with whichever separator, and whatever stands above the header."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice

from kpcorpus.limits import MAX_REPLY_BYTES, MAX_VALUES
from kpcorpus.tables.rows import (
    ROWS_ABOVE_HEADER,
    BadRow,
    Line,
    Row,
    Rows,
    TooLargeError,
    column_names,
    count_known,
    fault,
    header_among,
    realigned,
    width,
)

_SEPARATORS = ",\t;|"
_SNIFFED_CHARACTERS = 100_000  # of a line
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')


def delimited_rows(lines: Iterator[Line], known: Collection[str], limit: int) -> Rows:
    head = list(islice((line for line in lines if line[1].strip()), 1))
    for line in islice(lines, ROWS_ABOVE_HEADER):
        head.append(line)
        if len(line[1]) > 10 * _SNIFFED_CHARACTERS:  # many such would fill the memory
            break
    if not head:
        return
    index, separator = _find_header([text for _, text in head], known)
    number, text = head[index]
    if bad := fault(f"line {number}", text, limit):
        yield bad
        if bad.too_large:
            return
    header = text.encode(errors="replace").decode()
    yield from _Body(chain(head[index + 1 :], lines), header, separator, limit).rows()


def _find_header(lines: list[str], known: Collection[str]) -> tuple[int, str]:
    """Find the header's index and separator: by the `known` names, or else by the table's shape."""
    places = [(index, mark) for index in range(len(lines)) for mark in _SEPARATORS]
    names = [count_known(_cells(lines[index], mark), known) for index, mark in places]
    if max(names) > 1:
        return places[names.index(max(names))]
    readings = {mark: _rows_by_line(lines, mark) for mark in _SEPARATORS}
    mark = max(readings, key=lambda mark: _usual_width(readings[mark]))
    _, usual = _usual_width(readings[mark])
    # Some programs end each row with a separator, and not the header.
    return header_among([cells * (0 <= usual - len(cells) <= 1) for cells in readings[mark]]), mark


def is_table(lines: list[str], known: Collection[str], *, named: bool) -> bool:
    """True if lines have a known header or, unless `named`, short names above equal rows."""
    index, separator = _find_header(lines, known)
    header, *rows = _rows_by_line(lines[index:], separator)
    are_names = not named and len(header) > 1 and all(len(cell.split()) <= 4 for cell in header)
    alike = sum(len(cells) == len(header) for cells in rows)
    return count_known(header, known) > 1 or (are_names and 2 * alike > sum(map(bool, rows)))


def _cells(line: str, separator: str) -> list[str]:
    return _rows_by_line([line.rstrip("\n")], separator)[0]


def _rows_by_line(lines: list[str], separator: str) -> list[list[str]]:
    """Give for each line the cells of the row that begins on it."""
    csv.field_size_limit(3 * MAX_REPLY_BYTES)  # so that our own limit on a row comes first
    cut = (line[:_SNIFFED_CHARACTERS] for line in lines)
    reader = csv.reader(cut, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    for cells in reader:
        rows += [cells, *[[]] * (reader.line_num - len(rows) - 1)]
    return rows


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """Find the commonest number of cells above one. Give how many rows have it, and that number."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(((count, cells) for cells, count in widths.items()), default=(0, 1))


class _Body:
    """The rows under a header. A quote left open costs its own row, and not those it swallows."""

    def __init__(self, lines: Iterator[Line], header: str, separator: str, limit: int):
        self._lines, self._separator, self._limit = lines, separator, limit
        self._is_spaced = f"{separator} " in header
        self._header = _cells(header, separator)
        self._names = column_names(self._header)
        self._least = width(self._header)
        self._put_back: deque[Line] = deque()
        self._taken: list[Line] = []
        self._ran_out = False  # of lines, within a quoted cell
        self._open_until = 0  # a quote that is open before this line is known not to close well

    def rows(self) -> Rows:
        broken_until = 0  # the last line that the latest bad row ran over
        while line := self._next_line():
            number, first = line
            place = f"line {number}"
            if (bad := fault(place, first, self._limit)) and bad.too_large:
                yield bad
                continue
            found, last = self._read_row(line), self._taken[-1][0]
            may_be_cut = self._ran_out and last == number
            if isinstance(found, csv.Error):
                self._open_until = max(last, self._open_until)
            elif last > number and self._swallows_rows():
                found = csv.Error(f"it would take in the rows up to line {last}")
                last = number  # those are rows, so one that is bad has its own message
            if isinstance(found, csv.Error):
                self._put_back.extendleft(reversed(self._taken[1:]))
                del self._taken[1:]
                found = self._despite_quotes(first) or found
            text = "".join(text for _, text in self._taken)
            if len(self._taken) > 1:
                bad = fault(place, text, self._limit)
            if bad:
                yield bad
            elif problem := self._problem(found):
                if number > broken_until:
                    yield BadRow(place, problem, text)
                    broken_until = last
            elif isinstance(found, list) and self._is_record(found):
                broken_until = 0
                cells = dict(zip(self._names, found, strict=False))
                yield Row(place, cells, True, may_be_cut or not text.endswith("\n"))

    def _next_line(self) -> Line | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def _read_row(self, first: Line) -> list[str] | csv.Error:
        self._taken, self._ran_out = [first], False
        try:
            return realigned(next(self._reader(self._take())), self._header)
        except csv.Error as error:
            return error

    def _problem(self, cells: list[str] | csv.Error) -> str | None:
        if isinstance(cells, csv.Error):
            return f"is broken by a stray or missing quote: {cells}"
        if self._fits(cells) or not any(map(str.strip, cells)):
            return None
        return f"has {len(cells)} column{'s' * (len(cells) > 1)}, and the header {self._least}"

    def _is_record(self, cells: list[str]) -> bool:
        """True unless a row is empty, or is the header again, as in files that were joined."""
        return any(map(str.strip, cells)) and cells[: self._least] != self._header[: self._least]

    def _reader(self, lines: Iterator[str]) -> Iterator[list[str]]:
        return csv.reader(
            lines, delimiter=self._separator, skipinitialspace=self._is_spaced, strict=True
        )

    def _take(self) -> Iterator[str]:
        """Give the lines of a row, while a quote is open and the row is within the limits."""
        number, text = self._taken[0]
        size = values = 0
        while size <= self._limit and values <= MAX_VALUES:
            yield text
            if number < self._open_until:
                return
            if (line := self._next_line()) is None:
                self._ran_out = True
                return
            self._taken.append(line)
            number, text = line
            size += len(text)
            values += 1 + text.count(self._separator)
        following = (line[:_SNIFFED_CHARACTERS] for _, line in self._taken[1:100])
        if len(text) <= self._limit and not any(map(self._is_whole_row, following)):
            raise TooLargeError(f"has too long a quoted cell on line {self._taken[0][0]}")

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._least and not any(map(str.strip, cells[len(self._names) :]))

    def _swallows_rows(self) -> bool:
        """True if the lines of a quoted cell are rather rows, between two stray quotes.

        They are if most have a row's number of cells, without the commas of prose, which a space
        follows. One short line may be so by chance, so it also needs an inch mark to close it.
        """
        first, *rest = (text for _, text in self._taken if text.strip())
        if self._separator == "\t":
            lines = (text.split("\t") for _, text in self._taken)
            if all(len(cells) >= len(self._names) and self._fits(cells) for cells in lines):
                return True
        mark = re.escape(self._separator)
        has_inch = bool(rest and re.match(rf'[^"]*[\d¼½¾] ?"(?:{mark}|$)', rest[-1]))
        *closed, left_open = _cells(first, self._separator)
        opening = closed + re.split(mark if self._is_spaced else f"{mark}(?! )", left_open)
        opens_row = self._fits(opening) or (has_inch and len(opening) > self._least)
        whole = opens_row + sum(map(self._is_whole_row, rest))
        if 2 * whole <= 1 + len(rest) or self._least < 2:
            return False
        if self._is_spaced:  # then prose looks like a row
            return has_inch and whole > 2
        return has_inch or (whole - 1) * (self._least - 1) > 2

    def _is_whole_row(self, line: str) -> bool:
        cells = next(csv.reader([line.rstrip("\n")], delimiter=self._separator))
        is_prose = not self._is_spaced and any(cell.startswith(" ") for cell in cells[1:])
        return self._fits(cells) and not is_prose

    def _despite_quotes(self, line: str) -> list[str] | None:
        """Split a line with bad quotes: Web of Science quotes no cell, and IEEE doubles none."""
        line = line.rstrip("\n")
        if self._separator == "\t":
            cells = [_unquoted(cell) for cell in line.split("\t")]
            return cells if self._fits(cells) else None
        mark = re.escape(self._separator)
        inner_quote = rf'(?<=[^{mark}"])"(?=[^{mark}"])|(?<=[^{mark}"])"(?="(?:{mark}|$))'
        with suppress(csv.Error):
            if self._fits(cells := next(self._reader(iter([re.sub(inner_quote, '""', line)])))):
                return cells
        return None


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
