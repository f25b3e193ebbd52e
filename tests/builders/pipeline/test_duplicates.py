import json
import shutil
from itertools import combinations

import pytest

from harness.items import abstract, built, dataset_bytes, drops, item_page, keyphrases, rows, save
from harness.rewritten_copies import rewritten
from harness.stores import make_corpus
from kpcorpus import UsageError
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.dataset.schema import Dataset
from kpcorpus.train import overlap

TEXT = abstract("original", words=204)  # 200 shingles


def with_new_ending(words):
    """Jaccard (200 - words) / (200 + words) with TEXT."""
    return " ".join(TEXT.split()[:-words] + [f"ending{place}" for place in range(words)])


def documents(corpus):
    return sorted({row["document"] for row in rows(corpus)})


def test_the_threshold_is_exact(tmp_path):
    texts = [TEXT, TEXT.upper(), with_new_ending(22), with_new_ending(23)]
    built(tmp_path, {number: item_page(number, [text]) for number, text in enumerate(texts)})
    assert drops(tmp_path) == {
        "site:9999/1": ("duplicate", "same text as site:9999/0"),
        "site:9999/2": ("near_duplicate", "Jaccard 0.80 with site:9999/0"),
    }


def test_exact_keeps_near_duplicates(tmp_path):
    texts = [TEXT, TEXT, with_new_ending(2)]
    pages = {number: item_page(number, [text]) for number, text in enumerate(texts)}
    built(tmp_path, pages, build={"duplicates": "exact"})
    assert documents(tmp_path) == ["site:9999/0", "site:9999/2"]


def test_one_shared_language_is_enough(tmp_path):
    both = item_page(2, [abstract(2, "fr"), with_new_ending(3)], languages=("fr", "en"))
    built(tmp_path, {1: item_page(1, [TEXT]), 2: both})
    assert drops(tmp_path)["site:9999/2"][0] == "near_duplicate"


def test_the_one_seen_first_stays(tmp_path):
    built(tmp_path, {9: item_page(9, [TEXT])})
    built(tmp_path, {1: item_page(1, [TEXT])})
    assert documents(tmp_path) == ["site:9999/9"]


def test_two_records_with_one_handle_leave_one(tmp_path):
    stats = built(tmp_path, {"a": item_page(1), "b": item_page(1, [TEXT])}).stats
    assert (stats.documents, stats.dropped) == (1, {"duplicate": 1})


def test_an_unusable_record_does_not_displace_its_twin(tmp_path):
    built(tmp_path, {1: item_page(1, [TEXT], ["lonely"]), 2: item_page(2, [TEXT])})
    assert documents(tmp_path) == ["site:9999/2"]


def test_a_listed_test_document_stays_and_the_leak_is_counted(tmp_path):
    splits = {"a": "train", "b": "test_other"}
    for name in splits:
        save(tmp_path / name, {1: item_page(1, [TEXT])})
    sources = [{"name": n, "kind": "files", "path": n, "split": s} for n, s in splits.items()]
    crawl(make_corpus(tmp_path, *sources))
    result = build(tmp_path, workers=1)
    assert [(row["document"], row["split"]) for row in rows(tmp_path)] == [
        ("b:9999/1", "test_other")
    ]
    assert result.stats.leakage.duplicates_across_splits == 1
    assert result.warnings == (
        "The source 'a' gives no documents. 1 record is dropped as `duplicate`, "
        "a:9999/1: same text as b:9999/1. "
        "It repeats another source, or itself.",
    )


def test_an_outside_test_set_is_found_however_it_was_preprocessed(tmp_path):
    line = {"id": "x1", "abstract": rewritten("T", TEXT)[1]}
    (tmp_path / "outside.jsonl").write_text(json.dumps(line))
    pages = {1: item_page(1, [TEXT]), 2: item_page(2)}
    stats = built(tmp_path, pages, build={"exclude": ["outside.jsonl"]}).stats
    assert drops(tmp_path) == {
        "site:9999/1": ("in_outside_test_set", "99% in common with x1 in outside.jsonl")
    }
    assert stats.leakage.in_outside_test_sets == 1


