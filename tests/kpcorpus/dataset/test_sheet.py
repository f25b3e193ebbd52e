import random

import openpyxl
import pytest

from kpcorpus import UsageError
from kpcorpus.dataset.corrections import Correction
from kpcorpus.dataset.sheet import RowText, checksum, read_sheet
from kpcorpus.tables.writing import cell_text, write_sheet

ROW = RowText(
    "pl", "=Łąki i żuławy", "Pierwszy akapit.\n-Drugi akapit, café.", ("-łąka", "a | b", "c; d")
)


def saved(tmp_path, row=ROW, **edits):
    cells = {name: cell_text(value) for name, value in row._asdict().items()}
    cells = {"id": "site:1#pl", **cells, "checksum": checksum(row), "correct": ""} | edits
    write_sheet(tmp_path / "sheet.csv", list(cells), [list(cells.values())])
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


def test_autocorrected_punctuation_is_no_edit(tmp_path):
    row = ROW._replace(title='The beaver\'s "lodge" - a study')
    assert saved(tmp_path, row, title="The beaver’s “lodge” – a study").edited(row) == row


@pytest.mark.parametrize("typed", ["a | b | c; d | new|x", "a | b;c; d\nnew | x | X |"])
def test_a_separator_within_an_old_keyphrase_stays(tmp_path, typed):
    assert saved(tmp_path, keyphrases=typed).edited(ROW).keyphrases == ("a | b", "c; d", "new", "x")


@pytest.mark.parametrize(
    ("typed", "wanted", "doubtful"),
    [
        ("rivers, dams, silt", "rivers/dams/silt", ""),
        ("rivers,dams,", "rivers/dams", ""),
        ("rivers, dams;", "rivers/dams", ""),
        ("河流，水坝、淤泥", "河流/水坝/淤泥", ""),
        ("أنهار، سدود", "أنهار/سدود", ""),
        ("1,2-diol,war (1914, 1918)", "1,2-diol/war (1914, 1918)", ""),
        ("dams, Romney, Mitt, c; d", "dams/Romney, Mitt/c; d", ""),  # the row had those
        ("Romney, Mitt", "Romney, Mitt", ""),
        ('"Paris, France", “a; b”, "Big Data"', 'Paris, France/a; b/"Big Data"', ""),
        ('dams | "Paris, France"', "dams/Paris, France", ""),
        ("N,N-dimethylamine, dams", "N,N-dimethylamine/dams", "N,N-dimethylamine"),
        ("Romney, Mitt | dams, silt", "Romney, Mitt/dams, silt", "dams, silt"),
    ],
)
def test_commas_make_a_list_or_get_a_message(tmp_path, typed, wanted, doubtful):
    row = ROW._replace(keyphrases=("Romney", "Romney, Mitt", "c; d"))
    line = saved(tmp_path, row, keyphrases=typed)
    assert "/".join(line.edited(row).keyphrases) == wanted
    assert "/".join(line.doubtful_keyphrases(row, line.edited(row))) == doubtful


def test_the_checksum_is_that_of_earlier_sheets():
    assert checksum(ROW) == "hcb332a2b88cf"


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
    line = saved(tmp_path, row, abstract=cell_text(row.abstract).removeprefix("Heading. "))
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
