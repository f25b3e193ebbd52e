"""Sheets for people to read and fill in, as CSV or XLSX. No cell of theirs is run as a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

SHEET_ENDINGS = (".csv", ".xlsx")
MAX_CELL_CHARACTERS = 32_000  # Excel spills a longer cell over the following ones
CUT = "…"

# Also after a semicolon, a tab or a line break, where a sheet set to another separator cuts.
_BEFORE_FORMULA = r"^{0}(?=[\t\r]|\s*[=+\-@＝＋－＠])|(?<=[;\t\r\n]){0}(?=\"?[=+\-@＝＋－＠])"
_FORMULA_START = re.compile(_BEFORE_FORMULA.format(""))
_FORMULA_GUARD = re.compile(_BEFORE_FORMULA.format("'"))
# What XML cannot hold, and text that Excel would take for the escape of such a character.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[\dA-Fa-f]{4}_)")
_NARROWEST, _WIDEST = 10, 70  # columns, in characters


def write_sheet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and rows, as XLSX or CSV by the ending of `path` or of the file it drafts.

    Numbers stay numbers, a list is joined with bars, and all else is text. In CSV, text that a
    spreadsheet would run as a formula gets an apostrophe, which `unguarded` takes off again.
    """
    lines = [[v if isinstance(v, int | float) else cell_text(v) for v in row] for row in rows]
    endings = [ending for ending in map(str.lower, path.suffixes) if ending in SHEET_ENDINGS]
    write = _write_workbook if endings[-1:] == [".xlsx"] else _write_csv
    write(path, [list(columns), *lines])


def cell_text(value: object) -> str:
    """Give the text that a sheet shows for a value."""
    text = " | ".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")
    return text[:MAX_CELL_CHARACTERS] + CUT * (len(text) > MAX_CELL_CHARACTERS)


def csv_cell(value: object) -> str:
    """Turn a value into a cell of CSV that no spreadsheet runs as a formula."""
    return guarded(cell_text(value))


def guarded(text: str) -> str:
    """Put an apostrophe wherever a spreadsheet that reads the text as CSV would begin a formula."""
    return _FORMULA_START.sub("'", text)


def unguarded(text: str) -> str:
    """Remove the apostrophes that kept a cell from being run as a formula."""
    return _FORMULA_GUARD.sub("", text)


def _write_csv(path: Path, lines: list[list[str | float]]) -> None:
    # Without the byte order mark, Excel garbles every accent.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows(
            [guarded(v) if isinstance(v, str) else v for v in line] for line in lines
        )


def _write_workbook(path: Path, lines: list[list[str | float]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font, NamedStyle
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    wrapped = Alignment(wrap_text=True, vertical="top")
    # With the format `@`, what is typed into a cell later stays text too.
    for name, code in (("header", "@"), ("text", "@"), ("number", "General")):
        font = Font(name="Calibri", size=11, bold=name == "header")
        book.add_named_style(NamedStyle(name, font, alignment=wrapped, number_format=code))
    for number, column in enumerate(zip(*lines, strict=True), start=1):
        width = min(max(_NARROWEST, *(len(str(value)) + 2 for value in column)), _WIDEST)
        sheet.column_dimensions[get_column_letter(number)].width = width

    def cell(value: str | float, text_style: str) -> object:
        made = WriteOnlyCell(sheet, None if isinstance(value, str) else value)
        made.style = text_style if isinstance(value, str) else "number"
        if isinstance(value, str) and value:
            made.value = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
            made.data_type = "s"  # openpyxl takes `=A1` for a formula, and `#N/A` for an error
        return made

    for number, line in enumerate(lines):
        sheet.append([cell(value, "text" if number else "header") for value in line])
    book.save(path)
