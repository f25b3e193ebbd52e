"""Folders and Hub ids as DATA."""

import json

import pytest

from kpcorpus import KpcorpusError, UsageError
from kpcorpus.dataset.reader import list_splits, read_data
from kpcorpus.dataset.schema import Dataset


def line(identifier):
    return json.dumps({"id": identifier, "abstract": "Silt.", "keyphrases": ["silt"]}).encode()


def test_a_corpus_its_dataset_and_its_copy_on_the_hub_are_the_same_data(built_corpus, hub):
    hub.put("lab/theses", built_corpus / "dataset")
    names = (built_corpus, built_corpus / "dataset", "lab/theses")
    first, *others = (read_data(name, config="fr", split="train") for name in names)
    rows = list(Dataset.open(built_corpus).rows("fr", "train"))
    assert [(row.id, list(row.keyphrases)) for row in first.examples] == [
        (row["id"], row["keyphrases"]) for row in rows
    ]
    assert [other.examples for other in others] == [first.examples] * 2
    for name in names:
        assert list_splits(name) == ("train", "validation", "test")
        assert read_data(name).config == "multilingual"


def test_a_wrong_config_or_split_gets_the_nearest(built_corpus):
    with pytest.raises(UsageError, match="Did you mean 'joined'"):
        read_data(built_corpus, config="join")
    with pytest.raises(UsageError, match="Did you mean 'validation'"):
        read_data(built_corpus, split="validate")


def test_other_peoples_files_say_their_split_in_their_name(tmp_path, hub):
    for name in ("train.jsonl", "dev.jsonl", "kp20k_testing.json", "latest.jsonl"):
        (tmp_path / name).write_bytes(line(name))
    hub.put("lab/inspec", tmp_path)
    for name in (tmp_path, "lab/inspec"):
        assert list_splits(name) == ("train", "validation", "test")
        assert read_data(name).examples[0].id == "kp20k_testing.json"


def test_two_files_for_one_split_are_not_joined(tmp_path):
    for name in ("nyt.test.jsonl", "jptimes.test.jsonl"):
        (tmp_path / name).write_bytes(line(name))
    with pytest.raises(UsageError, match="several files for the split"):
        read_data(tmp_path)


def test_a_second_test_set_is_a_split_of_its_own(tmp_path):
    for name in ("test.jsonl", "test_jptimes.jsonl", "train_data.jsonl"):
        (tmp_path / name).write_bytes(line(name))
    assert list_splits(tmp_path) == ("train", "test", "test_jptimes")
    assert [row.id for row in read_data(tmp_path).examples] == ["test.jsonl"]


@pytest.mark.parametrize(
    "shards",
    [
        ["00000-of-00002"],
        ["00000-of-00003", "00002-of-00003"],
        ["00000-of-00001", "00001-of-00002"],
    ],
)
def test_a_missing_or_stale_shard_is_not_passed_over(tmp_path, shards):
    for shard in shards:
        (tmp_path / f"test-{shard}.jsonl").write_bytes(line(shard))
    with pytest.raises(UsageError, match="Get the whole set"):
        read_data(tmp_path)


def test_shards_are_joined_and_hidden_files_are_not_data(tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("test-00000-of-00002", "test-00001-of-00002", "._test-00001-of-00002"):
        (tmp_path / "data" / f"{name}.jsonl").write_bytes(line(name[:10]))
    assert [row.id for row in read_data(tmp_path).examples] == ["test-00000", "test-00001"]


def test_a_revision_on_the_hub(hub):
    hub.put("lab/silt", {"test.jsonl": line("old")})
    old = hub.repo("lab/silt").at().sha
    hub.put("lab/silt", {"test.jsonl": line("new")})
    assert read_data(f"lab/silt@{old}").examples[0].id == "old"
    assert read_data("lab/silt").examples[0].id == "new"


def test_what_the_hub_does_not_give(hub):
    hub.put("lab/news", {"urls/test.tsv": b"document\turl\n"})
    with pytest.raises(UsageError, match="kpcorpus rebuild"):
        read_data("lab/news")
    with pytest.raises(UsageError, match="neither a path nor a dataset"):
        read_data("lab/nothing")
    hub.on_next("info", 403)
    with pytest.raises(KpcorpusError, match="the Hub did not give it"):
        read_data("lab/news")


def test_a_mistyped_file_is_not_looked_for_on_the_hub(hub):
    with pytest.raises(UsageError, match="does not exist"):
        read_data("results/tset.jsonl")
    assert hub.requests == []
