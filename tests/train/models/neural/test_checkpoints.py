"""A run that is stopped and started again ends with the weights of an unbroken one."""

import shutil
import signal
from pathlib import Path

import pytest
import torch
from filelock import FileLock

from harness.tiny_models import ROWS, Watcher, weights_of, write_rows
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.train import train
from kpcorpus.train.models.neural import checkpoints

STEPS = 9  # 3 epochs of 3


class Killed(BaseException):
    """Ends a run between two steps, with no chance to save."""


def kill():
    raise Killed


def terminate():
    signal.raise_signal(signal.SIGTERM)


@pytest.fixture
def options(request):
    name = getattr(request, "param", "bart_with_dropout")
    model = name if name == "copyrnn" else request.getfixturevalue(name)
    short = {"beams": 2, "max_target_tokens": 8}  # an untrained model writes up to the limit
    return {"model": model, "epochs": 3, "batch_size": 2, "learning_rate": 0.003, **short}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("unbroken")


@pytest.fixture
def unbroken(runs, splits, options):
    """Each model's is trained once, since a finished run is kept."""
    return train(splits, out=runs / Path(options["model"]).name, **options).folders[0]


def resume(splits, out, options, unbroken):
    """Check the outcome, and give the steps that were left to take."""
    watcher = Watcher()
    train(splits, out=out, progress=watcher, **options)
    torch.testing.assert_close(weights_of(out), weights_of(unbroken), rtol=0, atol=0)
    assert (out / "loss.csv").read_text() == (unbroken / "loss.csv").read_text()
    return watcher.steps


@pytest.mark.parametrize(
    ("options", "step"),
    [*(("bart_with_dropout", step) for step in (4, 6, STEPS)), ("copyrnn", 4), ("llama", 4)],
    indirect=["options"],
)
def test_sigterm_saves_the_step_under_way(splits, options, unbroken, step, tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(KpcorpusError, match=f"SIGTERM, with step {step} of {STEPS} saved"):
        train(splits, out=tmp_path, progress=Watcher(step, terminate), **options)
    assert signal.getsignal(signal.SIGTERM) == handler
    assert resume(splits, tmp_path, options, unbroken) == list(range(step + 1, STEPS + 1))


def test_a_kill_while_saving_falls_back_on_the_last_whole_checkpoint(
    splits, options, unbroken, tmp_path
):
    with pytest.raises(Killed):
        train(splits, out=tmp_path, progress=Watcher(6, kill), **options)
    half_written = tmp_path / "checkpoints/checkpoint-6"
    half_written.mkdir()
    (half_written / "model.safetensors").write_bytes(b"half")
    assert resume(splits, tmp_path, options, unbroken) == list(range(4, STEPS + 1))


def test_a_long_epoch_is_saved_by_the_clock(bart, rows_file, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    with pytest.raises(Killed):
        train(
            rows_file,
            model=bart,
            max_target_tokens=8,
            batch_size=1,
            out=tmp_path,
            progress=Watcher(4, kill),
        )
    assert [path.name for path in tmp_path.glob("checkpoints/checkpoint-*")] == ["checkpoint-3"]


def test_a_finished_run_is_not_trained_again(splits, options, unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path / "run")
    assert resume(splits, tmp_path / "run", options, unbroken) == []


def test_a_finished_run_does_not_answer_for_a_test_split_that_has_changed(
    splits, options, unbroken, tmp_path
):
    data = shutil.copytree(splits, tmp_path / "data")
    write_rows(data / "test.jsonl", ROWS[:2])
    with pytest.raises(UsageError, match="not its scores on these test rows"):
        train(data, out=unbroken, **options)


def test_a_run_is_never_continued_or_replaced_by_another(bart, rows_file, tmp_path):
    with pytest.raises(KpcorpusError, match="SIGTERM"):
        train(
            rows_file, model=bart, max_target_tokens=8, out=tmp_path, progress=Watcher(1, terminate)
        )
    with pytest.raises(UsageError, match="unfinished run whose epochs is 3, not 4"):
        train(rows_file, model=bart, max_target_tokens=8, epochs=4, out=tmp_path)
    with FileLock(tmp_path / "checkpoints/.lock"), pytest.raises(KpcorpusError, match="Another"):
        train(rows_file, model=bart, max_target_tokens=8, out=tmp_path)
    train(rows_file, model=bart, max_target_tokens=8, out=tmp_path)
    with pytest.raises(UsageError, match="a finished run on other rows"):
        train(rows_file, model=bart, max_target_tokens=8, limit=5, out=tmp_path)


@pytest.mark.parametrize("name", ["notes.txt", "checkpoints/checkpoint-5/model.safetensors"])
def test_other_peoples_files_are_left_alone(bart, rows_file, name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="Choose another --out"):
        train(rows_file, model=bart, max_target_tokens=8, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"
