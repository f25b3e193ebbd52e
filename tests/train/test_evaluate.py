"""Files of predictions against DATA: nothing is skipped in silence."""

import csv
import json
import re
import unicodedata

import pytest

from harness.command import kpcorpus_json
from harness.data_files import Notes, write_lines
from harness.tiny_models import in_process
from kpcorpus import UsageError
from kpcorpus.train import evaluate

SAMPLE = "ac"  # of two rows
RIGHT = {name: ["dams"] for name in "abc"}


@pytest.fixture
def data(tmp_path):
    rows = [{"id": name, "abstract": "A dam.", "keyphrases": ["dam"]} for name in "abc"]
    return write_lines(tmp_path / "data.jsonl", rows)


def lines(names):
    return [{"id": name, "keyphrases": ["dams"]} for name in names]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lines("a"), r"missing the id 'b' \(2 of 3 rows"),
        (lines("axbyc"), "line 2: the id 'x' is unknown"),
        (lines("abbcc"), "line 3: the id 'b' is repeated"),
        ([{"id": "a"}], "line 1: .*`keyphrases`"),
        ([{"keyphrases": []}], "line 1: .*`id`"),
        ([{"id": "a", "keyphrases": "dam;silt"}], "line 1: Expected `array`"),
        ([*lines("a"), "dam"], "line 2 is broken"),
    ],
)
def test_the_first_fault_is_named(data, tmp_path, rows, message):
    with pytest.raises(UsageError, match=message):
        evaluate(data, write_lines(tmp_path / "predictions.jsonl", rows))


@pytest.mark.parametrize(
    ("names", "options", "subset"),
    [
        ("cba", {}, "rows:3|subset:all"),
        ("abc", {"limit": 9, "allow_missing": True}, "rows:3|subset:all"),
        ("abc", {"limit": 2}, "rows:2|subset:limit(2/3)"),
        (SAMPLE, {"limit": 2}, "rows:2|subset:limit(2/3)"),
        ("ac", {"allow_missing": True}, "rows:2|subset:allow-missing(1)"),
        (SAMPLE[0], {"limit": 2, "allow_missing": True}, "subset:limit(2/3)+allow-missing(1)"),
    ],
)
def test_a_subset_shows_in_the_signature(data, names, options, subset):
    result = evaluate(data, {name: RIGHT[name] for name in names}, **options)
    assert f"|{subset}|" in result.signature
    assert result.scores.present["f1@M"] == 1


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        (RIGHT | {"x": []}, {"limit": 1, "allow_missing": True}, "'x' is unknown"),
        ({}, {"allow_missing": True}, "3 of 3 rows"),
        (RIGHT, {"against": {"a": []}}, "missing the id 'b'"),
        (RIGHT, {"protocol": "papirus"}, "Did you mean 'papyrus'"),
        (RIGHT, {"language": "French"}, "--language"),
        ([["dams"]] * 2, {}, "2 predictions with no id, for 3 rows"),
        (["dams"] * 3, {}, "row 0: Expected `array`"),
        (RIGHT, {"by": "sorce"}, "Did you mean 'source'"),
        (RIGHT, {"by": "source"}, "no row has a value"),
        (RIGHT, {"embedder": "some/model"}, "needs --semantic"),
        ("nowhere.jsonl", {}, "is not a file"),
    ],
)
def test_refusals(data, predictions, options, message):
    with pytest.raises(UsageError, match=message):
        evaluate(data, predictions, **options)


def test_an_unstated_language_is_a_stated_choice(data):
    notes = Notes()
    assumed, unknown = evaluate(data, RIGHT, progress=notes), evaluate(data, RIGHT, language="und")
    assert "are taken for: en (3)" in notes[0]
    assert {"stem:porter", "language:en(assumed)"} < set(assumed.signature.split("|"))
    assert {"stem:none", "language:und"} < set(unknown.signature.split("|"))
    assert (assumed.scores.all["f1@M"], unknown.scores.all["f1@M"]) == (1, 0)


def test_rows_that_state_no_language_get_their_own():
    rows = [
        {"abstract": "Se estudian las redes neuronales en la enseñanza.", "keyphrases": ["redes"]},
        {"abstract": "A dam.", "keyphrases": ["dam"]},
    ]
    result = evaluate(rows, [["red"], ["dams"]])
    assert ("language:en(assumed)+es(detected)" in result.signature, list(result.languages)) == (
        True,
        ["en", "es"],
    )
    assert result.scores.present["f1@M"] == 1


def recall(abstract, gold, predicted, language, protocol="standard"):
    row = {"abstract": abstract, "keyphrases": [gold], "language": language}
    return evaluate([row], [[predicted]], protocol=protocol).prmu["P"].recall


@pytest.mark.parametrize("protocol", ["standard", "papyrus", "kptimes"])
def test_decomposed_accents_match(protocol):
    decomposed = unicodedata.normalize("NFD", "été")
    assert recall("Un été.", "été", decomposed, "fr", protocol) == 1
    # The papers left their own data as it was.
    expected = 1 if protocol == "standard" else None
    assert recall(f"Un {decomposed}.", "été", "été", "fr", protocol) == expected


