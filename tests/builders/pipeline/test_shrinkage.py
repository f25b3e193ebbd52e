"""An edit of the settings lifts `max_shrink` only for the rows that it removes."""

import shutil

import pytest

from harness.items import built, crawled, item_page, keyphrases
from harness.server import serve
from harness.stores import make_corpus, numbered
from kpcorpus import KpcorpusError
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl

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


@pytest.mark.parametrize(
    ("source", "edit"),
    [
        ({}, {"min_keyphrases": 4}),
        ({}, {"max_keyphrases": 3}),
        ({"ignore_keyphrases": [keyphrases(n)[0] for n in range(10)]}, {}),
    ],
)
def test_a_stricter_filter_explains_its_fall(corpus, source, edit):
    crawled(corpus, {}, source, build=STRICT | edit)
    with pytest.raises(KpcorpusError, match="from 10 to 5"):
        build(corpus, workers=1, allow_shrink=False)
    assert build(corpus, workers=1).stats.rows == 5


def test_without_the_cache_the_release_tells_what_was_edited(corpus):
    shutil.rmtree(corpus / ".cache")
    assert built(corpus, {}, build={"min_keyphrases": 4}).stats.rows == 5


@pytest.mark.parametrize(
    "edit", [{"min_keyphrases": 2}, {"exclude_documents": ["site:9999/8", "site:9999/9"]}]
)
def test_an_edit_does_not_cover_for_a_source_that_lost_its_keyphrases(corpus, edit):
    poorer = {n: item_page(n, subjects=keyphrases(n, count=1)) for n in range(5)}
    with pytest.raises(KpcorpusError, match="5 more too_few_keyphrases"):
        built(corpus, poorer, build=STRICT | edit)


def test_an_added_source_explains_nothing_and_a_removed_one_its_rows(corpus):
    (corpus / "more").mkdir()
    for number in range(5):
        (corpus / "pages" / f"{number}.html").unlink()
    (corpus / "more" / "new.html").write_text(item_page(20))
    more = {"name": "more", "kind": "files", "path": "more"}
    make_corpus(corpus, {"kind": "files", "path": "pages"}, more, build=STRICT)
    crawl(corpus, allow_shrink=True)  # or the crawl itself would hold the loss
    with pytest.raises(KpcorpusError, match="from 10 to 6"):
        build(corpus, workers=1)
    assert build(make_corpus(corpus, more, build=STRICT), workers=1).stats.rows == 1


def test_only_the_pages_that_a_range_leaves_out_are_explained(tmp_path):
    pages = {f"/{n}": item_page(n) for n in range(1, 11)}
    with serve(pages) as site:
        crawl(numbered(tmp_path, site, 10))
        build(tmp_path, workers=1)
        crawl(numbered(tmp_path, site, 8))
        assert build(tmp_path, workers=1).stats.rows == 8
        for number in range(1, 5):
            del pages[f"/{number}"]
        crawl(numbered(tmp_path, site, 7, concurrency=1), full=True)
    with pytest.raises(KpcorpusError, match="from 8 to 3"):
        build(tmp_path, workers=1)
