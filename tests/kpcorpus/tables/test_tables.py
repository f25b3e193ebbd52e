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
        (b"B,\xc3\xa9t\xe9,1", "has bytes that are not in the encoding"),
        (b"B," + b"x" * 20_000 + b",1", "is longer than 10,000"),
    ],
    ids=range(6),
)
def test_a_bad_row_costs_only_itself(line, problem):
    content = b"\xef\xbb\xbftitle,abstract,year\nA,a,1\n" + line + b'\nC,c,1\nD,"d",1\n'
    assert outline(content) == ["A", "line 3", "C", "D"]
    assert problem in read(content)[1].problem


@pytest.mark.parametrize("separator", [",", ";", "|", ", "])
@pytest.mark.parametrize("opened", range(3))
@pytest.mark.parametrize("closed", range(3))
def test_a_quote_that_an_inch_mark_closes_costs_only_its_row(separator, opened, closed):
    rows = [[name, f"{name} text", "kw"] for name in "ABCDE"]
    rows[0][opened] = '"' + rows[0][opened]
    rows[3][closed] += ' of 3.5"'
    bad, *rest = read("\n".join(map(separator.join, [HEADER, *rows])))
    assert str(bad) == (
        "line 2 is broken by a stray or missing quote: it would take in the rows up to line 5"
    )
    assert [list(row.cells.values()) for row in rest] == rows[1:]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('A,"a, and so,k\nB,5",k\n', ["line 2", "B"]),
        ('A,a,"k,l\nB,b,5"\n', ["line 2", "B"]),
        ('A,"a,k\n\nB,b,k\nC,the end",k\n', ["line 2", "B", "C"]),
        ('A,"a,k\nB,short\nC,c,k\nD,5",k\n', ["line 2", "line 3", "C", "D"]),
        ('A,"One, two\nthree, four, five\nsix, in 2020",k\n', ["A"]),
        ('A,"Of 1,000 dams\n2,000 fell",k\n', ["A"]),
        ('A,a,"k,l,m\nn,o,p"\n', ["A"]),
        ('"Part\n2",a,"k\nl"\n', ["Part\n2"]),
    ],
)
def test_rows_between_stray_quotes_are_told_from_a_cell_of_several_lines(body, expected):
    assert outline("title,abstract,keywords\n" + body) == expected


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


PROSE = st.lists(st.sampled_from([*'ab"\n é', ", ", "; ", "\t "])).map("".join).map("x{}x".format)


@settings(max_examples=60)
@given(
    st.lists(st.lists(PROSE, min_size=3, max_size=3)),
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
