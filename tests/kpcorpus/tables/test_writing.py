import openpyxl
import pytest

from kpcorpus.outputs import replacing_output
from kpcorpus.tables import read_table
from kpcorpus.tables.writing import unguarded, write_sheet

TEXTS = ["=1+1", "-łąka", "a;@b", "#N/A", "007", "2020-05", "a\x0bb\x1b", "_x0041_", 'a,"b"\nc']


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.csv.XLSX", "sheet.xlsx.csv"])
def test_cells_come_back_as_they_were_written(tmp_path, name):
    with replacing_output(tmp_path / name, "inspect") as draft:
        write_sheet(draft, ["text", "list", "n"], ([text, ("a", "b"), 0] for text in TEXTS))
    assert (tmp_path / name).read_bytes().startswith(b"PK") == name.endswith("XLSX")
    rows = [row.cells for row in read_table(tmp_path / name, ["text", "list"])]
    assert [unguarded(row["text"]) for row in rows] == TEXTS
    assert {(row["list"], row["n"]) for row in rows} == {("a | b", "0")}


def test_no_cell_is_a_formula(tmp_path):
    for name in ("sheet.csv", "sheet.xlsx"):
        write_sheet(tmp_path / name, ["=h", "n", "blank"], [["=A1;+2", -0.5, None]])
    assert (tmp_path / "sheet.csv").read_text("utf-8-sig") == "'=h,n,blank\n'=A1;'+2,-0.5,\n"
    text, number, blank = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active[2]
    assert (text.value, text.data_type, number.value) == ("=A1;+2", "s", -0.5)
    assert (blank.value, blank.number_format) == (None, "@")
