"""Every later release must open the corpora in tests/released. Never edit them: add one.

Their records are made up. Each has pages, an OAI-PMH harvest and saved files, crawled twice, with
an edit, a deletion and a page that failed. Formats 2 and 3 also have an export and a withdrawal,
and have been compacted. In format 2, records moved before and after that.
"""

import shutil
from pathlib import Path

import pytest

from harness.items import drops, rows
from kpcorpus import UsageError
from kpcorpus.builders import build, diff, export, publish, report
from kpcorpus.dataset.reader import read_data
from kpcorpus.dataset.release import read_release
from kpcorpus.dataset.schema import SCHEMA, Dataset
from kpcorpus.workflows import compact, inspect_sample, status

RELEASED = sorted((Path(__file__).parent / "released").glob("format-*"))
# What a better parser or cleaner may not change.
STABLE_COLUMNS = ("document", "split", "source", "url", "captured_at")


@pytest.fixture(params=RELEASED, ids=lambda path: path.name)
def corpus(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "corpus")


def outline(corpus):
    return [[row[column] for column in STABLE_COLUMNS] for row in rows(corpus, "joined")]


def test_its_dataset_opens(corpus):
    stats = Dataset.open(corpus).stats
    assert len(rows(corpus)) == stats.rows > 0
    assert diff(corpus, corpus).unchanged == stats.documents
    assert read_release(corpus / "dataset" / "urls").recipe == stats.recipe
    assert [source.name for source in status(corpus).sources] == list(stats.sources)


def test_its_dataset_serves_every_command(corpus, tmp_path, hub):
    stats = Dataset.open(corpus).stats
    assert list(rows(corpus)[0]) == [*SCHEMA.names, "split"]
    assert report(corpus).rows == stats.rows
    assert export(corpus, format="jsonl", out=tmp_path / "all.jsonl").files[0].rows == stats.rows
    assert len(read_data(corpus).examples) == stats.configs["multilingual"]["test"].rows
    assert inspect_sample(corpus, out=tmp_path / "sample.csv").rows == stats.rows
    if stats.format_version < 3:  # which did not note what it was built from
        with pytest.raises(UsageError, match="Build it first"):
            publish(corpus, repo="lab/old")
    stats = build(corpus, workers=1).stats
    publish(corpus, repo="lab/old", with_text=True)
    assert sum(map(len, hub.load_dataset("lab/old").values())) == stats.rows


@pytest.mark.parametrize("compacted", [False, True])
def test_its_raw_store_builds_the_same_documents(corpus, compacted):
    before = outline(corpus), drops(corpus).keys()
    if compacted:
        compact(corpus)
    changes = build(corpus, workers=1, allow_shrink=False).changes
    assert (changes.added, changes.removed) == (0, 0)
    assert changes.changed < changes.unchanged
    assert (outline(corpus), drops(corpus).keys()) == before
