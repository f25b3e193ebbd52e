"""Workbooks as Excel and other programs write them. Every row here is made up."""

import io
import sys
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from kpcorpus.tables import TableError
from tests.kpcorpus.tables.test_tables import HEADER, outline, read, workbook


def saved(rows, styled=(), epoch=WINDOWS_EPOCH):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    for cell in styled:
        book.active[cell].font = Font(bold=True)
    book.save(file)
    return file.getvalue()


def with_shared_strings(strings, rows):
    """As Excel writes it, but with a prefix on each name and no cell's address."""
    links = '<Relationships><Relationship Id="1" Type="/{}" Target="{}"/>{}</Relationships>'
    shared = '<Relationship Id="2" Type="/sharedStrings" Target="/xl/strings.xml"/>'
    cells = ("".join(f'<x:c t="s"><x:v>{index}</x:v></x:c>' for index in row) for row in rows)
    parts = {
        "_rels/.rels": links.format("officeDocument", "xl/book.xml", ""),
        "xl/_rels/book.xml.rels": links.format("worksheet", "sheet.xml", shared),
        "xl/book.xml": '<x:workbook><x:sheet name="A" r:id="1"/></x:workbook>',
        "xl/strings.xml": f"<sst><si>{'</si><si>'.join(strings)}</si></sst>",
        "xl/sheet.xml": f"<x:sheet><x:row>{'</x:row><x:row>'.join(cells)}</x:row></x:sheet>",
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return file.getvalue()


def steps(content):
    """How many functions reading calls, which unlike its time is the same on every machine."""
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        rows = read(content)
    finally:
        sys.setprofile(None)
    return rows, len(calls)


@pytest.mark.parametrize(
    "styled", [[f"XFD{row}" for row in range(1, 52)], ["A1048576"], ["XFD1048576"]], ids=range(3)
)
def test_empty_styled_cells_far_away_cost_next_to_nothing(styled):
    rows = [HEADER, *([f"Dam {number}", "Silt", number] for number in range(50))]
    read(saved(rows))  # for the imports
    plain_rows, plain_steps = steps(saved(rows))
    styled_rows, styled_steps = steps(saved(rows, styled))
    assert styled_rows == plain_rows
    assert styled_steps < 1.3 * plain_steps


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH], ids=["1900", "1904"])
def test_values_are_read_as_text(epoch):
    values = {
        date(2020, 2, 29): "2020-02-29",
        datetime.fromisoformat("2020-02-29 10:30"): "2020-02-29 10:30:00",
        time(10, 30): "10:30:00",
        True: "True",
        0.25: "0.25",
        -3: "-3",
        1234567890123456: "1234567890123456",
        " a < b ": " a < b ",
    }
    book = saved([HEADER, *([value, "x"] for value in values)], epoch=epoch)
    assert outline(book) == list(values.values())


def test_shared_strings_lose_their_formatting_and_escapes():
    strings = {
        "<r><t>CO</t></r><r><rPr><b/></rPr><t>2</t></r>": "CO2",
        "<t>東京</t><rPh><t>トウキョウ</t></rPh>": "東京",
        "<t>a_x000D_\nb _x005F_x000D_ _xD83D__xDE00_</t>": "a\nb _x000D_ 😀",
    }
    rows = [[0, 1], [2, 1], [3, 1], [4, 1]]
    book = with_shared_strings(["<t>title</t>", "<t>abstract</t>", *strings], rows)
    assert outline(book) == list(strings.values())


def test_a_shared_string_counts_each_time_that_it_is_used(monkeypatch):
    monkeypatch.setattr("kpcorpus.tables.rows.UNPACKED_BYTES_OF_ANY_FILE", 500_000)
    strings = ["<t>title</t>", "<t>abstract</t>", f"<t>{'a' * 4000}</t>"]
    with pytest.raises(TableError, match="unpacks from"):
        read(with_shared_strings(strings, [[0, 1], *[[2, 2]] * 100]))


OLD = (Path(__file__).parent / "made-up.xls").read_bytes()  # its second sheet is hidden


def test_an_old_workbook():
    assert [list(row.cells.values()) for row in read(OLD)] == [
        ["Dams", 'Two\nlines, "quoted"; é', "2020"],
        ["Silt 東京", "", "True"],
        ["Ice", "", "2020-02-29"],
    ]
    with pytest.raises(TableError, match="cannot be read as an Excel workbook"):
        read(OLD[:1500])


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_not_read(state):
    book = openpyxl.load_workbook(io.BytesIO(workbook([HEADER, ["A"]], [HEADER, ["B"]])))
    book.worksheets[1].sheet_state = state
    book.save(file := io.BytesIO())
    assert outline(file.getvalue()) == ["B"]


@pytest.mark.parametrize("known", [("title", "abstract"), ()], ids=["known", "unknown"])
def test_records_in_a_sheet_with_no_header_are_counted_and_notes_are_not(known):
    prose = "Dams hold silt. " * 20
    first, second = ([HEADER, [name, prose, 2020]] for name in "AB")
    book = workbook([["Notes"], [prose]], first, second, [["C", prose], ["D", prose]])
    assert outline(book, known=known) == ["A", "B", "row 1 of Sheet4", "row 2 of Sheet4"]
