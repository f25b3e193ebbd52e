"""An update does the work of what changed, and gives the bytes of a cold build."""

import logging
import shutil

import pytest

from harness.data_files import write_lines
from harness.items import abstract, built, crawled, dataset_bytes, item_page, rows
from kpcorpus.builders import build
from kpcorpus.builders.pipeline import shards

PAGES = {number: item_page(number) for number in range(1, 19)}
ONE_SPLIT = {"split": "train"}


def inodes(corpus):
    return [path.stat().st_ino for path in sorted(corpus.glob("dataset/multilingual/*"))]


def test_only_the_shards_that_change_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 3_000)
    built(tmp_path, PAGES, ONE_SPLIT)
    first, second, third, *_, last = before = inodes(tmp_path)
    with sorted(tmp_path.glob("dataset/multilingual/*"))[1].open("r+b") as damaged:
        damaged.write(b"oops")
    same_length = item_page(1, [abstract(1).swapcase()])
    result = built(tmp_path, {1: same_length, 19: item_page(19)}, ONE_SPLIT)

    assert (result.changes.added, result.changes.changed) == (1, 1)
    assert third in inodes(tmp_path)
    assert set(before) - set(inodes(tmp_path)) in ({first, second}, {first, second, last})
    updated = dataset_bytes(tmp_path)
    shutil.rmtree(tmp_path / ".cache")
    build(tmp_path, workers=1)
    assert dataset_bytes(tmp_path) == updated


def test_a_shard_with_a_corrected_row_is_written_again_only_if_the_correction_changes(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(shards, "SMALL_BYTES", 5_000)

    def corrected(pages, keyphrases):
        (tmp_path / "sheet.csv").write_text(f"id,keyphrases\nsite:9999/1#en,{keyphrases}", "utf-8")
        built(tmp_path, pages, ONE_SPLIT, build={"corrections": "sheet.csv"})
        [row] = (row for row in rows(tmp_path) if row["document"] == "site:9999/1")
        assert row["keyphrases"] == keyphrases.split("|")
        return inodes(tmp_path)[0]

    first = corrected(PAGES, "dams|rivers")
    assert corrected({19: item_page(19)}, "dams|rivers") == first
    assert corrected({}, "dams|lakes") != first


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("updates")
    write_lines(corpus / "outside.jsonl", [{"abstract": abstract("outside")}])
    settings = {"exclude": ["outside.jsonl"], "exclude_documents": ["site:nowhere"]}
    return corpus, settings, built(corpus, PAGES, build=settings)


def test_with_nothing_new_the_last_result_stands(template, tmp_path, caplog):
    folder, settings, first = template
    corpus = crawled(shutil.copytree(folder, tmp_path / "corpus"), {}, build=settings)
    caplog.clear()
    with caplog.at_level(logging.INFO, "kpcorpus"):
        again = build(corpus, workers=1)
    assert caplog.messages == ["Nothing has changed since the last build."]
    assert (again.stats, again.changes.unchanged) == (first.stats, 18)
    assert again.warnings == first.warnings != ()


def test_a_file_that_the_settings_name_is_an_input(template, tmp_path):
    corpus = shutil.copytree(template[0], tmp_path / "corpus")
    write_lines(corpus / "outside.jsonl", [{"abstract": abstract(3)}])
    assert build(corpus, workers=1).stats.dropped == {"in_outside_test_set": 1}


def test_what_was_edited_in_the_dataset_is_written_again(template, tmp_path):
    corpus = shutil.copytree(template[0], tmp_path / "corpus")
    (corpus / "dataset" / "README.md").write_text("Mine.")
    build(corpus, workers=1)
    assert dataset_bytes(corpus) == dataset_bytes(template[0])


def test_a_nights_documents_get_a_shard_of_their_own_until_they_are_many(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SMALL_BYTES", 5_000)
    built(tmp_path, PAGES, ONE_SPLIT)
    [first] = inodes(tmp_path)
    for night in (19, 20):
        built(tmp_path, {night: item_page(night)}, ONE_SPLIT)
        assert (inodes(tmp_path)[0], len(inodes(tmp_path))) == (first, 2)
    built(tmp_path, {21: item_page(21)}, ONE_SPLIT)
    assert len(inodes(tmp_path)) == 1
