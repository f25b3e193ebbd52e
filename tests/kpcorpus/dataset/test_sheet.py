import csv
import random

import openpyxl
import pytest

from kpcorpus import UsageError
from kpcorpus.dataset.corrections import Correction, RowText
from kpcorpus.dataset.sheet import cell, checksum, read_sheet

ROW = RowText(
    "pl", "=Łąki i żuławy", "Pierwszy akapit.\n-Drugi akapit, café.", ("-łąka", "a | b", "c; d")
)


def saved(tmp_path, row=ROW, **edits):
    cells = {name: cell(value) for name, value in row._asdict().items()}
    cells = {"id": "site:1#pl", **cells, "checksum": checksum(row), "correct": ""} | edits
    with (tmp_path / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([cells, cells.values()])
    [line] = read_sheet(tmp_path / "sheet.csv")
    assert line.is_about(row)
    return line


@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"title": ROW.title, "keyphrases": "-łąka | a | b | c; d"},  # the apostrophes are gone
        {"abstract": "Pierwszy  akapit.\r\n'-Drugi akapit, cafe\u0301. "},
    ],
)
def test_saving_is_no_edit(tmp_path, saving):
    line = saved(tmp_path, **saving)
    assert line.is_as_written
    assert line.edited(ROW) == ROW


@pytest.mark.parametrize("typed", ["a | b | c; d | new|x", "a | b;c; d\nnew | x | X |"])
def test_a_separator_within_an_old_keyphrase_stays(tmp_path, typed):
    assert saved(tmp_path, keyphrases=typed).edited(ROW).keyphrases == ("a | b", "c; d", "new", "x")


@pytest.mark.parametrize(
    "title",
    [
        "#NAME?",
        ROW.title.encode("cp1252", "replace").decode(),
        ROW.title.encode().decode("latin-1"),
    ],
)
def test_a_cell_that_was_spoilt_is_no_correction(tmp_path, title):
    with pytest.raises(ValueError, match="`title` was spoilt"):
        saved(tmp_path, title=title).edited(ROW)


def test_an_abstract_too_long_for_a_cell_keeps_its_end(tmp_path):
    row = ROW._replace(abstract="Heading. " + "some words " * 4000 + "End.")
    line = saved(tmp_path, row, abstract=cell(row.abstract).removeprefix("Heading. "))
    assert line.edited(row).abstract == row.abstract.removeprefix("Heading. ")


def test_a_workbook_with_a_title_tick_boxes_and_a_total(tmp_path):
    book = openpyxl.Workbook()
    for cells in (["Checked in May"], ["Id", "Correct"], ["a#en", True], ["b#en", 0], ["Total", 1]):
        book.active.append(cells)
    book.save(tmp_path / "sheet.xlsx")
    marks = {line.document: line.mark for line in read_sheet(tmp_path / "sheet.xlsx")}
    assert marks == {"a": True, "b": False}


def test_a_sheet_of_drops_is_refused(tmp_path):
    (tmp_path / "drops.csv").write_text("document,reason,correct\nsite:1,no_text,yes\n")
    with pytest.raises(UsageError, match="needs the column `id`"):
        list(read_sheet(tmp_path / "drops.csv"))


def test_any_correction_gives_the_row_that_was_wanted():
    chance = random.Random(1)

    def text(words):
        return "".join(chance.choices(["ab", "é", "潮", " ", ". ", "\n", "cd "], k=words))

    for _ in range(200):
        built, wanted = (RowText("en", text(4), text(30), (text(2), text(1))) for _ in "ab")
        stored = Correction.between("a:1", "h0", built, wanted).model_dump_json()
        assert Correction.model_validate_json(stored).applied_to(built) == wanted