def test_a_missing_outside_test_set_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"`exclude` in \[build\].*gone\.jsonl"):
        built(tmp_path, {1: item_page(1)}, build={"exclude": ["gone.jsonl"]})


def test_a_copy_of_a_withdrawn_document_does_not_take_its_place(tmp_path):
    pages = {1: item_page(1, [TEXT]), 2: item_page(2, [TEXT]), 3: item_page(3)}
    result = built(tmp_path, pages, build={"exclude_documents": ["site:9999/1", "9999/3"]})
    assert documents(tmp_path) == ["site:9999/3"]
    assert drops(tmp_path)["site:9999/1"][0] == "excluded"
    assert "names '9999/3', but no record" in result.warnings[0]


def test_twins_are_found_in_a_crowd_written_from_one_template(tmp_path):
    template = " ".join(TEXT.split()[:160])
    texts = [f"{template} {abstract(number, words=44)}" for number in range(200)]
    texts.append(texts[-1] + " Thanks to all.")
    built(tmp_path, {n: item_page(n + 1000, [text]) for n, text in enumerate(texts)})
    assert list(drops(tmp_path)) == ["site:9999/1200"]


def copies(count):
    """Pairs that the leak check takes for one text, though neither is a duplicate of the other."""
    return {
        number + 100 * is_long: item_page(
            number + 100 * is_long,
            [f"{abstract(number, words=30)} {abstract((number, is_long), words=4)}"]
            + [f"{abstract(number, 'fr', words=400)}"] * is_long,
            keyphrases(number) + keyphrases(number, "fr") * is_long,
        )
        for number in range(count)
        for is_long in (0, 1)
    }


def leaks(corpus):
    return [
        pair
        for a, b in combinations(Dataset.open(corpus).stats.configs["multilingual"], 2)
        for pair in overlap(corpus, corpus, split_a=a, split_b=b).pairs
    ]


def test_a_corpus_passes_its_own_leak_check_and_loses_nothing_for_it(tmp_path):
    stats = built(tmp_path, copies(12), build={"split_shares": [1, 1, 1]}).stats
    assert (stats.rows, len(stats.configs["multilingual"]), leaks(tmp_path)) == (36, 3, [])


@pytest.mark.parametrize("limit", ["_TEXTS_AT_ONCE", "_PAIRS_AT_ONCE"])
def test_no_pair_is_lost_between_batches(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"kpcorpus.builders.pipeline.copies.{limit}", 3)
    twins = {n: item_page(n, [abstract(n % 10, words=120 + n // 10)]) for n in range(20)}
    assert built(tmp_path, twins).stats.dropped == {"near_duplicate": 10}


@pytest.mark.parametrize("is_given", [False, True])
def test_where_splits_hold_such_a_pair_the_test_row_goes_unless_it_is_given(tmp_path, is_given):
    pages = copies(1)
    save(tmp_path / "a", {0: pages[0], 1: item_page(1)})
    save(tmp_path / "b", {100: pages[100]})
    a, b = ({"name": name, "kind": "files", "path": name} for name in "ab")
    test = {"split": "test" if is_given else "validation"}
    crawl(make_corpus(tmp_path, a | {"split": "train"}, b | test))
    stats = build(tmp_path, workers=1).stats
    staying = {"a:9999/1#en", "b:9999/100#fr", "b:9999/100#en" if is_given else "a:9999/0#en"}
    assert ({row["id"] for row in rows(tmp_path)}, leaks(tmp_path)) == (staying, [])
    assert stats.leakage.rows_across_splits == 1


def test_an_update_finds_the_copies_that_a_cold_build_does(tmp_path):
    crowd = {n: item_page(n, [with_new_ending(n)]) for n in range(1, 13)}
    built(tmp_path, crowd | {n: item_page(n) for n in range(20, 60)})
    (tmp_path / "pages" / "1.html").unlink()
    assert built(tmp_path, {70: item_page(70, [abstract(20) + " End."])}).stats.documents == 41
    updated = dataset_bytes(tmp_path)
    shutil.rmtree(tmp_path / ".cache")
    build(tmp_path, workers=1)
    assert dataset_bytes(tmp_path) == updated
