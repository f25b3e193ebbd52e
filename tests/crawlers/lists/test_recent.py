from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from harness.newspaper import Newspaper
from harness.server import Reply, serve
from harness.stores import captures, make_corpus
from kpcorpus.builders.parsers import parse
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.errors import KpcorpusError
from kpcorpus.records import Reason

LISTS = [("feed", "/rss"), ("feed", "/atom"), ("sitemap", "/news.xml")]


@pytest.fixture
def site():
    with serve(Newspaper()) as site:
        yield site


def following(folder, site, *lists, **options):
    source = {"kind": "pages"}
    for key, path in lists:
        source.setdefault(key, []).append(site.url + path)
    return make_corpus(folder, source | options, recipe="news")


def asked(site):
    return sorted(path for path in site.paths if path not in ("/rss", "/atom", "/news.xml"))


def records(folder):
    [source] = Corpus.open(folder).settings.sources
    found = captures(folder).items()
    return {url.rpartition("/")[2]: next(parse(page, "news", source))[1] for url, page in found}


def test_thirty_days_keep_every_article_and_ask_for_each_once(tmp_path, site):
    following(tmp_path, site, *LISTS, sweep_days=7)
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC)) as clock:
        for day in range(30):
            site.pages.publish(day % 3)  # the first lists are empty
            assert crawl(tmp_path).complete
            clock.shift(timedelta(days=1))
    assert asked(site) == sorted(site.pages.published)
    assert set(captures(tmp_path)) == {site.url + path for path in site.pages.published}


@pytest.mark.parametrize("listing", LISTS)
def test_an_article_gets_its_lists_keywords_even_if_it_fails_while_listed(tmp_path, site, listing):
    site.pages.publish(2, keywords=[])
    page, site.pages["/news/0"] = site.pages["/news/0"], Reply(status=403)
    assert not crawl(following(tmp_path, site, listing)).complete
    site.pages.publish(5)
    site.pages["/news/0"] = page
    assert crawl(tmp_path).complete
    for number in "01":
        subjects = records(tmp_path)[number].subjects
        assert [subject.value for subject in subjects] == [f"Café {number}", f"Pier {number}"]


def test_a_full_crawl_finds_edits_and_deletions_among_old_articles(tmp_path, site):
    site.pages.publish(5, keywords=[])
    crawl(following(tmp_path, site, LISTS[0]))
    site.pages.publish(5)
    del site.pages["/news/0"]
    site.pages["/news/1"] = site.pages["/news/1"].replace("Story 1", "Story 1, corrected")
    crawl(tmp_path, full=True)
    found = records(tmp_path)
    assert "0" not in found
    assert found["1"].titles[0].value == "Story 1, corrected"
    assert found["1"].subjects[0].value == "Café 1"


def test_one_broken_feed_costs_nothing_of_the_others(tmp_path, site):
    site.pages.publish(3)
    [result] = crawl(following(tmp_path, site, ("feed", "/gone"), LISTS[0])).sources
    assert (result.new, result.state) == (3, "incomplete")


def test_patterns_apply_before_fetching_and_can_be_taken_back(tmp_path, site):
    site.pages.publish(2)
    site.pages.publish(1, "sport")
    crawl(following(tmp_path, site, LISTS[0], include_urls=["*/news/*"], exclude_urls=["*/1"]))
    assert asked(site) == ["/news/0"]
    site.pages.publish(5, "sport")
    crawl(following(tmp_path, site, LISTS[0], exclude_urls=["*/news/*"]))
    drop = records(tmp_path)["0"]
    assert (drop.reason, "`exclude_urls`" in drop.detail) == (Reason.FILTERED, True)
    following(tmp_path, site, LISTS[0])
    assert records(tmp_path)["0"].subjects


def test_a_pattern_that_leaves_nothing_is_explained(tmp_path, site):
    site.pages.publish(2)
    with pytest.raises(KpcorpusError, match="`include_urls` leaves out every page"):
        crawl(following(tmp_path, site, LISTS[0], include_urls=["/news/"]))


def test_an_article_that_is_listed_before_it_can_be_found_is_asked_for_again(tmp_path, site):
    site.pages.publish(1, keywords=[])
    page = site.pages.pop("/news/0")
    crawl(following(tmp_path, site, LISTS[0]))
    site.pages["/news/0"] = page
    crawl(tmp_path)
    assert records(tmp_path)["0"].subjects[0].value == "Café 0"
