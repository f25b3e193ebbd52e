"""A fall in rows needs --allow-shrink, unless an edit of `[build]` is all that has changed."""

import shutil

import pytest

from harness.items import built, crawled, item_page, keyphrases, save
from harness.stores import make_corpus
from kpcorpus import KpcorpusError
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import compact

PAGES = {n: item_page(n, subjects=keyphrases(n, count=3 + n % 2)) for n in range(10)}
STRICT = {"min_keyphrases": 3}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    built(folder, PAGES, build=STRICT)
    return folder


@pytest.fixture
def corpus(original, tmp_path):
    return shutil.copytree(original, tmp_path / "corpus")


@pytest.mark.parametrize("edit", [{"min_keyphrases": 4}, {"max_keyphrases": 3}])
def test_a_stricter_filter_explains_its_fall(corpus, edit):
    crawled(corpus, {}, build=STRICT | edit)
    with pytest.raises(KpcorpusError, match="from 10 to 5"):
        build(corpus, workers=1, allow_shrink=False)
    assert build(corpus, workers=1).stats.rows == 5


def test_the_rule_needs_no_cache(corpus):
    shutil.rmtree(corpus / ".cache")
    assert built(corpus, {}, build={"min_keyphrases": 4}).stats.rows == 5


@pytest.mark.parametrize(
    "edit", [{"min_keyphrases": 2}, {"exclude_documents": ["site:9999/8", "site:9999/9"]}]
)
def test_an_edit_does_not_cover_for_a_source_that_lost_its_keyphrases(corpus, edit):
    poorer = {n: item_page(n, subjects=keyphrases(n, count=1)) for n in range(5)}
    with pytest.raises(KpcorpusError, match="5 more dropped as `too_few_keyphrases`"):
        built(corpus, poorer, build=STRICT | edit)


def test_an_edit_of_a_source_explains_nothing(corpus):
    source = {"ignore_keyphrases": [keyphrases(n)[0] for n in range(10)]}
    with pytest.raises(KpcorpusError, match="from 10 to 5"):
        built(corpus, {}, source, build=STRICT)


def test_nor_does_a_removed_one(corpus):
    save(corpus / "more", {"new": item_page(20)})
    crawl(make_corpus(corpus, {"name": "more", "kind": "files", "path": "more"}, build=STRICT))
    with pytest.raises(KpcorpusError, match="from 10 to 1"):
        build(corpus, workers=1)
    assert build(corpus, workers=1, allow_shrink=True).stats.rows == 1


def test_compact_drops_nothing_that_a_refused_build_still_has(corpus):
    for number in range(2):
        (corpus / "pages" / f"{number}.html").unlink()
    crawl(corpus)
    assert compact(corpus).captures_dropped == 0
    build(corpus, workers=1, allow_shrink=True)
    assert compact(corpus).captures_dropped == 2


def test_a_source_that_cleaning_empties_is_explained_with_an_example_and_a_setting(tmp_path):
    pages = {n: item_page(n, subjects=[f"Botany (UMI : 03{n:02})"]) for n in range(2)}
    with pytest.raises(KpcorpusError) as refusal:
        built(tmp_path, pages)
    assert str(refusal.value).startswith(
        "The source 'site' gives no documents. 2 records are dropped as `no_keyphrases`, such as "
        "site:9999/0: cleaning removed all its subjects, such as “Botany (UMI : 0300)”. "
        "What cleaning removed was mostly taken for this: A ProQuest (UMI) subject category. "
        "If that is wrong, see `habits.classifications"
    )
