import csv
import shutil

import openpyxl
import pytest

from harness.items import abstract, built, crawled, drops, item_page, keyphrases, rows
from harness.small_corpus import change_settings
from kpcorpus import UsageError
from kpcorpus.builders import build
from kpcorpus.tables import read_table
from kpcorpus.workflows import (
    add_corrections,
    inspect_disagreements,
    inspect_document,
    inspect_sample,
)

PAGES = {n: item_page(n, languages=("en", "fr") if n < 2 else ("en",)) for n in range(6)}
PAGES[6] = item_page(6, [abstract(3)])
SETTINGS = {"corrections": "sheet.csv"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    built(folder, PAGES)
    inspect_sample(folder, out=folder / "sheet.csv")
    change_settings(folder, build=SETTINGS)
    return folder


@pytest.fixture
def corpus(original, tmp_path):
    return shutil.copytree(original, tmp_path / "corpus")


def edit(sheet, edits):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0], delimiter=";")
        writer.writeheader()
        writer.writerows(line | edits.get(line["id"].partition("/")[2], {}) for line in lines)


def by_id(corpus, config="multilingual"):
    return {row["id"].partition("/")[2]: row for row in rows(corpus, config)}


def test_a_filled_sheet_that_was_not_added_is_named_by_a_build_with_nothing_to_do(corpus):
    build(corpus, workers=1)
    for name in ("blank.csv", "marked.csv", "edited.csv"):
        shutil.copy(corpus / "sheet.csv", corpus / name)
    edit(corpus / "marked.csv", {"4#en": {"correct": "yes"}})
    edit(corpus / "edited.csv", {"4#en": {"title": "Another"}})
    (corpus / "export.csv").write_text("id,keyphrases,checksum\na#en,dams,1f\n")
    (corpus / "~$open.xlsx").write_bytes(b"\x03Ana\x00\xff")

    def unread():
        warnings = build(corpus, workers=1).warnings
        return [line.split()[0] for line in warnings if "is filled in" in line]

    assert unread() == ["edited.csv", "marked.csv"]
    add_corrections(corpus, corpus / "marked.csv")
    assert unread() == ["edited.csv"]


def test_edits_become_rows_and_marks_a_share(corpus):
    before = by_id(corpus)
    shorter = before["2#en"]["abstract"].split(" ", 9)[-1]
    edit(
        corpus / "sheet.csv",
        {
            "0#en": {"keyphrases": "water|Typed by hand", "correct": "No"},
            "1#fr": {"keyphrases": ""},
            "2#en": {"abstract": shorter, "title": "A better title", "language": "SCO"},
            "3#en": {"keyphrases": "only one"},
            "4#en": {"correct": "Sí"},
            "5#en": {"correct": "partly"},
        },
    )
    result = build(corpus, workers=1)
    after = by_id(corpus)
    assert after.keys() == {"0#en", "0#fr", "1#en", "2#sco", "4#en", "5#en"}
    assert (after["0#en"]["keyphrases"], after["0#en"]["prmu"]) == (
        ["water", "Typed by hand"],
        ["P", "U"],
    )
    assert by_id(corpus, "joined")["0"]["keyphrases"][:2] == ["water", "Typed by hand"]
    moved = after["2#sco"]
    assert (moved["title"], moved["abstract"]) == ("A better title", shorter)
    assert moved["split"] == before["2#en"]["split"]
    assert all(after[name] == before[name] for name in ("0#fr", "1#en", "4#en", "5#en"))
    assert drops(corpus) == {
        "site:9999/3": ("too_few_keyphrases", "after `corrections`"),
        "site:9999/6": ("duplicate", "same text as site:9999/3"),
    }
    checked = result.stats.checked
    assert (checked.rows, checked.right, result.stats.corrected_rows) == (5, 1, 2)
    unclear, lost = result.warnings
    assert "neither yes nor no" in unclear
    assert "(site:9999/5#en)" in unclear
    assert "site:9999/3#en (too_few_keyphrases)" in lost
    card = (corpus / "dataset" / "README.md").read_text("utf-8")
    # A quarter of the six English rows, and none of the two French ones.
    assert "checked 5 rows, and found 1 right as they were built (20.0%)" in card
    assert "**18.8%** (95% Wilson interval: 3.2% to 61.7%)" in card
    release = (corpus / "dataset" / "urls" / "release.toml").read_text("utf-8")
    assert "Typed by hand" in release
    assert shorter[:30] not in release
    assert inspect_document(corpus, "site:9999/0").rows[0].keyphrases == ("water", "Typed by hand")


