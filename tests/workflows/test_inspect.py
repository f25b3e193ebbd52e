import csv
import shutil

import pytest

from harness.command import kpcorpus, kpcorpus_json
from harness.items import abstract, built, item_page, keyphrases
from harness.theses import EN, FR, KEYPHRASES
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.workflows import inspect_document, inspect_sample

LABEL = "Riverine collection"
FORMULAS = ["=SUM(A1)", "@beavers", "+1 rivers", "-2 ponds"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    pages = {
        number: item_page(number, subjects=[*keyphrases(number), LABEL]) for number in range(24)
    }
    subjects = [*KEYPHRASES["fr"], "drinking water", LABEL, "Hydrology (0388)"]
    pages[30] = item_page(30, [f"Résumé : {FR}", f"{EN} Keywords: dams, ponds"], subjects)
    pages[31] = item_page(31, subjects=["river habitat"])
    pages[32] = "<html><title>Not here</title></html>"
    for number, formula in enumerate(FORMULAS, start=40):
        pages[number] = item_page(number, [f"{formula};=1 {abstract(number)}"], [formula, "silt"])
    folder = tmp_path_factory.mktemp("inspected")
    built(folder, pages)
    return folder


def read_sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_json_has_the_fields_as_cleaned_before_rows_are_filtered(corpus):
    found = kpcorpus_json("inspect", corpus, "site:9999/30")
    assert found["abstracts"] == [FR, EN]
    assert found["keyphrases"] == [*KEYPHRASES["fr"], "drinking water"]
    assert [row["removed"] for row in found["rows"]] == [None, "too_few_keyphrases"]
    rules = [change["rule"] for change in found["changes"]]
    assert rules == ["heading", "keyword_list", "umi_code", "site_label"]
    assert found["record"]["subjects"][-1]["value"] == "Hydrology (0388)"


def test_a_reader_sees_raw_fields_changes_and_rows(corpus):
    shown = " ".join(kpcorpus("inspect", corpus, "9999/30").stdout.split())
    assert "subject Hydrology (0388)" in shown
    assert "umi_code keyphrase “Hydrology (0388)” → removed" in shown
    assert "Keywords: dams, ponds” → “…" in shown
    assert "Row en, removed as too_few_keyphrases" in shown


def test_output_in_a_narrow_encoding_is_escaped(corpus):
    shown = kpcorpus("inspect", corpus, "9999/30", env={"PYTHONIOENCODING": "iso8859-8"}).stdout
    assert r"R\xe9sum\xe9" in shown


def test_a_dropped_document_says_why(corpus):
    thin, missing = inspect_document(corpus, "9999/31"), inspect_document(corpus, "32.html")
    assert (thin.dropped.reason, thin.keyphrases) == ("too_few_keyphrases", ("river habitat",))
    assert (missing.dropped.reason, missing.record, missing.rows) == ("error_page", None, ())


def test_a_seed_fixes_the_sample(corpus, tmp_path):
    def ids(seed):
        sheet = inspect_sample(corpus, out=tmp_path / "new" / "sheet.csv", size=5, seed=seed)
        return [line["id"] for line in read_sheet(sheet.path)]

    assert len(set(ids(0))) == 5
    assert ids(0) == ids(0) != ids(1)


def test_no_cell_is_a_formula(corpus, tmp_path):
    kpcorpus("inspect", corpus, "--sample", 100, "--out", tmp_path / "sheet.csv")
    lines = read_sheet(tmp_path / "sheet.csv")
    assert len(lines) == 29
    assert {f"'{formula} | silt" for formula in FORMULAS} < {line["keyphrases"] for line in lines}
    parts = [part for line in lines for cell in line.values() for part in cell.split(";")]
    assert not [part for part in parts if part.startswith(tuple("=+-@"))]


def test_a_sheet_of_drops(corpus, tmp_path):
    sheet = inspect_sample(corpus, out=tmp_path / "drops.csv", dropped=True)
    reasons = sorted(line["reason"] for line in read_sheet(sheet.path))
    assert reasons == ["error_page", "too_few_keyphrases"]


@pytest.mark.parametrize("dropped", [True, False])
def test_a_damaged_file_is_named(corpus, tmp_path, dropped):
    folder = shutil.copytree(corpus, tmp_path / "corpus")
    for path in folder.rglob("*.parquet"):
        path.write_text("damaged")
    with pytest.raises(KpcorpusError, match=r"(train-[\w-]+|dropped)\.parquet is damaged"):
        inspect_sample(folder, out=tmp_path / "sheet.csv", dropped=dropped)


def test_the_sheet_cannot_overwrite_the_settings(corpus):
    with pytest.raises(UsageError, match=r"must end in \.csv"):
        inspect_sample(corpus, out=corpus / "corpus.toml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a document"),
        (["9999/30", "--sample", 5], "--sample cannot be used with DOCUMENT"),
    ],
)
def test_a_wrong_call_says_what_to_do(corpus, arguments, message):
    assert message in kpcorpus("inspect", corpus, *arguments, status=2).stderr
