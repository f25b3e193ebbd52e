"""Building again: the cache, the safeguards, and what changed."""

import json
import shutil

import pytest

from harness.command import kpcorpus
from harness.items import abstract, built, crawled, dataset_bytes, drops, item_page, rows
from harness.server import serve
from harness.stores import make_corpus, numbered
from kpcorpus import KpcorpusError
from kpcorpus.builders import build, diff
from kpcorpus.builders.pipeline import clean
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import run

PAGES = {number: item_page(number) for number in range(10)}


@pytest.fixture
def corpus(tmp_path):
    built(tmp_path / "corpus", PAGES)
    return tmp_path / "corpus"


@pytest.fixture
def cleaned(monkeypatch):
    """The ids of the segments that get cleaned."""
    ids, clean_segment = [], clean.clean_segment

    def spy(task):
        ids.append(task.segment.raw.id)
        clean_segment(task)

    monkeypatch.setattr(clean, "clean_segment", spy)
    return ids


def remove(corpus, *numbers):
    for number in numbers:
        (corpus / "pages" / f"{number}.html").unlink()


def test_only_new_segments_are_cleaned_and_the_bytes_are_those_of_a_cold_build(corpus, cleaned):
    built(corpus, {10: item_page(10), 3: item_page(3, [abstract("edited")])})
    assert cleaned == [2]
    incremental = dataset_bytes(corpus)
    shutil.rmtree(corpus / ".cache")
    build(corpus, workers=1)
    assert sorted(cleaned) == [1, 2, 2]
    assert dataset_bytes(corpus) == incremental


def test_a_setting_that_changes_cleaning_is_not_served_from_the_cache(tmp_path):
    pages = {1: item_page(1, subjects=["river habitat @ soil health", "drinking water"])}
    built(tmp_path, pages)
    built(tmp_path, pages, {"separator": "@"})
    assert rows(tmp_path)[0]["keyphrases"] == ["river habitat", "soil health", "drinking water"]


DAMAGE = {
    "cut": lambda content: content[:9],
    "emptied": lambda content: b"",
    "zeroed": lambda content: bytes(len(content)),
    "altered": lambda content: content[:5] + bytes([content[5] ^ 1]) + content[6:],
}


@pytest.mark.parametrize("kind", ["cleaned/*.parquet", "rows/*.parquet", "rows/*.seal"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_made_again(corpus, cleaned, kind, damage):
    before = dataset_bytes(corpus)
    [path] = (corpus / ".cache").glob(kind)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    build(corpus, workers=1)
    assert cleaned == [1]
    assert dataset_bytes(corpus) == before


@pytest.mark.parametrize("name", ["dataset/stats.json", ".last-build.json"])
@pytest.mark.parametrize("damage", ["cut", "emptied", "zeroed", "missing"])
def test_damage_does_not_switch_off_max_shrink(corpus, name, damage):
    path = corpus / name
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    remove(corpus, 0, 1)
    crawl(corpus)
    with pytest.raises(KpcorpusError, match="from 10 to 8"):
        build(corpus, workers=1)
    assert build(corpus, workers=1, allow_shrink=True).stats.rows == 8


def test_a_dataset_whose_rows_cannot_be_counted_stays_until_allowed(corpus):
    for path in [corpus / "dataset/stats.json", *corpus.glob("dataset/*/*.parquet")]:
        path.write_bytes(b"")
    with pytest.raises(KpcorpusError, match="--allow-shrink"):
        build(corpus, workers=1)
    assert build(corpus, workers=1, allow_shrink=True).stats.rows == 10


@pytest.mark.parametrize("tag", ["citation_abstract_html_url", "DC.identifier"])
def test_an_endless_address_costs_only_its_record(tmp_path, tag):
    address = f'<meta name="{tag}" content="http://hdl.handle.net/9999/{"1" * 2_200_000}">'
    page = item_page(10).replace("<head>", f"<head>{address}")
    assert built(tmp_path, PAGES | {10: page}).stats.dropped == {"too_large": 1}
    assert build(tmp_path, workers=1).changes.unchanged == 10


def test_changes_and_diff_agree(corpus, tmp_path):
    shutil.copytree(corpus / "dataset", tmp_path / "old")
    remove(corpus, 4)
    changes = built(corpus, {10: item_page(10), 3: item_page(3, [abstract("edited")])}).changes
    assert changes == diff(tmp_path / "old", corpus)
    assert kpcorpus("diff", tmp_path / "old", corpus / "dataset").stdout.splitlines() == [
        "+ site:9999/10",
        "~ site:9999/3",
        "- site:9999/4",
        "1 document added, 1 changed, 1 removed, 8 unchanged.",
    ]


def test_a_fall_of_exactly_max_shrink_is_accepted(corpus):
    remove(corpus, 0)
    assert run(corpus, workers=1).build.stats.rows == 9


def test_a_larger_fall_keeps_the_old_dataset_until_allowed(corpus):
    before = dataset_bytes(corpus)
    remove(corpus, 0, 1)
    for job in (run, build, run):
        with pytest.raises(KpcorpusError, match=r"fall by 20%, from 10 to 8 \(2 fewer records\)"):
            job(corpus, workers=1)
    assert dataset_bytes(corpus) == before
    assert run(corpus, workers=1, allow_shrink=True).build.changes.removed == 2


def test_new_settings_may_shrink_a_build_but_not_a_scheduled_run(corpus):
    crawled(corpus, {}, build={"exclude_documents": ["site:9999/1", "site:9999/2"]})
    with pytest.raises(KpcorpusError, match="2 more dropped as `excluded`"):
        run(corpus, workers=1)
    assert build(corpus, workers=1).stats.rows == 8


def test_no_rows_is_an_error_that_gives_the_reasons(tmp_path):
    pages = {1: item_page(1, subjects=[]), 2: item_page(2, subjects=[]), 3: b""}
    with pytest.raises(
        KpcorpusError, match=r"'site' gives no documents. 2 .* `no_keyphrases`.* 1 .* `unreadable`"
    ):
        built(tmp_path, pages)
    assert len(drops(tmp_path)) == 3
    assert not (tmp_path / "dataset").exists()


def test_no_rows_never_replaces_a_dataset(corpus):
    before = dataset_bytes(corpus)
    make_corpus(corpus, {"name": "renamed", "kind": "files", "path": "pages"})
    with pytest.raises(KpcorpusError, match="Nothing has been crawled from it"):
        build(corpus, workers=1, allow_shrink=True)
    assert dataset_bytes(corpus) == before


def test_building_before_crawling(tmp_path):
    with pytest.raises(KpcorpusError, match="kpcorpus crawl"):
        build(make_corpus(tmp_path, {"kind": "files", "path": "pages"}))


def test_pacing_is_not_part_of_the_cache_key(tmp_path, cleaned):
    with serve({"/1": PAGES[1]}) as site:
        run(numbered(tmp_path, site, 1), workers=1)
    build(numbered(tmp_path, site, 9, delay=5, concurrency=1), workers=1)
    assert cleaned == [1]


def test_a_dataset_of_a_newer_format_is_not_overwritten(corpus):
    path = corpus / "dataset" / "stats.json"
    path.write_text(json.dumps({"format_version": 99}))
    crawl(corpus)
    with pytest.raises(KpcorpusError, match=r"format version 99.*Upgrade"):
        build(corpus, workers=1)