@pytest.mark.parametrize(
    ("abstract", "gold", "predicted", "expected"),
    [
        ("ilkokul öğrencileri", "İlkokul", "ilkokul", 1),
        ("İLKOKUL öğrencileri", "ilkokul", "İlkokul".lower(), 1),
        ("IŞIK hızı", "ışık", "Işık", 1),
        ("Covid salgını", "COVID", "covid", 1),
        ("sınır ve sinir", "sınır", "sinir", 0),
    ],
)
def test_turkish_capitals_match(abstract, gold, predicted, expected):
    assert recall(abstract, gold, predicted, "tr") == expected


@pytest.mark.parametrize("protocol", ["papyrus", "kptimes"])
def test_the_papers_protocols_know_no_turkish_capitals(protocol):
    assert recall("İlkokul", "İlkokul", "ilkokul", "tr", protocol) == 0


def test_rows_that_hold_their_own_keyword_list_are_counted(tmp_path):
    texts = [
        "On dams. Palabras Claves: silt, ice, deltas. 1. Introduction",
        "On dams.\nSilt; ice; deltas",
        "We study silt, ice, and deltas.",
        "We searched for these keywords: floods, dams. We found silt.",
    ]
    rows = [{"abstract": text, "keyphrases": ["silt", "ice", "deltas"]} for text in texts]
    data = write_lines(tmp_path / "data.jsonl", rows)
    ours = write_lines(
        tmp_path / "ours.jsonl", ({"id": n, "keyphrases": ["silt"] * (n < 2)} for n in range(4))
    )
    shown = in_process("evaluate", data, ours, "--language", "en").stdout
    assert "2 of these rows hold their own keyword list. On the others: present F1@5 0.00" in shown


def test_scores_by_any_column(tmp_path):
    rows = [
        {"categories": ["soil", "water"], "venue": "A"},
        {"categories": ["water"], "venue": "B"},
        {"venue": "B"},
    ]
    rows = [{"abstract": "A dam.", "keyphrases": ["dam"]} | row for row in rows]
    result = evaluate(rows, [["dam"], [], []], by=["categories", "venue"])
    assert {
        column: {name: (g.documents, g.scores.all["recall@M"]) for name, g in groups.items()}
        for column, groups in result.by.items()
    } == {
        "categories": {"water": (2, 0.5), "soil": (1, 1), "(none)": (1, 0)},
        "venue": {"B": (2, 0), "A": (1, 1)},
    }


def test_each_documents_scores_are_written_and_replace_no_input(data, tmp_path):
    ours = write_lines(tmp_path / "ours.jsonl", [*lines("ab"), {"id": "c", "keyphrases": []}])
    shown = in_process("evaluate", data, ours, "--per-document", tmp_path / "a.jsonl", "--by", "id")
    written = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert {row["id"]: row["scores"]["all"]["f1@M"] for row in written} == {"a": 1, "b": 1, "c": 0}
    assert re.search(r"\nc +1 +0\.00", shown.stdout)

    row = {"id": "=1+1", "abstract": "A dam.", "keyphrases": ["dam"]}
    evaluate([row], [["dam", "silt"]], per_document=tmp_path / "a.csv")
    (cells,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (cells["id"], cells["all:precision@M"]) == ("'=1+1", "0.5")
    for taken in (data, ours):
        with pytest.raises(UsageError, match="being read"):
            evaluate(data, ours, per_document=taken)


def test_each_documents_line_names_what_was_matched_missed_and_wrong(tmp_path):
    rows = [{"abstract": "A dam.", "keyphrases": [["dam", "weir"], ["River Silts"], ["=mud"]]}]
    predicted = [["river silt", "sand", "Sands", "weirs", "dam", "a;b"]]
    evaluate(rows, predicted, per_document=tmp_path / "a.jsonl")
    line = json.loads((tmp_path / "a.jsonl").read_text())
    assert line["matched"] == ["River Silts", "dam"]
    assert (line["missed"], line["wrong"]) == (["=mud"], ["sand", "dam", "a;b"])
    assert line["scores"]["all"]["precision@M"] == 2 / 5
    evaluate(rows, predicted, per_document=tmp_path / "a.csv")
    (cells,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert (cells["matched"], cells["missed"]) == ("River Silts; dam", "'=mud")
    assert json.loads(cells["wrong"]) == line["wrong"]


def test_the_command_needs_no_torch(data, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    predictions = write_lines(tmp_path / "predictions.jsonl", lines("abc"))
    result = kpcorpus_json("evaluate", data, predictions, env={"PYTHONPATH": str(tmp_path)})
    assert result["scores"]["present"]["f1@10"] == pytest.approx(2 / 11)
    assert result["scores"]["absent"]["recall@10"] == 0
    text = in_process("evaluate", data, predictions, "--against", predictions).stdout
    assert "18.18" in text
    assert text.endswith(f"Signature: {result['signature']}\n")
