import csv
import json
import shutil
import sys

import pandas as pd
import pytest

from harness.command import kpcorpus
from harness.data_files import write_lines
from harness.tiny_models import in_process
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.dataset.data_files import write_rows
from kpcorpus.dataset.reader import read_data
from kpcorpus.limits import MAX_FIELD_CHARACTERS
from kpcorpus.train import benchmark, evaluate, load_model, predict, train
from kpcorpus.train.scoring.predictions import prediction_rows, read_predictions


def write_predictions(path, predictions):
    write_rows(path, prediction_rows(predictions), "predict")


def test_the_command_reads_a_text_on_standard_input():
    done = kpcorpus("predict", "yake", "--top", 1, stdin="\ufeffGlacial silt, and glacial silt.")
    assert done.stdout.lower() == "glacial silt\n"


def test_the_command_writes_rows_that_have_no_gold(tmp_path):
    data = write_lines(tmp_path / "new.jsonl", [{"abstract": "Été"}, {"abstract": ""}])
    in_process(
        "predict", "yake", data, "--language", "en", "--out", tmp_path / "new" / "yake.jsonl"
    )
    lines = (tmp_path / "new" / "yake.jsonl").read_text("utf-8").splitlines()
    assert list(map(json.loads, lines)) == [
        {"id": "0", "keyphrases": ["Été"]},
        {"id": "1", "keyphrases": []},
    ]


@pytest.mark.parametrize(
    "name", ["a.jsonl.gz", "a.jsonl.xz", "a.csv", "a.tsv.gz", "a.xlsx", "a.parquet"]
)
def test_predictions_are_written_as_their_name_says(theses, tmp_path, name):
    result = predict("yake", theses, out=tmp_path / name)
    read = read_predictions(tmp_path / name, result.keyphrases)
    assert {id: [k.strip() for k in found] for id, found in read.items()} == result.keyphrases


def test_a_table_of_predictions_names_each_record_of_an_export(tmp_path):
    (tmp_path / "scopus.csv").write_text(
        "Authors,Title,Year,Source title,DOI,Link,Abstract,Author Keywords,EID\n"
        "Ode A.,=Dams,2020,Rivers,10.5555/dams,,Glacial silt.,,2-s2.0-1\n"
        "Ode A.,Ice,2021,Rivers,,,Thin ice.,,2-s2.0-2\n"
    )
    predict("yake", tmp_path / "scopus.csv", out=tmp_path / "s.csv", top=1)
    rows = csv.DictReader((tmp_path / "s.csv").read_text().splitlines())
    assert [(row["document"], row["title"], row["keyphrases"]) for row in rows] == [
        ("doi:10.5555/dams", "'=Dams", "Glacial silt"),
        ("2-s2.0-2", "Ice", "Thin ice"),
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_awkward_ids_and_keyphrases_come_back_from_a_spreadsheet(tmp_path, name):
    predictions = {"-1": ["a; b", "c"], "'2": ["[18F]"], "007": ['["a"]']}
    write_predictions(tmp_path / name, predictions)
    assert read_predictions(tmp_path / name, predictions) == predictions


def test_a_limit_is_the_same_sample_of_all_rows_in_every_command(theses, tmp_path):
    data = theses / "train.jsonl"
    predicted = predict("yake", data, limit=12).keyphrases
    assert sum(int(id.partition("-")[2]) >= 30 for id in predicted) in range(3, 10)
    assert set(predict("yake", data, limit=5).keyphrases) < set(predicted)
    signature = evaluate(data, predicted, limit=12).signature
    table = benchmark(
        [],
        [data],
        predictions={"a": write_lines(tmp_path / "a.jsonl", prediction_rows(predicted))},
        limit=12,
        out=tmp_path / "table",
    )
    assert list(table.signatures.values()) == [signature]
    train(data, model="ranker", limit=12, out=tmp_path / "run")
    assert predict(tmp_path / "run", data).seen_ids == tuple(predicted)


def test_no_keyphrase_or_id_breaks_its_line(tmp_path):
    predictions = {"a\u2028b": ["c\u2029d", "e\x85f"]}
    write_predictions(tmp_path / "out.jsonl", predictions)
    (line,) = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    assert json.loads(line) == {"id": "a\u2028b", "keyphrases": predictions["a\u2028b"]}


def test_a_loaded_model_needs_its_files_no_more(rankers, theses, tmp_path):
    run = shutil.copytree(rankers / "seed-1", tmp_path / "run")
    rows = read_data(theses).examples
    expected = list(predict(run, theses, top=3).keyphrases.values())
    model = load_model(run, top=3)
    shutil.rmtree(run)
    assert model.predict(rows) == expected
    assert model.predict([]) == []
    assert "glacial silt" in model.predict(["We measured glacial silt near Ossa."])[0]
    with pytest.raises(UsageError, match="Give a list"):
        model.predict("Silt.")


def test_rows_in_memory_are_trained_on_predicted_and_scored(theses, tmp_path):
    rows = pd.read_json(theses / "train.jsonl", lines=True)
    train(rows[:20].to_dict("records"), model="ranker", out=tmp_path)
    result = predict(tmp_path, rows[18:30])
    assert result.seen_ids == ("thesis-18", "thesis-19")
    lists = list(result.keyphrases.values())
    table = pd.DataFrame({"id": rows.id[18:30], "keyphrases": lists})[::-1]
    by_id = pd.Series(result.keyphrases)[::-1]
    for form in (result, lists, table, table.keyphrases[::-1], by_id):
        assert evaluate(rows[18:30], form) == evaluate(rows[18:30], result.keyphrases)


def test_a_run_on_the_hub(hub, rankers, theses):
    hub.put("lab/ranker", rankers / "seed-1", kind="model")
    hub.put("lab/other", {"notes.txt": b""}, kind="model")
    assert predict("lab/ranker", theses) == predict(rankers / "seed-1", theses)
    with pytest.raises(UsageError, match="not trained with"):
        predict("lab/other", theses)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("yak", {"text": "Silt."}, "Did you mean 'yake'"),
        ("yake", {"text": " "}, "empty"),
        ("yake", {}, "either DATA or a text"),
        ("yake", {"text": "Silt.", "beams": 4}, "--beams does not apply to yake"),
        ("yake", {"text": "Silt.", "top": 0}, "at least 1"),
        ("yake", {"text": "Silt.", "title": "Dams"}, "True or False"),
        ("yake", {"text": ["Silt."]}, "one string"),
        ("yake", {"text": "Silt.", "shots": 2}, "--shots does not apply to yake"),
        ("llm:", {"text": "Silt."}, "Name the language model"),
        ("yake", {"text": "x" * (MAX_FIELD_CHARACTERS + 1)}, "more than 500,000 characters"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(UsageError, match=message):
        predict(model, **options)


def test_a_misspelt_option_is_refused_as_by_any_function():
    with pytest.raises(TypeError, match="tpo"):
        predict("yake", text="Silt.", tpo=None)


def test_a_folder_of_seeds_names_a_run_to_give(rankers):
    with pytest.raises(UsageError, match="seed-1"):
        predict(rankers, text="Silt.")


@pytest.mark.parametrize("whole_folder", [False, True])
def test_the_data_is_never_overwritten(theses, whole_folder):
    with pytest.raises(UsageError, match="Choose another name"):
        predict(
            "yake", theses if whole_folder else theses / "test.jsonl", out=theses / "test.jsonl"
        )


def test_a_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "yake", None)
    with pytest.raises(KpcorpusError, match=r"pip install .*\[baselines\]"):
        predict("yake", text="Silt.")
