"""From `train` through `predict` to `evaluate`, and what a run's folder holds."""

import json
import shutil
import statistics

import pytest
import yaml
from transformers import (
    AutoTokenizer,
    MBart50Tokenizer,
)

from harness.tiny_models import ROWS, Watcher, card_function, example, in_process, write_rows
from kpcorpus.train import evaluate, predict, train
from kpcorpus.train.presets import all_presets
from kpcorpus.train.train import _read_data

TO_LEARN = {"epochs": 60, "learning_rate": 0.01}


@pytest.fixture(scope="module")
def bart_run(tmp_path_factory, bart, splits):
    out = tmp_path_factory.mktemp("runs") / "bart"
    options = [
        "--epochs",
        40,
        "--learning-rate",
        0.01,
        "--batch-size",
        6,
        "--max-target-tokens",
        16,
    ]
    done = in_process(
        "train", splits, "--preset", "bart-e", "--model", bart, "--out", out, *options
    )
    return out, done


def record(run):
    return json.loads((run / "run.json").read_text())


def test_bart_reproduces_its_training_set_through_the_commands(bart_run, splits, tmp_path):
    run, done = bart_run
    assert "Truncated: 0.0% of inputs" in done.stderr
    assert "Signature: " in done.stdout
    predictions = tmp_path / "predictions.jsonl"
    in_process("predict", run, splits, "--out", predictions)
    result = json.loads(in_process("evaluate", splits, predictions, "--json").stdout)
    assert result["scores"]["all"]["f1@M"] == 1


def test_keyphrases_come_back_in_order_with_their_commas(bart_run, splits):
    predicted = predict(bart_run[0], splits).keyphrases
    assert predicted == {row.id: list(row.keyphrases) for row in ROWS}
    assert "Romney, Mitt" in predicted["Votes"]


def test_merged_beams_extend_the_best_one(bart_run, splits):
    best = predict(bart_run[0], splits, beams=6).keyphrases
    merged = predict(bart_run[0], splits, beams=6, merge_beams=True).keyphrases
    for identifier, keyphrases in merged.items():
        assert keyphrases[: len(best[identifier])] == best[identifier]
        assert len(set(keyphrases)) == len(keyphrases) > len(best[identifier])


def test_the_cards_plain_transformers_gives_what_predict_gives(bart_run):
    texts = [*(row.abstract for row in ROWS), "An  unseen\ntext.", "wild yeast " * 99]
    expected = list(predict(bart_run[0], texts).keyphrases.values())
    assert list(map(card_function(bart_run[0]), texts)) == expected
    assert record(bart_run[0])["settings"]["gpu_precision"] == "fp16"