def test_a_correction_of_a_record_that_has_changed_is_reported_and_not_applied(corpus):
    fix = {"keyphrases": "mine | my other", "correct": "no"}
    edit(corpus / "sheet.csv", {"2#en": fix, "3#en": {"correct": "y"}, "4#en": {"id": "site:x#en"}})
    changed = {n: item_page(n, subjects=keyphrases(n, count=4)) for n in (2, 3)}
    result = build(crawled(corpus, changed, build=SETTINGS), workers=1)
    assert by_id(corpus)["2#en"]["keyphrases"] == keyphrases(2, count=4)
    unknown, stale = result.warnings
    assert "no record has their `id`" in unknown
    assert "has changed" in stale
    assert stale.endswith("(site:9999/2#en).")
    assert (stale.count("sheet.csv, line"), result.stats.checked) == (1, None)


def test_a_second_sheet_goes_on_from_the_first(corpus):
    edit(corpus / "sheet.csv", {"2#en": {"keyphrases": "first; second"}})
    assert build(corpus, workers=1).stats.checked is None  # nothing is marked
    with pytest.raises(UsageError, match="as its `corrections`"):
        inspect_sample(corpus, out=corpus / "sheet.csv")
    inspect_sample(corpus, out=corpus / "later.csv")
    edit(corpus / "later.csv", {"2#en": {"title": "Retitled"}, "3#en": {"correct": "TRUE"}})
    (corpus / "typed.csv").write_text("ID,Keyphrases\nsite:9999/4#en,one | two\n")
    change_settings(corpus, build={"corrections": ["sheet.csv", "later.csv", "typed.csv"]})
    result = build(corpus, workers=1)
    after = by_id(corpus)
    assert (after["2#en"]["title"], after["2#en"]["keyphrases"]) == (
        "Retitled",
        ["first", "second"],
    )
    assert (after["4#en"]["keyphrases"], result.warnings) == (["one", "two"], ())
    # Only later.csv has marks. The rows of the other two were chosen for being wrong.
    assert (result.stats.checked.rows, result.stats.checked.right) == (1, 1)


def test_two_checkers_disagree_until_a_third_sheet_settles_it(corpus):
    before = by_id(corpus)
    shutil.copy(corpus / "sheet.csv", corpus / "secret-name.csv")
    yes, no = {"correct": "yes"}, {"correct": "no"}
    first = {"0#en": yes, "0#fr": no, "1#en": yes, "1#fr": {"keyphrases": ""}}
    first |= {"2#en": {"keyphrases": "one, two", "comment": "=vague"}, "4#en": {"keyphrases": ""}}
    second = {"0#en": yes, "0#fr": no, "1#en": {"title": "B"}, "1#fr": yes}
    second |= {"2#en": {"keyphrases": "three; four"}, "4#en": yes, "5#en": yes}
    edit(corpus / "sheet.csv", first)
    edit(corpus / "secret-name.csv", second)
    add_corrections(corpus, [corpus / "sheet.csv", corpus / "secret-name.csv"])
    result = build(corpus, workers=1)
    checked = result.stats.checked
    assert [(one.rows, one.right) for one in checked.checkers] == [(6, 2), (7, 4)]
    assert (checked.right, checked.shared, checked.agreed, checked.disputed) == (3.5, 6, 3, 3)
    assert "disagree on 4 of their rows" in result.warnings[-1]
    assert by_id(corpus)["2#en"]["keyphrases"] == ["one", "two"]
    assert before.keys() - by_id(corpus).keys() == {"1#fr", "4#en"}
    card = (corpus / "dataset" / "README.md").read_text("utf-8")
    assert "| 1 | 6 | 2 | 33.3% |" in card
    assert "Cohen's kappa is 0.00. Disagreements not settled: 3." in card
    assert not [p for p in (corpus / "dataset").glob("*.*") if b"secret-name" in p.read_bytes()]

    sheet = inspect_disagreements(corpus, out=corpus / "settled.xlsx").path
    book = openpyxl.load_workbook(sheet)
    header, *cells = book.active.rows
    lines = [dict(zip((cell.value for cell in header), own, strict=True)) for own in cells]
    lines = {line["id"].value.partition("/")[2]: line for line in lines}
    assert lines.keys() == {"1#en", "1#fr", "2#en", "4#en"}
    assert lines["2#en"]["disagreement"].value == (
        "sheet.csv: wrong. Keyphrases: one | two. Comment: =vague\n"
        "secret-name.csv: wrong. Keyphrases: three | four"
    )
    for name, mark in (("1#en", "no"), ("1#fr", "yes"), ("4#en", "yes")):
        lines[name]["correct"].value = mark
    lines["2#en"]["keyphrases"].value = "one, four"
    book.save(sheet)
    with pytest.raises(UsageError, match=r"not replaced"):
        inspect_disagreements(corpus, out=sheet)
    add_corrections(corpus, sheet)
    result = build(corpus, workers=1)
    after, settled = by_id(corpus), result.stats.checked
    assert (after["1#en"]["title"], after["2#en"]["keyphrases"]) == ("B", ["one", "four"])
    assert (after["1#fr"], after["4#en"], result.warnings) == (before["1#fr"], before["4#en"], ())
    assert (settled.right, settled.disputed, settled.checkers) == (4, 0, checked.checkers)


