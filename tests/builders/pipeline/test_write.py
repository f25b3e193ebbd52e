"""What a build writes, on a small made-up corpus."""

import hashlib
import json

import pyarrow.parquet as pq
import pytest

from harness.items import abstract, built, drops, item_page, keyphrases, rows
from kpcorpus.builders import build
from kpcorpus.builders.pipeline import shards
from kpcorpus.dataset.release import read_list
from kpcorpus.dataset.schema import SCHEMA

KNOWN_TEXT = abstract("known") + " Beavers build dams in the cold valley."
KNOWN_KEYPHRASES = ["beaver", "valley dams", "cold weather", "glaciers"]
PAGES = {
    **{number: item_page(number) for number in range(1, 21)},
    **{number: item_page(number, languages=("fr", "en")) for number in range(21, 41)},
    41: item_page(41, [KNOWN_TEXT], KNOWN_KEYPHRASES),
    42: item_page(42, abstracts=[]),
    43: item_page(43, subjects=[]),
    44: item_page(44, subjects=keyphrases(44, count=1)),
    45: item_page(45, subjects=keyphrases(45, count=11)),
    46: item_page(
        46, languages=("fr", "en"), subjects=keyphrases(46, "fr", 11) + keyphrases(46, "en", 10)
    ),
    "restricted": "<html><head><title>Restricted</title></head></html>",
    "empty": b"",
    "binary": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR<",
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd [name's] *")
    built(folder, PAGES)
    return folder


@pytest.fixture(scope="module")
def stats(corpus):
    return json.loads((corpus / "dataset" / "stats.json").read_text())


def test_every_record_is_a_document_or_a_drop(corpus, stats):
    assert {document: reason for document, (reason, _) in drops(corpus).items()} == {
        "site:9999/42": "no_text",
        "site:9999/43": "no_keyphrases",
        "site:9999/44": "too_few_keyphrases",
        "site:9999/45": "too_many_keyphrases",
        "site:restricted.html": "error_page",
        "site:empty.html": "unreadable",
        "site:binary.html": "unreadable",
    }
    assert (stats["records"], stats["documents"], sum(stats["dropped"].values())) == (49, 42, 7)


def test_a_row_removed_from_a_document_that_stays_is_counted_apart(corpus, stats):
    assert [row["language"] for row in rows(corpus) if row["document"] == "site:9999/46"] == ["en"]
    assert stats["removed_rows"] == {"too_many_keyphrases": 1}
    assert stats["removed_keyphrases"] == {"in_removed_row": 11}


def test_configs(corpus, stats):
    sizes = {config: len(rows(corpus, config)) for config in stats["configs"]}
    assert sizes == {"multilingual": 62, "en": 42, "fr": 20, "joined": 42}
    for shard in (corpus / "dataset").glob("*/*.parquet"):
        assert pq.read_schema(shard).equals(SCHEMA)


def test_the_split_is_the_documented_hash_in_every_config(corpus, stats):
    for config in stats["configs"]:
        for row in rows(corpus, config):
            share = int(hashlib.sha256(row["document"].encode()).hexdigest()[:8], 16) / 2**32
            assert row["split"] == (
                "train" if share < 0.7 else "validation" if share < 0.8 else "test"
            )


def test_prmu(corpus):
    [row] = (row for row in rows(corpus) if row["document"] == "site:9999/41")
    assert (row["keyphrases"], row["prmu"]) == (KNOWN_KEYPHRASES, ["P", "R", "M", "U"])
    assert row["variants"] == [[phrase] for phrase in KNOWN_KEYPHRASES]


def test_prmu_matches_turkish_capitals(tmp_path):
    text = (
        "İklim değişikliği bu çalışmada ayrıntılı olarak incelenmiştir. Işık kirliliği ve tarım "
        "alanları üzerindeki etkileri, farklı bölgelerden toplanan verilerle değerlendirilmiştir."
    )
    built(tmp_path, {1: item_page(1, [text], ["iklim değişikliği", "ışık kirliliği", "Tarım"])})
    assert [(row["language"], row["prmu"]) for row in rows(tmp_path)] == [("tr", ["P"] * 3)]


def test_a_joined_row_has_its_languages_in_the_order_of_the_page(corpus):
    [row] = (row for row in rows(corpus, "joined") if row["id"] == "site:9999/21")
    assert row["language"] == "mul"
    assert row["abstract"] == f"{abstract(21, 'fr')} {abstract(21, 'en')}"
    assert row["keyphrases"] == keyphrases(21, "fr") + keyphrases(21, "en")
    assert row["keyphrase_languages"] == ["fr"] * 3 + ["en"] * 3


def test_the_url_lists_hold_the_documented_hash(corpus):
    [row] = (row for row in rows(corpus) if row["document"] == "site:9999/41")
    content = [[row["language"], row["title"], row["abstract"], row["variants"]]]
    compact = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    listed = {line.document: line for line in read_list(corpus / "dataset" / "urls", row["split"])}
    assert listed["site:9999/41"].sha256 == hashlib.sha256(compact.encode()).hexdigest()
    assert listed["site:9999/41"].locator == "41.html"


def test_statistics(tmp_path):
    stats = built(tmp_path, {41: PAGES[41]}, {"split": "test"}).stats.configs["en"]["test"]
    assert (stats.rows, stats.words, stats.keyphrases, stats.words_per_keyphrase) == (
        1,
        127,
        4,
        1.5,
    )
    assert (stats.present_percent, stats.broken_present_percent) == (25, 50)
    assert stats.absent_percent == 75


def test_many_shards_hold_the_same_rows_as_one(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 5_000)
    built(tmp_path, PAGES)
    assert len(list((tmp_path / "dataset" / "fr").glob("train-*"))) > 2
    for config in ("multilingual", "fr", "joined"):
        assert [row["id"] for row in rows(tmp_path, config)] == [
            row["id"] for row in rows(corpus, config)
        ]


def test_rows_are_ordered_by_the_crawl_that_first_saw_them(tmp_path):
    built(tmp_path, {number: item_page(number) for number in (5, 7)}, {"split": "train"})
    edited = item_page(5, [abstract("edited")])
    built(tmp_path, {6: item_page(6), 1: item_page(1), 5: edited}, {"split": "train"})
    assert [row["document"][-1] for row in rows(tmp_path)] == ["5", "7", "1", "6"]
    assert build(tmp_path, workers=1).changes.unchanged == 4
