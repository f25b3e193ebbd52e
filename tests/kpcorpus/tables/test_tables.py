"""Tables as people save them. Every row here is made up."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kpcorpus.tables import BadRow, Row, TableError, json_objects, table_format, table_rows

HEADER = ["Title", "Abstract", "Year"]
CELLS = [["Dams", 'Two\nlines, "quoted"; é', "2020"], ["Silt", "", "2021"], ["Ice", "a|b", "2022"]]
ROWS = [dict(zip(HEADER, cells, strict=True)) for cells in CELLS]


def read(content, known=("title", "abstract"), limit=10_000):
    content = content.encode() if isinstance(content, str) else content
    file = io.BufferedReader(io.BytesIO(content))
    return list(table_rows(file, table_format(content), known, limit))


def outline(content, **options):
    """Each row's first cell, or a bad row's place."""
    return [
        row.place if isinstance(row, BadRow) else next(iter(row.cells.values()))
        for row in read(content, **options)
    ]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    pq.write_table(pa.Table.from_pylist(ROWS), file := io.BytesIO())
    return file.getvalue()


TITLED = [["My search", "dams"], [], ["", "", ""], HEADER, CELLS[0], ["", "", ""], *CELLS[1:]]
SAVED = {
    "csv": delimited([HEADER, *CELLS]),
    "semicolons under a title": delimited(TITLED, delimiter=";").encode("utf-8-sig"),
    "tabs in UTF-16": delimited(TITLED, delimiter="\t").encode("utf-16"),
    "bars, old Mac": delimited(TITLED, delimiter="|", lineterminator="\r", quoting=csv.QUOTE_ALL),
    "two files joined": delimited([HEADER, CELLS[0]]) + "\ufeff" + delimited([HEADER, *CELLS[1:]]),
    "trailing separators": delimited([HEADER, *([*cells, ""] for cells in CELLS)]),
    "json lines": "\n\n".join(map(json.dumps, ROWS)),
    "json array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2).encode("utf-16"),
    "from jq": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "workbook": workbook(TITLED),
    "parquet": parquet(),
}


@pytest.mark.parametrize("known", [("title", "abstract"), ()], ids=["known", "unknown"])
@pytest.mark.parametrize("way", SAVED)
def test_how_it_was_saved_changes_nothing(way, known, monkeypatch):
    monkeypatch.setattr(json_objects, "_CHUNK_CHARACTERS", 7)
    assert [row.cells for row in read(SAVED[way], known)] == ROWS


def test_every_sheet_of_records_is_read_and_numbers_are_as_shown():
    book = workbook([["Notes"], ["none"]], [HEADER, ["Dams", "x", 2020.0]], [HEADER, ["Ice"]])
    assert [list(row.cells.values()) for row in read(book)] == [
        ["Dams", "x", "2020"],
        ["Ice", "", ""],
    ]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b'B,"never closed,1', "is broken"),
        (b"B,short", "has 2 columns, and the header 3"),
        (b"B,too,many,cells", "has 4 columns"),
        (b'B,"two\nlines",1,2', "has 4 columns"),
        (b"B,\xe9t\xe9,1", "is not UTF-8"),
        (b"B," + b"x" * 20_000 + b",1", "is longer than 10,000"),
    ],
    ids=range(6),
)
def test_a_bad_row_costs_only_itself(line, problem):
    content = b"title,abstract,year\nA,a,1\n" + line + b'\nC,c,1\nD,"d",1\n'
    assert outline(content) == ["A", "line 3", "C", "D"]
    assert problem in read(content)[1].problem


def test_quotes_that_are_not_quoting():
    tabs = 'title\tabstract\n"Open\ta\nShut"\tb\n"Half" so\tc\n'
    assert outline(tabs) == ['"Open', 'Shut"', '"Half" so']
    commas = 'title,abstract"\n"The "best" dam, or "worst"","a"\n'
    assert read(commas)[0].cells == {"title": 'The "best" dam, or "worst"', "abstract": "a"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[{"a": "A"},\n{"a": B},\n{"a": "C"}]', ["A", "line 2", "C"]),
        ('[{"a": "A"},\n{"a": "B', ["A", "line 2"]),
        ('[{"a": "A"},\n{"a": "B"}', ["A", "B", "line 2"]),
        ('[{"a": "A"}, 7, {"a": "C"}]', ["A", "line 1", "C"]),
        ('{"a": "A"}\n{"a": \n{"a": "C"}', ["A", "line 2", "C"]),
        ('a": "A"}\n{"a": "B"}', ["line 1", "B"]),
        ("[]", []),
    ],
)
def test_a_bad_object_costs_only_itself(content, expected):
    assert outline(content) == expected


@pytest.mark.parametrize("way", ["workbook", "parquet"])
def test_a_binary_table_that_is_cut_short(way):
    with pytest.raises(TableError, match="cannot be read as"):
        read(SAVED[way][:-40])


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.text('ab",;\t\n é').map("x{}x".format), min_size=3, max_size=3)),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(cells, separator):
    rows = read(delimited([HEADER, *cells], delimiter=separator))
    assert [list(row.cells.values()) for row in rows] == cells


@settings(max_examples=100)
@given(st.sampled_from(["csv", "json array"]), st.integers(0, 150), st.binary(max_size=4))
def test_a_mutated_table_gives_rows_or_a_message(way, at, noise):
    content = SAVED[way].encode()
    try:
        rows = read(content[:at] + noise + content[at + 2 :])
    except (TableError, UnicodeError):
        return
    assert all(isinstance(row, Row | BadRow) for row in rows)
