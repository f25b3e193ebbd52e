"""Excel workbooks, new and old: which sheets hold the records, and under which header."""

from collections.abc import Callable, Collection, Iterator
from io import StringIO
from itertools import islice
from os import SEEK_END
from typing import IO, Any, Protocol

import xlrd

from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.logs import get_logger
from kpcorpus.tables.rows import (
    ROWS_ABOVE_HEADER,
    VALUE_BYTES,
    Allowance,
    BadRow,
    Row,
    Rows,
    TableError,
    TooLargeError,
    column_names,
    count_known,
    header_among,
    realigned,
    too_long,
)
from kpcorpus.tables.xlsx import Cells, date_text, number_text

_log = get_logger(__name__)

_SPARE_COLUMNS = 100  # past the header's, into which Scopus pushes a row's last cells
_PROSE_CHARACTERS = 150
_NO_HEADER = "is in a sheet with no known header. Give the sheet one, or hide it"

_MAX_BYTES = 4 * MAX_REPLY_BYTES  # xlrd holds the file, and a sheet of it, in memory


class Book(Protocol):
    allowance: Allowance
    hidden: list[str]

    @property
    def sheets(self) -> Collection[str]: ...

    def rows(self, sheet: str) -> Iterator[tuple[int, Cells | None]]: ...


def workbook_rows(
    kind: Callable[[IO[bytes], int], Book], file: IO[bytes], known: Collection[str], limit: int
) -> Rows:
    """Read each visible sheet that has a header. Records in any other sheet are bad rows."""
    try:
        book = kind(file, limit)
        if book.hidden:
            _log.warning("A workbook's hidden sheets are not read: %s", ", ".join(book.hidden[:10]))
        heads = {sheet: head for sheet in book.sheets if (head := _head(book, sheet))}
        headers = _headers(heads, known)
        for sheet, head in heads.items():
            of_sheet = f" of {sheet}" if len(heads) > 1 else ""
            if sheet in headers:
                yield from _rows(book, sheet, headers[sheet], of_sheet, limit)
            elif _holds_records(head):
                for number, cells in book.rows(sheet):
                    yield BadRow(f"row {number}{of_sheet}", _NO_HEADER, str(cells))
    except TooLargeError:
        raise
    except Exception as error:  # damage shows as errors of every kind, in zip, XML and cells
        raise TableError(f"cannot be read as an Excel workbook: {error}") from error


def _headers(heads: dict[str, list[Cells]], known: Collection[str]) -> dict[str, int]:
    """Find each sheet's header: by the `known` names, or else as that of the first table."""
    counts = {sheet: [count_known(row.values(), known) for row in heads[sheet]] for sheet in heads}
    named = {sheet: count.index(max(count)) for sheet, count in counts.items() if max(count) > 1}
    if named or not heads:
        return named
    first = max(heads.values(), key=_holds_records)
    header = first[header_among([list(cells.values()) for cells in first])]
    return {sheet: head.index(header) for sheet, head in heads.items() if header in head}


def _holds_records(head: list[Cells]) -> bool:
    """True if many rows have a long text beside other cells, unlike notes and sums."""
    rows = (list(cells.values()) for cells in head)
    long = sum(len(row) > 1 and max(map(len, row)) >= _PROSE_CHARACTERS for row in rows)
    return 2 * long >= len(head)


def _rows(book: Book, sheet: str, header_index: int, of_sheet: str, limit: int) -> Rows:
    rows = islice(book.rows(sheet), header_index, None)
    number, header_cells = next(rows)
    if header_cells is None:
        yield too_long(f"row {number}{of_sheet}", limit)
        return
    header = _listed(header_cells, max(header_cells) + 1)
    names = column_names(header)
    for number, cells in rows:
        place = f"row {number}{of_sheet}"
        if cells is None:
            yield too_long(place, limit)
        elif cells != header_cells:
            book.allowance.spend(len(names) * VALUE_BYTES)
            count = max(column for column in (*cells, 0) if column < len(names) + _SPARE_COLUMNS)
            listed = realigned(_listed(cells, max(len(names), count + 1)), header)
            yield Row(place, dict(zip(names, listed, strict=False)), is_text=True)


def _listed(cells: Cells, count: int) -> list[str]:
    return [cells.get(column, "") for column in range(count)]


def _head(book: Book, sheet: str) -> list[Cells]:
    """Read the beginnings of the cells in a sheet's first rows."""
    rows = (cells or {} for _, cells in islice(book.rows(sheet), ROWS_ABOVE_HEADER + 1))
    return [{column: text[:_PROSE_CHARACTERS] for column, text in row.items()} for row in rows]


class OldWorkbook:
    def __init__(self, file: IO[bytes], limit: int) -> None:
        if (size := file.seek(0, SEEK_END)) > _MAX_BYTES:
            raise TooLargeError(f"has over {_MAX_BYTES >> 20} MiB. Save it as .xlsx or CSV")
        file.seek(0)
        self.allowance, self._limit = Allowance(size), limit
        self._book = xlrd.open_workbook(
            file_contents=file.read(), logfile=StringIO(), on_demand=True, ragged_rows=True
        )
        self.sheets: list[str] = []
        self.hidden: list[str] = []
        for name in self._book.sheet_names():
            sheet = self._book.sheet_by_name(name)
            self.allowance.spend(64 * sheet.nrows + 8 * sum(map(sheet.row_len, range(sheet.nrows))))
            (self.hidden if sheet.visibility else self.sheets).append(name)

    def rows(self, sheet: str) -> Iterator[tuple[int, Cells | None]]:
        """Give the filled rows with their numbers. One that is too long has no cells."""
        for number, row in enumerate(self._book.sheet_by_name(sheet).get_rows(), start=1):
            cells = {column: text for column, cell in enumerate(row) if (text := self._shown(cell))}
            self.allowance.spend(size := sum(map(len, cells.values())))
            if any(map(str.strip, cells.values())):
                yield number, cells if size <= self._limit else None

    def _shown(self, cell: Any) -> str:
        match cell.ctype:
            case xlrd.XL_CELL_DATE if 0 <= cell.value < 2_900_000:
                return date_text(xlrd.xldate_as_datetime(cell.value, self._book.datemode))
            case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
                return number_text(cell.value)
            case xlrd.XL_CELL_BOOLEAN:
                return str(bool(cell.value))
            case xlrd.XL_CELL_ERROR:
                return str(xlrd.error_text_from_code.get(cell.value, "#N/A"))
        return str(cell.value)