def test_a_column_can_say_who_checked(corpus):
    lines = ["4#en,yes,Ana", "5#en,no,", "4#en,yes,Bo", "5#en,no,Bo"], ["2#en,yes,ana"]
    for name, own in zip(("sheet.csv", "june.csv"), lines, strict=True):
        (corpus / name).write_text("\nsite:9999/".join(["id,correct,checker", *own]))
    add_corrections(corpus, corpus / "june.csv")
    checked = build(corpus, workers=1).stats.checked
    assert ([one.rows for one in checked.checkers], checked.kappa) == ([3, 2], 1)
    assert checked.coverage == 0.75  # nobody checked a French row


def test_a_copy_of_a_sheet_is_no_second_checker(corpus):
    for name in ("sheet.csv", "sheet (1).csv"):
        (corpus / name).write_text("id,correct\nsite:9999/4#en,yes\nsite:9999/5#en,no")
    add_corrections(corpus, corpus / "sheet (1).csv")
    result = build(corpus, workers=1)
    assert (len(result.stats.checked.checkers), result.stats.checked.kappa) == (1, None)
    assert "both count as one checker's" in result.warnings[0]


def test_a_sheet_is_added_once_and_the_settings_keep_their_comments(corpus, tmp_path):
    settings = corpus / "corpus.toml"
    change_settings(corpus, build=None)
    settings.write_bytes(text := (b"# mine\n" + settings.read_bytes()).replace(b"\n", b"\r\n"))
    sheet = inspect_sample(corpus, out=tmp_path / "new.xlsx", size=2).path
    assert {row.cells["language"] for row in read_table(sheet)} == {"en", "fr"}
    assert add_corrections(corpus, [sheet, sheet]).notes == ()
    assert "already reads" in add_corrections(corpus, sheet).notes[0]
    inspect_sample(corpus, out=tmp_path / "drops.csv", dropped=True)
    for wrong in ("drops.csv", "missing.csv"):
        with pytest.raises(UsageError, match=wrong):
            add_corrections(corpus, tmp_path / wrong)
    assert settings.read_bytes() == text + b'\r\n[build]\r\ncorrections = ["../new.xlsx"]\r\n'
    assert build(corpus, workers=1).warnings == ()  # an untouched workbook edits nothing


def test_an_empty_sheet_warns_and_a_missing_one_stops_the_build(corpus):
    (corpus / "sheet.csv").write_text("")
    assert "has no line about a row" in build(corpus, workers=1).warnings[0]
    (corpus / "sheet.csv").unlink()
    with pytest.raises(UsageError, match=r"`corrections` in \[build\]: .*sheet.csv cannot be read"):
        build(corpus, workers=1)
