"""What a model's card says of its data."""

import shutil

import pytest
import yaml

from kpcorpus.dataset.reader import read_data
from kpcorpus.train.runs import DataUsed, Run, _model_card


def header(*sources):
    used = [DataUsed.credited(read_data(source, split="train", limit=1)) for source in sources]
    card = _model_card(Run(kind="ranker", languages=[], settings={}, trained_on=used), "")
    return yaml.safe_load(card.split("---")[1])


@pytest.fixture
def licensed(theses, tmp_path):
    (shutil.copytree(theses, tmp_path / "data") / "README.md").write_text(
        "---\nlicense: cc-by-4.0\n---\n"
    )
    return tmp_path / "data"


def test_a_card_names_its_dataset_on_the_hub_and_takes_its_licence(hub, licensed):
    hub.put("lab/theses", licensed, kind="dataset")
    assert (
        header("lab/theses").items() >= {"license": "cc-by-4.0", "datasets": ["lab/theses"]}.items()
    )


def test_data_with_no_licence_gives_the_model_none(licensed, theses):
    assert "license" not in header(theses)
    assert [header(licensed)["license"], header(licensed, theses)["license"]] == [
        "cc-by-4.0",
        "other",
    ]
