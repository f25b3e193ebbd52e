"""Reading one file of DATA as rows with our column names, and writing rows to a file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any

import msgspec

from kpcorpus.dataset.schema import SCHEMA
from kpcorpus.errors import UsageError
from kpcorpus.outputs import replacing_output
from kpcorpus.tables import COMPRESSIONS, opener, plain_name, read_table
from kpcorpus.tables.rows import as_list
from kpcorpus.tables.writing import csv_cell

Row = dict[str, Any]
PlacedRows = Iterator[tuple[str, Row]]  # each with where it is, such as `a.csv, line 3`

SPREADSHEETS = (".csv", ".xlsx")
TABLES = (".parquet", ".tsv", *SPREADSHEETS)
_FORMATS = (".jsonl", ".ndjson", ".json", *TABLES)
GOLD_COLUMNS = ("keyphrases", "keyword", "keywords")
_LISTS = (
    *GOLD_COLUMNS,
    "variants",
    "prmu",
    "keyphrase_languages",
    "authors",
    "categories",
    "opt_out",
)
_PAPYRUS = ("sentences", "label", "index")
_COLUMNS = {
    plain_name(name): name for name in (*SCHEMA.names, *GOLD_COLUMNS, *_PAPYRUS, "author", "split")
} | {
    "author keywords": "keyphrases",
    "authors keywords": "keyphrases",
    "key words": "keywords",
    "article title": "title",
    "document title": "title",
}
_COMMA = re.compile(" , |\u00a0,\u00a0")  # between Papyrus keyphrases, unlike that of `Smith, John`
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # which no workbook can hold
_FLOAT_ENDING = re.compile(r"[.,]0$")  # pandas wrote the Papyrus handles as floats


def data_format(path: PurePath) -> str | None:
    """Give the suffix that marks a data file, such as `.csv` for `a.csv.gz`, or else None."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return plain.suffix.lower() if plain.suffix.lower() in _FORMATS else None


def read_rows(path: Path) -> PlacedRows:
    rows: PlacedRows = (
        (f"{path}, {row.place}", _typed(row.cells) if row.is_text else renamed(row.cells))
        for row in read_table(path, _COLUMNS)
    )
    for place, first in islice(rows, 1):
        rows = chain([(place, first)], rows)
        if "abstract" not in first and "sentences" not in first:
            raise UsageError(
                f"{place}: the column `abstract` is missing. Its columns are: "
                f"{', '.join(first)[:1000]}."
            )
        yield from rows if "abstract" in first else _papyrus_rows(list(rows))


def json_line(row: object) -> str:
    """Write a line of JSON, escaping the three line breaks that only `splitlines` knows."""
    line = msgspec.json.encode(row).decode()
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def write_rows(path: Path, rows: Iterable[Row], command: str) -> None:
    """Write one of the `TABLES` if the file's name says so, and otherwise JSON lines."""
    format = data_format(path)
    with replacing_output(path, command) as draft, opener(path)(draft, "wb") as file:
        if format == ".parquet":
            import pyarrow as pa
            import pyarrow.parquet as pq

            pq.write_table(pa.Table.from_pylist(list(rows)), file)
        elif format == ".xlsx":
            from openpyxl import Workbook

            sheet = Workbook(write_only=True).create_sheet()
            for line in _lines_of_cells(rows):
                sheet.append(line)
            sheet.parent.save(content := BytesIO())
            file.write(content.getbuffer())
        elif format in TABLES:
            with TextIOWrapper(file, "utf-8", newline="") as text:
                delimiter = "," if format == ".csv" else "\t"
                csv.writer(text, delimiter=delimiter).writerows(_lines_of_cells(rows))
        else:
            file.writelines(json_line(row).encode() for row in rows)


def _lines_of_cells(rows: Iterable[Row]) -> Iterator[list[object]]:
    for number, row in enumerate(rows):
        if number == 0:
            yield list(row)
        yield list(map(_cell, row.values()))


def _cell(value: object) -> object:
    """Make a spreadsheet's cell. A list is joined by semicolons, or is JSON if an item has one."""
    if isinstance(value, list):
        text = "; ".join(map(str, value))
        is_plain = text.count(";") < max(len(value), 1) and as_list(text) is None
        value = text if is_plain else json_line(value).strip()
    return csv_cell(_CONTROL.sub(" ", value)) if isinstance(value, str) else value


def renamed(cells: Row) -> Row:
    """Give a row's columns our names, unless another column has that name already."""
    ours = ((_COLUMNS.get(plain_name(name), name), name) for name in cells)
    return {name if our in cells else our: cells[name] for our, name in ours}


def _typed(cells: Row) -> Row:
    """Read the lists in a spreadsheet's row, which has only text, and take blanks for None."""
    row = renamed(cells)
    for name, text in row.items():
        if name in _LISTS and (items := as_list(text)) is not None:
            row[name] = items
        elif name not in ("abstract", "title", *GOLD_COLUMNS, *_PAPYRUS):
            row[name] = text.strip() or None
    return row


def _papyrus_rows(table: list[tuple[str, Row]]) -> PlacedRows:
    """Give Papyrus's columns our names. A document with several rows gets ids like `17:fr`."""
    handles = [_FLOAT_ENDING.sub("", str(cells.get("index", "")).strip()) for _, cells in table]
    rows_by_handle = Counter(handles)
    for handle, (place, cells) in zip(handles, table, strict=True):
        if not isinstance(label := cells.get("label"), str):
            raise UsageError(f"{place} has Papyrus's `sentences`, but lacks the column `label`.")
        row: Row = {
            **cells,
            "abstract": cells.get("sentences"),
            "keyphrases": [phrase.strip() for phrase in _COMMA.split(label) if phrase],
        }
        if "index" in cells:
            language = cells.get("language") or ""
            row.setdefault("id", f"{handle}:{language}" if rows_by_handle[handle] > 1 else handle)
        yield place, row
