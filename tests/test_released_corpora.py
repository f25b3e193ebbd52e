"""Every later release must open the corpora in tests/released. Never edit them: add one.

Their records are made up. Each has pages, an OAI-PMH harvest and saved files, crawled twice, with
an edit, a deletion and a page that failed.
"""

import shutil
from pathlib import Path

import pytest

from harness.items import drops, rows
from kpcorpus.builders import build, diff
from kpcorpus.dataset.release import read_release
from kpcorpus.dataset.schema import Dataset
from kpcorpus.workflows import compact, status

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


@pytest.mark.parametrize("compacted", [False, True])
def test_its_raw_store_builds_the_same_documents(corpus, compacted):
    before = outline(corpus), drops(corpus).keys()
    if compacted:
        compact(corpus)
    build(corpus, workers=1)
    assert (outline(corpus), drops(corpus).keys()) == before
