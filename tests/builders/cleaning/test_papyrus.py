"""The recipe `papyrus-2022`, on made-up pages and on the first of the paper's own."""

import sys

import pytest

from harness.items import abstract, built, drops, item_page, rows
from harness.papyrus_pages import use_installed_fasttext_model
from harness.papyrus_reproduction import reproduce
from kpcorpus.builders.cleaning.papyrus import clean_as_papyrus, require_fasttext
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Record


@pytest.fixture(scope="module", autouse=True)
def fasttext_model():
    use_installed_fasttext_model()


def test_the_papers_rules_and_its_faults(tmp_path):
    french = abstract(1, "fr") + " Le Bengale et le Canada."
    english = abstract(1, "en") + " Canada."
    subjects = ["Canada", "Bengal", "Canada", "pommes de terre", "weather", "Maps (UMI : 0370)"]
    pages = {1: item_page(1, [french, abstract(2, "fr", 30), english, "2009"], subjects)}
    built(tmp_path, pages, recipe="papyrus-2022")
    assert [(row["abstract"], row["keyphrases"]) for row in rows(tmp_path)] == [
        (french, ["Canada", "Bengal", "Canada", "pommes de terre"]),
        (english, ["Canada", "Canada", "weather"]),
    ]
    assert len(rows(tmp_path, "joined")[0]["keyphrases"]) == 7


def test_without_fasttext_the_first_record_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ftlangdetect", None)
    require_fasttext.cache_clear()
    with pytest.raises(KpcorpusError, match=r"\[papyrus\]"):
        clean_as_papyrus(Record(), None)


def test_a_text_stays_only_in_its_latest_split(tmp_path):
    pages = {n: item_page(n, [abstract("same")], prefix="1866") for n in range(1, 30)}
    stats = built(tmp_path, pages, recipe="papyrus-2022").stats
    assert {row["split"] for row in rows(tmp_path)} == {"test"}
    assert stats.documents > 1
    assert stats.leakage.rows_across_splits == len(drops(tmp_path)) == 29 - stats.documents


def test_a_slice_of_the_real_pages_gives_the_published_validation_files(tmp_path, real_data):
    checks = reproduce(tmp_path, 3_000, real_data)
    assert len(checks) == 5
    assert [check for check in checks if not check.passes] == []
