"""A page is lost only on the site's own word, and a mass of them only after a wait."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from harness.items import item_page, save
from harness.server import Reply, serve
from harness.stores import captures, entries, make_corpus, numbered
from harness.walls import WALLS
from kpcorpus.crawlers import crawl

PAGES = 30


@pytest.fixture
def site():
    with serve({f"/{number}": item_page(number) for number in range(1, PAGES + 1)}) as site:
        yield site


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2030, 1, 1, tzinfo=UTC)) as clock:
        yield clock


def mapped(folder, site, numbers):
    site.pages["/map"] = "\n".join(f"{site.url}/{number}" for number in numbers)
    return make_corpus(folder, {"kind": "pages", "sitemap": f"{site.url}/map"})


def live(folder):
    found = captures(folder).items()
    return {int(url.rpartition("/")[2]) for url, capture in found if capture.status == 200}


def remove(site, numbers):
    return {f"/{number}": site.pages.pop(f"/{number}") for number in numbers}


def test_a_page_that_leaves_a_sitemap_stays_until_the_site_says_404_or_410(site, tmp_path, clock):
    crawl(mapped(tmp_path, site, [1, 2, 3, 4]))
    site.pages |= {"/1": None, "/2": Reply("cut", cut_at=1), "/4": WALLS["login"]}
    [result] = crawl(mapped(tmp_path, site, [5, 6])).sources
    assert (result.new, result.deleted, result.failed) == (2, 1, 1)
    site.pages |= {"/2": item_page(2), "/3": Reply(status=410)}
    site.requests.clear()
    assert crawl(tmp_path).complete
    assert site.paths == ["/map", "/2"]
    assert live(tmp_path) == {2, 3, 4, 5, 6}
    clock.shift(timedelta(days=31))
    assert crawl(tmp_path).complete
    assert len(entries(tmp_path)) == 4
    assert live(tmp_path) == {2, 4, 5, 6}


def test_a_404_is_no_word_while_the_site_finds_none_of_its_pages(site, tmp_path):
    crawl(mapped(tmp_path, site, range(1, 11)))
    removed = remove(site, range(1, 11))
    assert "nothing is deleted" in crawl(mapped(tmp_path, site, range(3, 11))).sources[0].problem
    site.pages |= removed | {"/1": None}
    assert crawl(tmp_path).complete
    assert live(tmp_path) == set(range(2, 11))


@pytest.mark.parametrize("still_listed", [True, False])
def test_a_mass_disappearance_is_held_and_reported_until_it_passes(site, tmp_path, still_listed):
    everything = range(1, PAGES + 1)
    crawl(mapped(tmp_path, site, everything))
    removed = remove(site, everything[5:])
    mapped(tmp_path, site, everything if still_listed else everything[:5])
    site.requests.clear()
    for full in (True, False):
        assert "--allow-shrink" in crawl(tmp_path, full=full).sources[0].problem
    assert len(site.paths) < 2 * len(removed)
    assert len(live(tmp_path)) == PAGES
    site.pages |= removed
    assert crawl(mapped(tmp_path, site, everything)).complete


@pytest.mark.parametrize(("lost", "goes_by_itself"), [(13, True), (20, False)])
def test_a_real_one_goes_through_in_a_week_or_on_request(
    site, tmp_path, clock, lost, goes_by_itself
):
    crawl(numbered(tmp_path, site, PAGES))
    remove(site, range(1, lost + 1))
    for full in (True, False):
        assert not crawl(tmp_path, full=full).complete
        clock.shift(timedelta(days=4))
    assert crawl(tmp_path).complete is goes_by_itself
    assert len(live(tmp_path)) == PAGES - lost * goes_by_itself
    assert crawl(tmp_path, allow_shrink=True).complete
    assert len(live(tmp_path)) == PAGES - lost


@pytest.mark.parametrize(("lost", "is_held"), [(4, False), (5, True)])
def test_half_of_ten_is_a_mass(site, tmp_path, lost, is_held):
    crawl(numbered(tmp_path, site, 10))
    remove(site, range(1, lost + 1))
    assert crawl(tmp_path, full=True).complete is not is_held


def test_a_limit_does_not_let_it_through_in_slices(site, tmp_path):
    crawl(numbered(tmp_path, site, PAGES))
    remove(site, range(1, 21))
    crawl(tmp_path, full=True, limit=5)
    assert len(live(tmp_path)) == PAGES


def test_pages_that_move_are_no_mass_loss(site, tmp_path):
    crawl(mapped(tmp_path, site, range(1, 16)))
    remove(site, range(1, 16))
    assert crawl(mapped(tmp_path, site, range(16, 31))).complete
    assert live(tmp_path) == set(range(16, 31))


def test_among_other_sources_a_folder_that_empties_is_held_unlike_a_narrowed_range(site, tmp_path):
    def corpus(last):
        ranged = {"name": "range", "kind": "pages", "url": site.url + "/{id}", "ids": [1, last]}
        return make_corpus(tmp_path, {"kind": "files", "path": "saved"}, ranged)

    save(tmp_path / "saved", {number: item_page(number) for number in range(10)})
    crawl(corpus(10))
    for number in range(1, 10):
        (tmp_path / "saved" / f"{number}.html").unlink()
    for _ in range(2):
        assert [each.state for each in crawl(corpus(1)).sources] == ["incomplete", "complete"]
    assert (len(entries(tmp_path)), len(entries(tmp_path, "range"))) == (10, 1)
    assert crawl(tmp_path, allow_shrink=True).sources[0].deleted == 9


def test_a_clock_that_once_ran_ahead_does_not_stop_sweeps(site, tmp_path):
    with time_machine.travel(datetime.now(UTC) + timedelta(days=3650)):
        crawl(numbered(tmp_path, site, 2))
    assert [crawl(tmp_path).sources[0].unchanged for _ in range(2)] == [2, 0]
