"""The filled cells of an old XLS workbook, as text. Web of Science and ProQuest still write it."""

from collections.abc import Iterator
from io import StringIO
from os import SEEK_END
from typing import IO, Any

import xlrd

from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.tables.allowance import Allowance, TooLargeError
from kpcorpus.tables.xlsx import Cells, date_text, number_text

_MAX_BYTES = 4 * MAX_REPLY_BYTES  # xlrd holds the file, and a sheet of it, in memory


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
        """The rows that are not empty, with their numbers. One that is too long has no cells."""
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
