"""Existing datasets as sources keep their splits and their rights. Every paper here is made up."""

import io
import json
import shutil
import tarfile

import pyarrow.parquet as pq
import pytest

from harness.exports import paper, scopus_csv, table
from harness.small_corpus import crawl_and_build
from harness.stores import make_corpus, stored
from kpcorpus.builders import export
from kpcorpus.builders.parsers import parse
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.schema import Dataset


def lines(*numbers, **more):
    rows = (
        {"id": one.number, "title": one.title, "abstract": one.abstract, "keywords": one.keywords}
        for one in map(paper, numbers)
    )
    return "".join(json.dumps(row | more) + "\n" for row in rows)


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def corpus_of(folder, files, *sources):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return make_corpus(folder, *({"kind": "files"} | one for one in sources or [{"path": "saved"}]))


def crawled_records(folder):
    crawl(folder)
    captures = stored(folder).values()
    return [record for capture in captures for _, record in parse(capture, "scholarly")]


def rows(folder, *columns):
    dataset = Dataset.open(folder)
    return sorted(
        str((split, row))
        for split in dataset.stats.configs["multilingual"]
        for row in dataset.rows("multilingual", split, columns)
    )


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize(
    "splits",
    [
        {"train.jsonl": "train", "KPTimes.valid.jsonl": "validation", "more.jsonl": None},
        {"dev.json": "validation", "kp20k_testing.json": "test", "latest.json": None},
        {"Train/a.jsonl": "train", "test/b.jsonl": "test", "test/dev.jsonl": "validation"},
        {"train-00000-of-00002.json": "train", "test/data-00000-of-00001.json": "test"},
        {"train.jsonl": "train", "test.jsonl": "test", "test_jp.jsonl": "test_jp"},
        {"test.jsonl": None},
        {"test.jsonl": None, "test_2.jsonl": None, "papers.jsonl": None},
        {"contest-2020.jsonl": None, "training.jsonl": None},
    ],
    ids=range(8),
)
def test_files_that_are_named_after_several_splits_state_them(tmp_path, splits, is_packed):
    files = {name: lines(number).encode() for number, name in enumerate(splits)}
    files["train.py"] = b"import kpcorpus\n"
    files = {"all.tgz": tar(files)} if is_packed else files
    corpus_of(tmp_path, {f"dev/{name}": body for name, body in files.items()}, {"path": "dev"})
    records = [record for record in crawled_records(tmp_path) if record.identifier]
    records.sort(key=lambda record: record.identifier)
    assert [record.split for record in records] == list(splits.values())


def test_stated_splits_reach_the_dataset_unless_the_source_has_its_own(tmp_path):
    files = {
        "train.jsonl": lines(*range(10)),
        "test/a.jsonl": lines(*range(9, 20)),
        "test/b.jsonl": lines(20, split="dev"),
        "other/train.jsonl": lines(21, split="test"),
    }
    own = {"name": "c", "path": "other", "split": "extra"}
    corpus_of(tmp_path, files, {"name": "a", "path": "train.jsonl"}, {"path": "test"}, own)
    assert crawl_and_build(tmp_path).stats.dropped == {"duplicate": 1}
    names = {
        "train": [f"a:{number}" for number in range(9)],
        "test": [f"site:{number}" for number in range(9, 20)],
        "validation": ["site:20"],
        "extra": ["c:21"],
    }
    assert rows(tmp_path, "document") == sorted(
        str((split, {"document": name})) for split in names for name in names[split]
    )


@pytest.mark.parametrize(
    ("cell", "split"), [("Test", "test"), ("val", "validation"), ("60/40", None), ("", None)]
)
def test_a_column_states_a_split(tmp_path, cell, split):
    text = table(["abstract", "keywords", "Split"], [[paper(1).abstract, "a b; c d", cell]])
    [record] = crawled_records(corpus_of(tmp_path, {"saved/a.csv": text}))
    assert record.split == split


@pytest.mark.parametrize("form", ["folder", "archive", "export"])
def test_a_dataset_of_ours_gives_the_same_rows_in_the_same_splits(tmp_path, built_corpus, form):
    dataset = built_corpus / "dataset"
    if form == "folder":
        shutil.copytree(dataset, tmp_path / "saved")
    elif form == "export":
        export(built_corpus, format="jsonl", out=tmp_path / "saved")
    else:
        paths = sorted(path for path in dataset.rglob("*.*") if path.suffix in (".parquet", ".tsv"))
        files = {path.relative_to(built_corpus).as_posix(): path.read_bytes() for path in paths}
        (tmp_path / "saved").write_bytes(
            tar(files | {"dataset/stats.json": (dataset / "stats.json").read_bytes()})
        )
    corpus_of(tmp_path, {}, {"path": "saved", "ignore_keyphrases": []})
    stats = crawl_and_build(tmp_path).stats
    assert stats.documents == Dataset.open(dataset).stats.documents
    assert stats.dropped == ({"unreadable": 1} if form == "archive" else {})
    columns = ("language", "title", "abstract", "variants", "url", "authors", "date", "rights")
    assert rows(tmp_path, *columns) == rows(built_corpus, *columns)


@pytest.mark.parametrize("has_column", [True, False], ids=["format 3", "format 2"])
def test_a_dataset_of_ours_keeps_what_publishing_must_know(tmp_path, has_column):
    stated = {
        "license": "cc-by-nc-4.0",
        "rights": "Ours",
        "type": "news",
        "opt_out": ["robots:noai"],
    }
    files = {"a.csv": scopus_csv([paper(1)]), "b.jsonl": lines(2, **stated)}
    first = corpus_of(
        tmp_path / "first", files, {"name": "a", "path": "a.csv"}, {"path": "b.jsonl"}
    )
    dataset = crawl_and_build(first).dataset
    for shard in () if has_column else dataset.rglob("*.parquet"):
        old = pq.read_table(shard)
        pq.write_table(old.select([name for name in old.column_names if name != "database"]), shard)
    records = crawled_records(corpus_of(tmp_path / "second", {}, {"path": str(dataset)}))
    exported, other = sorted(records, key=lambda record: record.identifier)
    assert (exported.database, other.database) == ("scopus", None)
    assert {name: getattr(other, name) for name in stated} == stated | {"opt_out": ("robots:noai",)}
