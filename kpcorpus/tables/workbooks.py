"""Excel workbooks: which sheets hold the records, and under which header."""

from collections.abc import Collection
from itertools import islice
from typing import IO

from kpcorpus.tables.allowance import VALUE_BYTES, TooLargeError
from kpcorpus.tables.rows import (
    ROWS_ABOVE_HEADER,
    Row,
    Rows,
    TableError,
    column_names,
    count_known,
    header_among,
    realigned,
    too_long,
)
from kpcorpus.tables.xlsx import Cells, Workbook

_SPARE_COLUMNS = 100  # past the header's, into which Scopus pushes a row's last cells


def workbook_rows(file: IO[bytes], known: Collection[str], limit: int) -> Rows:
    """The rows of every sheet with a `known` header, or else those of the first that has any."""
    try:
        workbook = Workbook(file, limit)
        heads = {sheet: head for sheet in workbook.sheets if (head := _head(workbook, sheet))}
        named = {sheet: _known_header(head, known) for sheet, head in heads.items()}
        headers = {sheet: index for sheet, index in named.items() if index is not None} or {
            sheet: header_among([list(cells.values()) for cells in heads[sheet]])
            for sheet in islice(heads, 1)
        }
        for sheet, index in headers.items():
            of_sheet = f" of {sheet}" if len(heads) > 1 else ""
            yield from _rows(workbook, sheet, index, of_sheet, limit)
    except TooLargeError:
        raise
    except Exception as error:  # damage shows as errors of every kind, in zip, XML and cells
        raise TableError(f"cannot be read as an Excel workbook: {error}") from error


def _rows(workbook: Workbook, sheet: str, header_index: int, of_sheet: str, limit: int) -> Rows:
    rows = islice(workbook.rows(sheet), header_index, None)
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
            workbook.allowance.spend(len(names) * VALUE_BYTES)
            count = max(column for column in (*cells, 0) if column < len(names) + _SPARE_COLUMNS)
            listed = realigned(_listed(cells, max(len(names), count + 1)), header)
            yield Row(place, dict(zip(names, listed, strict=False)), is_text=True)


def _listed(cells: Cells, count: int) -> list[str]:
    return [cells.get(column, "") for column in range(count)]


def _head(workbook: Workbook, sheet: str) -> list[Cells]:
    """The beginnings of the cells in a sheet's first rows."""
    rows = islice(workbook.rows(sheet), ROWS_ABOVE_HEADER + 1)
    return [{column: text[:100] for column, text in (cells or {}).items()} for _, cells in rows]


def _known_header(rows: list[Cells], known: Collection[str]) -> int | None:
    counts = [count_known(cells.values(), known) for cells in rows]
    return counts.index(max(counts)) if max(counts) > 1 else None