def test_a_run_records_its_data_losses_and_scores(bart_run, splits):
    run = bart_run[0]
    again = evaluate(splits, run / "predictions-1.jsonl", protocol="papyrus")
    [test], [trained_on] = record(run)["tests"], record(run)["trained_on"]
    assert (test["signature"], test["scores"]["all"]) == (again.signature, again.scores.all)
    assert trained_on["fingerprint"] in again.signature  # the splits have the same rows
    losses = [float(line.split(",")[1]) for line in (run / "loss.csv").read_text().split()[1:]]
    assert len(losses) == 40
    assert losses[-1] < losses[0] / 10
    card = (run / "README.md").read_text()
    assert yaml.safe_load(card.split("---")[1])["language"] == ["en", "fr"]
    assert str(run.parents[1]) not in card + (run / "run.json").read_text()
    assert (run / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert not (run / "checkpoints").exists()
    assert (run / "model.safetensors").stat().st_mode == (run / "config.json").stat().st_mode


def test_its_own_test_says_which_rows_it_has_seen(bart_run):
    run, done = bart_run
    assert "Inflated: 6 of these rows were seen in training" in done.stdout
    assert "6 of the rows were seen in training" in (run / "README.md").read_text()


@pytest.mark.parametrize(("kept", "seen"), [(True, 7), (False, 1)])
def test_a_run_that_goes_on_from_another_has_seen_its_rows_too(bart_run, tmp_path, kept, seen):
    first = shutil.copytree(bart_run[0], tmp_path / "first")
    if not kept:
        (first / "fingerprints.npz").unlink()
    new, watcher = example("Ice", "The cold surf.", ["cold surf"]), Watcher()
    train([new], model=first, epochs=1, beams=1, max_target_tokens=8, out=tmp_path / "second")
    assert predict(tmp_path / "second", [*ROWS, new], progress=watcher).seen_in_training == seen
    assert any("cannot be checked" in note for note in watcher.notes) != kept


def test_anyones_checkpoint_predicts_from_the_hub(bart_run, hub, tmp_path):
    ignore = shutil.ignore_patterns("run.json", "fingerprints.npz")
    folder = shutil.copytree(bart_run[0], tmp_path / "theirs", ignore=ignore)
    hub.put("lab/theirs", folder, kind="model")
    result = predict("lab/theirs", ROWS[:1], title=False)
    assert (result.keyphrases["Tides"], result.seen_in_training) == ([*ROWS[0].keyphrases], None)
    found = predict(folder, ROWS[:1], title=False, separator="cold", beams=1).keyphrases
    assert found["Tides"] == ["barnacles,", "surf, marine life"]


def test_mbart_reproduces_mixed_rows_that_differ_only_in_language(mbart, tmp_path):
    twins = [
        example("Twin", "La glace.", ["cold surf"]),
        example("Twin?", "La glace.", ["botanique"], "fr"),
    ]
    data = write_rows(tmp_path / "rows.jsonl", ROWS + twins)
    train(data, preset="mbart-50", model=mbart, title=False, out=tmp_path / "run", **TO_LEARN)
    assert isinstance(AutoTokenizer.from_pretrained(tmp_path / "run"), MBart50Tokenizer)
    assert evaluate(data, predict(tmp_path / "run", data).keyphrases).scores.all["f1@M"] == 1
    from_card = card_function(tmp_path / "run")
    assert [from_card("La glace.", code) for code in ("en", "fr")] == [["cold surf"], ["botanique"]]


def test_t5_whose_targets_have_no_opening_token_trains_too_and_not_in_fp16(t5, tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [example("Cold", "ice", ["ice", "surf"])])
    train(data, model=t5, out=tmp_path / "run", epochs=25, learning_rate=0.01)
    assert record(tmp_path / "run")["settings"]["gpu_precision"] == "bf16"
    assert card_function(tmp_path / "run")("Cold. ice") == ["ice", "surf"]
    assert predict(tmp_path / "run", data, beams=1).keyphrases == {"Cold": ["ice", "surf"]}


def test_several_data_concatenate_and_keep_their_own_tests(bart, splits, rows_file, tmp_path):
    result = train(
        [splits, rows_file, splits],
        model=bart,
        epochs=1,
        limit=4,
        beams=1,
        max_target_tokens=8,
        out=tmp_path,
    )
    assert [data["rows"] for data in record(tmp_path)["trained_on"]] == [4, 4, 4]
    assert record(tmp_path)["settings"]["validation_rows"] == 8
    assert ["limit(4/6)" in test.signature for test in result.tests] == [True, True]


def test_several_seeds_give_a_mean_and_deviation(bart_with_dropout, splits, tmp_path):
    options = {"epochs": 4, "batch_size": 1, "learning_rate": 0.01, "beams": 1}
    options["max_target_tokens"] = 12
    result = train(splits, model=bart_with_dropout, seed=[1, 2], out=tmp_path, **options)
    assert [folder.name for folder in result.folders] == ["seed-1", "seed-2"]
    f1 = [record(folder)["tests"][0]["scores"]["all"]["f1@M"] for folder in result.folders]
    [test] = json.loads((tmp_path / "summary.json").read_text())["tests"]
    assert test["scores"]["all"]["f1@M"] == pytest.approx(statistics.mean(f1))
    assert test["deviations"]["all"]["f1@M"] == pytest.approx(statistics.stdev(f1))
    assert len({(folder / "loss.csv").read_text() for folder in result.folders}) == 2


def test_the_best_epoch_is_kept_not_the_last(bart, tmp_path):
    # Validation wants the commonest keyphrase, which the model writes until it learns the rows.
    rows = [example(row.title, row.abstract, ["pulsar"]) for row in ROWS[:5]]
    rare = ROWS[5]
    write_rows(tmp_path / "data/train.jsonl", [*rows, rare])
    for split in ("validation", "test"):
        wanted = example(rare.title, rare.abstract, ["pulsar"], "fr")
        write_rows(tmp_path / f"data/{split}.jsonl", [wanted])
    options = {"epochs": 25, "learning_rate": 0.01, "beams": 1, "max_target_tokens": 8}
    result = train(tmp_path / "data", model=bart, out=tmp_path / "run", **options)
    measured = record(tmp_path / "run")["measurements"]
    f1 = measured["validation_f1@10"]
    assert f1[measured["best_epoch"] - 1] == max(f1) > f1[-1]
    assert result.tests[0].scores.all["f1@10"] == pytest.approx(max(f1), abs=1e-4)


def test_validation_takes_at_most_500_rows_from_the_whole_split(tmp_path):
    write_rows(tmp_path / "train.jsonl", ROWS)
    write_rows(tmp_path / "validation.jsonl", [example(str(n), "a", ["a"]) for n in range(1000)])
    options = dict.fromkeys(("config", "language", "limit", "eval_limit"))
    data = _read_data([tmp_path], split="train", progress=Watcher(), **options)
    assert [row.id for row in data.validation] == [str(n) for n in range(0, 1000, 2)]


def test_truncation_and_rows_without_keyphrases_are_reported(bart, tmp_path, capfd):
    rows = [*ROWS[:3], example("Long", "yeast " * 99, ["a"]), example("Bare", "A pulsar.", [])]
    data, watcher = write_rows(tmp_path / "rows.jsonl", rows), Watcher()
    train(data, model=bart, epochs=1, out=tmp_path / "run", progress=watcher)
    assert "1 row of" in watcher.notes[0]
    assert "Truncated: 25.0% of inputs" in watcher.notes[1]
    assert record(tmp_path / "run")["measurements"]["truncated_inputs"] == 0.25
    assert capfd.readouterr() == ("", "")


def test_the_papers_presets_have_its_settings():
    ours = {"bart-base", "mbart-50", "lora", "tagger", "copyrnn"}
    assert all(all_presets()[name].title for name in ours)
    for name in all_presets().keys() - ours:
        preset = all_presets()[name]
        assert (preset.title, preset.present_first, preset.protocol) == (False, False, "papyrus")
        assert (preset.batch_size, preset.learning_rate, preset.beams) == (128, 5e-5, 10)
        assert preset.epochs == (3 if name.startswith("bart-k") else 10)


def test_the_help_names_every_preset():
    words = in_process("train", "--help").stdout.replace("-\n", "-").split()
    assert all(name in "".join(words) for name in all_presets())
