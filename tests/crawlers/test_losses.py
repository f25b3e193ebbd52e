"""A page is lost only on the site's own word, and a mass of them only after a wait."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from harness.command import invoke
from harness.items import item_page, save
from harness.oai_records import dc
from harness.oai_server import Repository
from harness.server import Reply, free_port, serve
from harness.stores import captures, entries, make_corpus, numbered
from harness.walls import WALLS
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import compact

PAGES = 30


@pytest.fixture
def site():
    with serve(
        {f"/{number}": item_page(number) for number in range(1, PAGES + 1)}, free_port()
    ) as site:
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


def test_a_folder_that_empties_is_held_also_as_the_only_source(tmp_path):
    save(tmp_path / "saved", {number: item_page(number) for number in range(10)})
    crawl(make_corpus(tmp_path, {"kind": "files", "path": "saved"}))
    for number in range(1, 10):
        (tmp_path / "saved" / f"{number}.html").unlink()
    assert [crawl(tmp_path).complete for _ in range(2)] == [False, False]
    assert crawl(tmp_path, allow_shrink=True).sources[0].deleted == 9


@pytest.mark.parametrize("length", [0, 80])
def test_a_half_copied_page_does_not_replace_the_whole_one(tmp_path, length):
    save(tmp_path / "saved", {1: item_page(1)})
    crawl(make_corpus(tmp_path, {"kind": "files", "path": "saved"}))
    page = tmp_path / "saved" / "1.html"
    page.write_bytes((whole := page.read_bytes())[:length])
    assert not crawl(tmp_path).complete
    assert [capture.body for capture in captures(tmp_path).values()] == [whole]


def sources_of(kind, folder, site):
    """A source of 30 records, and what edits make of it: 17 of them, or 30 others."""
    numbers = {"all": range(1, 31), "half": range(1, 18), "wrong": range(101, 131)}
    for name, own in numbers.items():
        site.pages |= {f"/{number}": item_page(number) for number in own}
        save(folder / name, {number: item_page(number) for number in own})
        (folder / f"{name}.txt").write_text("\n".join(f"{site.url}/{number}" for number in own))
        site.pages[f"/{name}"] = repository = Repository.of(0)
        repository.path = f"/{name}"
        for number in own:
            repository.put(f"oai:x:{number}", dc(title=f"Thesis {number}"))
    tables = {
        "files": lambda name: {"kind": "files", "path": name},
        "urls": lambda name: {"kind": "pages", "urls": f"{name}.txt"},
        "oai": lambda name: {"kind": "oai", "url": f"{site.url}/{name}"},
    }
    return {name: tables[kind](name) for name in numbers}


@pytest.mark.parametrize("edit", ["half", "wrong"])
@pytest.mark.parametrize("kind", ["files", "urls", "oai"])
def test_what_an_edit_loses_is_held_for_good_and_undoing_it_needs_no_flag(
    site, tmp_path, clock, kind, edit
):
    sources = sources_of(kind, tmp_path, site)
    crawl(make_corpus(tmp_path, sources["all"]))
    before = captures(tmp_path).keys()
    make_corpus(tmp_path, sources[edit])
    for _ in range(4):
        assert "since its settings were edited" in crawl(tmp_path).sources[0].problem
        clock.shift(timedelta(days=20))
    compact(tmp_path)
    assert captures(tmp_path).keys() >= before
    assert crawl(make_corpus(tmp_path, sources["all"])).complete
    assert captures(tmp_path).keys() == before
    assert invoke("crawl", make_corpus(tmp_path, sources[edit])).exit_code == 3
    assert invoke("crawl", tmp_path, "--allow-shrink").exit_code == 0
    assert len(entries(tmp_path)) == {"half": 17, "wrong": 30}[edit]


def test_records_that_an_edit_only_moves_are_not_held(tmp_path):
    save(tmp_path / "old", {number: item_page(number) for number in range(10)})
    crawl(make_corpus(tmp_path, {"kind": "files", "path": "old"}))
    (tmp_path / "new").mkdir()
    (tmp_path / "old").rename(tmp_path / "new" / "pages")
    assert crawl(make_corpus(tmp_path, {"kind": "files", "path": "new"})).complete
    assert len(entries(tmp_path)) == 10


def test_a_clock_that_once_ran_ahead_does_not_stop_sweeps(site, tmp_path):
    with time_machine.travel(datetime.now(UTC) + timedelta(days=3650)):
        crawl(numbered(tmp_path, site, 2))
    assert [crawl(tmp_path).sources[0].unchanged for _ in range(2)] == [2, 0]
