import json
import random

import pytest

from harness.items import abstract, built, drops, item_page, rows, save
from harness.rewritten_copies import rewritten
from harness.stores import make_corpus
from kpcorpus import UsageError
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.text.fingerprints import jaccard, minhash_bands, shingles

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
        "The source 'a' gives no rows: 1 duplicate (first: same text as b:9999/1). "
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


def test_bands_find_pairs_at_the_threshold_and_few_others():
    generator = random.Random(0)
    found = {20: 0, 160: 0}
    for _ in range(300):
        words = [str(generator.random()) for _ in range(204)]
        for changed in found:
            other = words[:-changed] + [str(generator.random()) for _ in range(changed)]
            found[changed] += not set(minhash_bands(" ".join(words))).isdisjoint(
                minhash_bands(" ".join(other))
            )
    assert jaccard(frozenset(shingles(words)), frozenset(shingles(other))) == 40 / 360
    assert found[20] == 300
    assert found[160] < 3
