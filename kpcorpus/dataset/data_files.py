"""The rows of one file of DATA, under our columns' names, each with its place for messages."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path, PurePath
from typing import Any

import msgspec

from kpcorpus.dataset.schema import SCHEMA
from kpcorpus.errors import UsageError
from kpcorpus.tables import COMPRESSIONS, plain_name, read_table
from kpcorpus.tables.cells import as_list

Row = dict[str, Any]
PlacedRows = Iterator[tuple[str, Row]]

SPREADSHEETS = (".csv", ".xlsx")
_FORMATS = (".parquet", ".jsonl", ".ndjson", ".json", ".tsv", *SPREADSHEETS)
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
_FLOAT_ENDING = re.compile(r"[.,]0$")  # pandas wrote the Papyrus handles as floats


def data_format(path: PurePath) -> str | None:
    """The suffix that marks a file as one of data, under any compression."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    return plain.suffix.lower() if plain.suffix.lower() in _FORMATS else None


def read_rows(path: Path) -> PlacedRows:
    rows: PlacedRows = (
        (f"{path}, {row.place}", _typed(row.cells) if row.is_text else _renamed(row.cells))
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


def json_rows(path: Path) -> PlacedRows:
    return ((f"{path}, {row.place}", row.cells) for row in read_table(path, only_json=True))


def json_line(row: object) -> str:
    """JSON allows three more line breaks within a string, at which `splitlines` would cut it."""
    line = msgspec.json.encode(row).decode()
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def _renamed(cells: Row) -> Row:
    """Where two columns could have one of our names, the one that has it already keeps it."""
    ours = ((_COLUMNS.get(plain_name(name), name), name) for name in cells)
    return {name if our in cells else our: cells[name] for our, name in ours}


def _typed(cells: Row) -> Row:
    """A spreadsheet has only text: lists are written out, and an empty cell stands for none."""
    row = _renamed(cells)
    for name, text in row.items():
        if name in _LISTS and (items := as_list(text)) is not None:
            row[name] = items
        elif name not in ("abstract", "title", *GOLD_COLUMNS, *_PAPYRUS):
            row[name] = text.strip() or None
    return row


def _papyrus_rows(table: list[tuple[str, Row]]) -> PlacedRows:
    """The Papyrus columns under our names. A document with several rows has ids like `17:fr`."""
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
