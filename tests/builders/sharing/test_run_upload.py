import json

import pytest

from kpcorpus import UsageError
from kpcorpus.builders import publish

REPO = "lab/generator"


@pytest.fixture
def run(tmp_path):
    """The files of a run that went on from a local model."""
    files = {
        "run.json": json.dumps(
            {"settings": {"model": "/home/keeper/bart", "base": "facebook/bart"}}
        ),
        "config.json": json.dumps({"_name_or_path": "C:\\Users\\keeper\\bart", "token": "/s"}),
        "README.md": "---\ntags: [kpcorpus]\n---\n| model | `/home/keeper/bart` |\n",
        "tokenizer.json": json.dumps({"vocab": {"/home": 1}}),
        "model.safetensors": "weights",
        "training_args.bin": "/home/keeper",
        "train.log": "/home/keeper",
        "checkpoint-10/optimizer.pt": "state",
        ".lock": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def test_run_goes_up_without_checkpoints_or_local_paths(run, hub):
    result = publish(run, repo=REPO, tag="v1")
    files = hub.repo(REPO, "model").files("v1")
    assert result.url == f"{hub.url}/{REPO}"
    assert result.added == (
        "README.md",
        "config.json",
        "model.safetensors",
        "run.json",
        "tokenizer.json",
    )
    assert not any(b"keeper" in content for content in files.values())
    assert json.loads(files["run.json"])["settings"] == {"model": "bart", "base": "facebook/bart"}
    assert json.loads(files["config.json"]) == {"_name_or_path": "bart", "token": "/s"}
    assert files["tokenizer.json"] == (run / "tokenizer.json").read_bytes()
    assert not publish(run, repo=REPO).committed


def test_old_weights_go_and_other_files_stay(run, hub):
    publish(run, repo=REPO)
    hub.put(REPO, {"model.onnx": b"theirs"}, "model")
    (run / "model.safetensors").rename(run / "model-00001-of-00001.safetensors")
    assert publish(run, repo=REPO).deleted == ("model.safetensors",)


def test_what_is_no_finished_run_is_refused(run, hub):
    with pytest.raises(UsageError, match="do not apply"):
        publish(run, repo=REPO, with_text=False)
    (run / "run.json").unlink()
    with pytest.raises(UsageError, match="neither a corpus"):
        publish(run, repo=REPO)
