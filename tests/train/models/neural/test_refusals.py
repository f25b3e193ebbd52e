"""What is wrong gets a clear message, and before the long work where that is possible."""

import shutil
from types import SimpleNamespace

import psutil
import pytest
import torch
from safetensors.torch import save_file
from transformers import GPT2Config

from harness.tiny_models import ROWS, Watcher, example, in_process, weights_of, write_rows
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.train import train
from kpcorpus.train.models.neural import hardware, training
from kpcorpus.train.presets import preset_named


def refused(data, out, message, error=KpcorpusError, **options):
    watcher = Watcher()
    with pytest.raises(error, match=message):
        train(data, out=out, progress=watcher, **options)
    assert watcher.steps == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "bart-bas"}, "Did you mean 'bart-base'"),
        ({"protocol": "papirus"}, "Did you mean 'papyrus'"),
        ({"language": "french"}, "not an ISO 639 code"),
        ({"split": "training"}, "Unknown split"),
        ({"epochs": 0}, "`epochs`"),
        ({"learning_rate": float("nan")}, "`learning_rate`"),
        ({"seed": [1, 1]}, "none twice"),
        ({"title": "yes"}, "True or False"),
        ({"seed": -1}, "`seed`"),
    ],
)
def test_a_wrong_option(bart, splits, tmp_path, options, message):
    refused(splits, tmp_path / "run", message, UsageError, model=bart, **options)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_an_empty_split(bart, splits, tmp_path, split):
    shutil.copytree(splits, tmp_path / "data")
    (tmp_path / f"data/{split}.jsonl").write_text("")
    refused(tmp_path / "data", tmp_path / "run", f"no rows in '{split}'", UsageError, model=bart)


def test_seeds_that_are_no_numbers(splits, tmp_path):
    with pytest.raises(UsageError, match="--seed takes whole numbers"):
        in_process("train", splits, "--out", tmp_path, "--seed", "1;2")


def test_a_model_that_cannot_spell_one_of_the_languages(t5, tmp_path):
    rows = [example(str(n), "ice", ["ice"]) for n in range(15)]
    rows.append(example("Buz", "ışık", ["ışık"], "tr"))
    message = (
        "cannot spell 100% of the keyphrases in 'tr', such as 'ışık'.* facebook/mbart-large-50"
    )
    refused(rows, tmp_path / "run", message, UsageError, model=t5)
    assert not (tmp_path / "run").exists()


def test_a_language_that_mbart_lacks_is_named_at_the_start(mbart, tmp_path):
    rows = [*ROWS, example("Gel", "El gel.", ["gel"], "ca"), example("Two", "La.", ["a"], "mul")]
    watcher = Watcher()
    data = write_rows(tmp_path / "rows.jsonl", rows)
    train(data, model=mbart, epochs=1, max_target_tokens=8, out=tmp_path / "run", progress=watcher)
    assert watcher.notes[0].endswith("get English's code: ca (1).")


def test_a_chosen_language_that_mbart_lacks_is_refused(mbart, tmp_path):
    data = tmp_path / "rows.jsonl"
    data.write_text('{"abstract": "La glace.", "keyphrases": ["glace"]}\n')
    message = "Unknown language 'frr'. Did you mean 'fr'"
    refused(data, tmp_path / "run", message, UsageError, model=mbart, language="frr")


def _without_a_weight(folder):
    weights = {name: w.clone() for name, w in weights_of(folder).items() if "fc1" not in name}
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"half"), "header"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "no tokenizer"),
        (lambda folder: GPT2Config().save_pretrained(folder), "not an encoder-decoder"),
        (_without_a_weight, "4 weights are missing"),
    ],
)
def test_a_checkpoint_that_cannot_be_loaded(bart, rows_file, tmp_path, damage, message):
    damage(shutil.copytree(bart, tmp_path / "model"))
    message = f"Cannot load the checkpoint .*{message}"
    refused(rows_file, tmp_path / "run", message, model=tmp_path / "model")
    assert not (tmp_path / "run").exists()


def test_too_little_memory_in_a_container(bart, rows_file, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text("100000\n")
    monkeypatch.setattr(hardware, "_CONTAINER_LIMIT", tmp_path / "memory.max")
    refused(rows_file, tmp_path / "run", "too little memory: training", model=bart)


def test_memory_that_runs_out_outside_a_micro_batch(bart, rows_file, tmp_path):
    with pytest.raises(KpcorpusError, match="too little memory to train"):
        train(rows_file, model=bart, out=tmp_path, progress=Watcher(1, lambda: torch.empty(2**58)))


def test_a_sharded_launch(bart, rows_file, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_FSDP", "true")
    refused(rows_file, tmp_path, "FSDP and DeepSpeed are not supported", UsageError, model=bart)


def test_too_little_memory_for_mbart_50(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**30))
    network = torch.nn.Linear(611_000, 1000, device="meta")
    with pytest.raises(KpcorpusError, match=r"611 million weights takes over 9\.1 GB"):
        hardware.Hardware(torch.device("cpu"), "fp32").check_room_to_train(network)


@pytest.mark.parametrize(
    ("preset", "chosen", "device", "has_bf16", "expected"),
    [
        ("bart-e", None, "cuda", True, "fp16"),
        ("bart-e", "bf16", "cuda", True, "bf16"),
        ("bart-e", None, "mps", False, "fp32"),
        ("t5", None, "cuda", True, "bf16"),
        ("t5", None, "cuda", False, "fp32"),
        ("t5", None, "cpu", False, "fp32"),
    ],
)
def test_the_precision_suits_the_device(monkeypatch, preset, chosen, device, has_bf16, expected):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    settings = preset_named(preset).overridden(precision=chosen)
    assert hardware.choose_precision(settings, torch.device(device)) == expected


def test_a_loss_that_turns_nan_stops_the_run(bart, rows_file, tmp_path):
    watcher = Watcher()
    with pytest.raises(KpcorpusError, match=r"collapsed at step .* NaN"):
        train(rows_file, model=bart, epochs=50, learning_rate=1e30, out=tmp_path, progress=watcher)
    assert len(watcher.steps) < 10
    assert not (tmp_path / "run.json").exists()


def test_a_model_that_writes_nothing_stops_the_run(bart, splits, tmp_path, monkeypatch):
    mute = shutil.copytree(bart, tmp_path / "mute")
    weights = {name: weight.clone() for name, weight in weights_of(mute).items()}
    weights["final_logits_bias"][0, 2] = 1000  # the end token
    save_file(weights, mute / "model.safetensors", metadata={"format": "pt"})
    monkeypatch.setattr(training, "_SILENT_STEPS", 10)
    with pytest.raises(KpcorpusError, match="collapsed at step 12: its output is empty"):
        train(splits, model=mute, epochs=99, batch_size=1, out=tmp_path / "run")
