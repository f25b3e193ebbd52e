"""Excel workbooks, with each cell as the text that it shows."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import chain, islice
from typing import IO, Any

from kpcorpus.tables.rows import (
    ROWS_ABOVE_HEADER,
    Row,
    Rows,
    TableError,
    column_names,
    count_known,
    header_among,
    realigned,
)

_Sheet = Iterator[tuple[int, list[str]]]  # its rows that are not empty, with their numbers


def workbook_rows(file: IO[bytes], known: Collection[str]) -> Rows:
    """The rows of every sheet with a `known` header, or else those of the first that has any."""
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            sheets = [sheet for sheet in workbook.worksheets if _head(sheet)]
            named = [sheet for sheet in sheets if _known_header(_head(sheet), known) is not None]
            for sheet in named or sheets[:1]:
                yield from _rows(sheet, known, f" of {sheet.title}" if len(sheets) > 1 else "")
    except Exception as error:  # openpyxl meets damage with errors of every kind
        raise TableError(f"cannot be read as an Excel workbook: {error}") from error


def _rows(sheet: Any, known: Collection[str], of_sheet: str) -> Rows:
    head = _head(sheet)
    index = _known_header(head, known)
    index = header_among(head) if index is None else index
    names = column_names(head[index])
    for number, cells in islice(_filled_rows(sheet), index + 1, None):
        if cells != head[index]:
            padded = zip(
                names, chain(realigned(cells, head[index]), [""] * len(names)), strict=False
            )
            yield Row(f"row {number}{of_sheet}", dict(padded), is_text=True)


def _head(sheet: Any) -> list[list[str]]:
    return [cells for _, cells in islice(_filled_rows(sheet), ROWS_ABOVE_HEADER + 1)]


def _known_header(rows: list[list[str]], known: Collection[str]) -> int | None:
    counts = [count_known(cells, known) for cells in rows]
    return counts.index(max(counts)) if max(counts) > 1 else None


def _filled_rows(sheet: Any) -> _Sheet:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        if any(map(str.strip, cells := list(map(_shown, values)))):
            yield number, cells


def _shown(value: object) -> str:
    match value:
        case None:
            return ""
        case str() if "_x" in value:  # a control character, such as _x000D_
            from openpyxl.utils.escape import unescape

            return str(unescape(value)).encode(errors="replace").decode().replace("\r\n", "\n")
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)
