"""`inspect` beside a command that rewrites the files which it reads."""

import shutil
import sys

import pytest

from harness.items import abstract, built, item_page
from kpcorpus import KpcorpusError
from kpcorpus.builders import build
from kpcorpus.corpus import Corpus
from kpcorpus.workflows import compact, inspect_document

MODULE = sys.modules["kpcorpus.builders.pipeline"]


@pytest.fixture
def corpus(tmp_path):
    built(tmp_path, {1: item_page(1), 2: item_page(2)})
    built(tmp_path, {1: item_page(1, [abstract("edited")])})
    return tmp_path


def after_the_cleaning(monkeypatch, job):
    clean_segments = MODULE.clean_segments

    def interrupted(*arguments):
        cleaned = clean_segments(*arguments)
        monkeypatch.undo()
        job()
        return cleaned

    monkeypatch.setattr(MODULE, "clean_segments", interrupted)


@pytest.mark.parametrize("job", [compact, lambda corpus: build(corpus, workers=1)])
def test_the_answer_is_right_once_the_other_command_has_ended(corpus, monkeypatch, job):
    after_the_cleaning(monkeypatch, lambda: job(corpus))
    assert inspect_document(corpus, "9999/1").abstracts == (abstract("edited"),)


def test_a_command_that_is_in_the_way_is_named(corpus, monkeypatch):
    with Corpus.open(corpus).lock("compact"):
        assert inspect_document(corpus, "9999/2").abstracts == (abstract(2),)
        after_the_cleaning(monkeypatch, lambda: shutil.rmtree(corpus / ".cache" / "parsed"))
        with pytest.raises(KpcorpusError, match="locked by `kpcorpus compact`"):
            inspect_document(corpus, "9999/2")
