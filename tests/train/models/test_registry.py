"""Another package's models, found through the entry points of a real `.dist-info`."""

import json
import sys

import pytest

from kpcorpus import KpcorpusError, UsageError
from kpcorpus.train import benchmark, evaluate, predict, train
from kpcorpus.train.models.registry import MODELS, model_class

PACKAGE = """
import json
from collections import Counter

from kpcorpus.train import Model, TrainableModel

class FirstWords(Model):
    def predict(self, examples, progress):
        return [example.abstract.split()[:3] for example in examples]

class Commonest(TrainableModel):
    defaults = {"epochs": 1}
    description = "The commonest keyphrases."

    def __init__(self, keyphrases):
        self.keyphrases = keyphrases

    @classmethod
    def fit(cls, examples, settings, progress):
        counts = Counter(keyphrase for example in examples for keyphrase in example.keyphrases)
        return cls([keyphrase for keyphrase, _ in counts.most_common(settings["epochs"])])

    def predict(self, examples, progress):
        return [self.keyphrases for _ in examples]

    def save(self, folder):
        (folder / "keyphrases.json").write_text(json.dumps(self.keyphrases))

    @classmethod
    def load(cls, folder):
        return cls(json.loads((folder / "keyphrases.json").read_text()))

class Unfinished(TrainableModel):
    predict = FirstWords.predict
"""
ENTRY_POINTS = """[kpcorpus.models]
firstwords = lab_models:FirstWords
commonest = lab_models:Commonest
unfinished = lab_models:Unfinished
counter = lab_models:Counter
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The package's `.dist-info`."""
    info = tmp_path / "site" / "lab_models.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: lab-models\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (info.parent / "lab_models.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setattr(MODELS, "_loaded", {})
    vars(MODELS).pop("installed", None)
    yield info
    vars(MODELS).pop("installed", None)
    sys.modules.pop("lab_models", None)


def test_a_model_is_used_by_name_and_again_after_an_upgrade(package, theses, tmp_path):
    assert predict("firstwords", text="Silt fills dams.", top=2).keyphrases == {
        "text": ["Silt", "fills"]
    }
    with pytest.raises(UsageError, match="--title does not apply to firstwords"):
        predict("firstwords", text="Silt.", title=False)

    def files():
        return benchmark(["firstwords"], [theses], out=tmp_path / "out").cells[0].predictions

    first = files()
    assert files() == first
    (package / "METADATA").write_text("Name: lab-models\nVersion: 1.1\n")
    assert files() != first


def test_a_model_is_trained_tested_and_loaded_again(package, theses, tmp_path):
    run = tmp_path / "run"
    (test,) = train(theses, model="commonest", epochs=3, out=run).tests
    predicted = predict(run, theses).keyphrases
    assert set(predicted["thesis-60"]) == {"hydrology", "ornithology", "forestry"}
    assert test.scores == evaluate(theses, predicted).scores
    assert benchmark([run], [theses], out=tmp_path / "out").cells[0].scores == test.scores
    settings = json.loads((run / "run.json").read_text())["settings"]
    assert settings == {"epochs": 3, "seed": 42, "protocol": "standard"}
    assert "The commonest keyphrases." in (run / "README.md").read_text()

    (package / "entry_points.txt").unlink()
    del MODELS.installed
    with pytest.raises(KpcorpusError, match="'commonest', which is not installed"):
        predict(run, theses)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "returned None"),
        ({"text": ["silt"]}, "returned {'text'"),
        ([], "returned 0 results for 1 rows"),
        (["silt"], "returned 'silt' for the row 'text'"),
        ([[("silt", 0.9)]], r"returned \[\('silt', 0.9\)\] for the row"),
    ],
)
def test_a_wrong_result_is_named(package, monkeypatch, result, message):
    monkeypatch.setattr(MODELS["firstwords"], "predict", lambda *_: result)
    with pytest.raises(KpcorpusError, match=f"lab_models.FirstWords.predict {message}"):
        predict("firstwords", text="Silt.")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("commonest", "must be trained first"),
        ("unfinished", "must define: fit, load, save"),
        ("counter", "must be a subclass"),
    ],
)
def test_a_name_that_cannot_predict(package, name, message):
    with pytest.raises(KpcorpusError, match=message):
        predict(name, text="Silt.")


def test_a_model_that_needs_no_training_is_not_trained(theses, tmp_path):
    with pytest.raises(UsageError, match="yake needs no training"):
        train(theses, model="yake", out=tmp_path)


def test_a_run_may_be_named_after_its_model(rankers, theses, tmp_path, monkeypatch):
    (tmp_path / "ranker").symlink_to(rankers / "seed-1")
    monkeypatch.chdir(tmp_path)
    assert predict("ranker", theses) == predict(rankers / "seed-1", theses)


@pytest.mark.parametrize("name", MODELS)
def test_every_built_in_model_has_the_interface(name):
    assert set(model_class(name).options) <= {
        "top",
        "title",
        "embedder",
        "beams",
        "merge_beams",
        "precision",
    }
