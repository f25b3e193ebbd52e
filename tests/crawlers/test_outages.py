"""Walls and outages: nothing good is replaced, and everything arrives afterwards."""

import pytest

from harness.items import item_page
from harness.server import Reply, redirect, serve
from harness.stores import bodies, entries, listed, make_corpus, numbered
from harness.walls import MAINTENANCE, MENU, WALLS, WITHDRAWN
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl, judge
from kpcorpus.crawlers.http import hosts


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(hosts, "_SHORTEST_STEP", 0)


def items(*numbers):
    return {f"/{number}": item_page(number) for number in numbers}


@pytest.fixture
def site():
    with serve(items(*range(1, 7))) as site:
        yield site


def everywhere(reply):
    return lambda request: None if request.path == "/robots.txt" else reply


def assert_whole(folder, last=6):
    assert list(bodies(folder).values()) == [item_page(n).encode() for n in range(1, last + 1)]


@pytest.mark.parametrize(
    "fault",
    [WALLS["unknown challenge"], MAINTENANCE, Reply(status=503), Reply(status=404)],
    ids=["wall", "maintenance", "503", "404"],
)
def test_nothing_is_lost_or_given_up_while_a_site_is_down(site, tmp_path, fault):
    crawl(numbered(tmp_path, site, 4))
    healthy, site.pages = site.pages, everywhere(fault)
    numbered(tmp_path, site, 6)
    assert not any(crawl(tmp_path, full=night == 1).complete for night in range(4))
    assert list(bodies(tmp_path).values())[:4] == [item_page(n).encode() for n in range(1, 5)]
    assert not any(entry.given_up for entry in entries(tmp_path).values())
    site.pages = healthy
    assert crawl(tmp_path).complete
    assert_whole(tmp_path)


def test_a_wall_on_some_pages_fails_those_whether_or_not_they_were_captured(site, tmp_path):
    crawl(numbered(tmp_path, site, 2))
    site.pages |= {
        "/1": redirect("/zustimmung?weiter=/1"),
        "/zustimmung": f"<html>{MENU}</html>",
        "/2": MAINTENANCE,
        "/3": WALLS["consent"],
        "/4": WALLS["login"],
    }
    [result] = crawl(numbered(tmp_path, site, 6), full=True).sources
    assert (result.new, result.changed, result.failed) == (2, 0, 4)
    site.pages = items(*range(1, 7))
    assert crawl(tmp_path).complete
    assert_whole(tmp_path)


NOTICES = {
    "long": MAINTENANCE,
    "short": "<html><h1>Down for maintenance</h1></html>",
    "text": "Rate limit exceeded",
    "empty": Reply(""),
    "404": Reply(status=404),
}


def story(number, head='<meta name="keywords" content="ferry, harbour">'):
    """It has none of the tags of a work or an article."""
    words = " ".join(f"word{number}x{place}" for place in range(60))
    return f"<html><head>{head}</head><body><p>{words}</p></body></html>"


@pytest.mark.parametrize("notice", ["long", "short", "empty", "404"])
def test_a_notice_at_every_address_of_a_new_source_is_asked_again(site, tmp_path, notice):
    healthy, site.pages = site.pages, everywhere(NOTICES[notice])
    assert "a notice" in crawl(numbered(tmp_path, site, 6)).sources[0].problem
    site.pages = healthy
    assert crawl(tmp_path).complete
    assert_whole(tmp_path)


@pytest.mark.parametrize(
    ("page", "notice"), [(item_page, "text"), (story, "short"), (story, "404")]
)
def test_so_is_one_at_the_only_new_address(site, tmp_path, page, notice):
    site.pages = healthy = {f"/{number}": page(number) for number in range(1, 4)}
    crawl(numbered(tmp_path, site, 2))
    site.pages = everywhere(NOTICES[notice])
    assert not crawl(numbered(tmp_path, site, 3)).complete
    site.pages = healthy
    assert crawl(tmp_path).complete
    assert bodies(tmp_path)[f"{site.url}/3"] == page(3).encode()


def test_the_error_pages_of_a_site_without_tags_are_no_outage(site, tmp_path):
    site.pages = {"/1": story(1, head="")} | dict.fromkeys(("/2", "/3", "/4"), MAINTENANCE)
    crawl(numbered(tmp_path, site, 1))
    assert crawl(numbered(tmp_path, site, 4)).complete


def test_limited_crawls_get_past_a_first_run_of_error_pages(site, tmp_path):
    site.pages |= dict.fromkeys(("/1", "/2", "/3"), WITHDRAWN)
    numbered(tmp_path, site, 6)
    assert [crawl(tmp_path, limit=3).complete for _ in range(2)] == [False, True]


def test_a_consent_page_with_menus_is_known_by_its_address(site, tmp_path):
    form = f"<html>{MENU}<form><button>OK</button></form></html>"
    site.pages |= {"/1": redirect("/cookie-consent"), "/cookie-consent": form}
    assert crawl(numbered(tmp_path, site, 2)).sources[0].failed == 1


def test_a_page_that_says_it_is_gone_is_believed_at_once_unless_it_asks(site, tmp_path):
    crawl(numbered(tmp_path, site, 3))
    notice = "<html><p>This item has been withdrawn.</p></html>"
    form = f"<html>{MENU}<form>Your consent has been withdrawn.</form></html>"
    site.pages |= {"/1": notice, "/2": form}
    [result] = crawl(tmp_path, full=True).sources
    assert (result.changed, result.failed) == (1, 1)
    assert bodies(tmp_path)[f"{site.url}/1"] == notice.encode()


def test_a_working_sites_error_pages_are_stored_and_not_asked_again(site, tmp_path):
    crawl(numbered(tmp_path, site, 1))
    site.pages |= dict.fromkeys(("/2", "/3", "/4"), WITHDRAWN)
    assert crawl(numbered(tmp_path, site, 4)).complete
    site.requests.clear()
    assert crawl(tmp_path).complete
    assert site.paths == []


def test_the_sites_own_notice_replaces_a_page_in_the_third_crawl(site, tmp_path):
    site.pages["/2"] = item_page(2).replace("<body>", f"<body>{MENU}")
    crawl(numbered(tmp_path, site, 2))
    site.pages["/2"] = WITHDRAWN
    assert [crawl(tmp_path, full=night == 0).complete for night in range(3)] == [False, False, True]
    assert bodies(tmp_path)[f"{site.url}/2"] == WITHDRAWN.encode()


def test_pages_given_up_together_are_watched_with_one_request(site, tmp_path):
    site.pages |= dict.fromkeys(("/4", "/5", "/6"), Reply(status=403))
    numbered(tmp_path, site, 6)
    assert [crawl(tmp_path).complete for _ in range(3)] == [False, False, True]
    site.requests.clear()
    crawl(tmp_path)
    assert len(site.paths) == 1
    site.pages = items(*range(1, 7))
    crawl(tmp_path)
    assert_whole(tmp_path)


def test_a_ban_on_the_whole_site_fails_the_source_for_as_long_as_it_lasts(site, tmp_path):
    crawl(numbered(tmp_path, site, 2))
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /"
    for _ in range(2):
        with pytest.raises(KpcorpusError, match="obey_robots"):
            crawl(numbered(tmp_path, site, 6))
    del site.pages["/robots.txt"]
    assert crawl(tmp_path).complete
    assert_whole(tmp_path)


def test_one_host_of_a_list_comes_back(site, tmp_path):
    with serve(everywhere(Reply(status=502))) as other:
        listed(tmp_path, f"{site.url}/1", *(f"{other.url}/{n}" for n in (2, 3, 4)))
        assert [crawl(tmp_path).complete for _ in range(3)] == [False, False, True]
        other.pages = items(2, 3, 4)
        assert crawl(tmp_path).sources[0].new == 3


def test_articles_that_leave_the_sitemap_during_an_outage_arrive(site, tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "MAX_FAILURES_IN_A_ROW", 2)
    make_corpus(tmp_path, {"kind": "pages", "sitemap": f"{site.url}/map", "concurrency": 1})
    site.pages = {f"/{n}": Reply(status=503) for n in range(1, 6)}
    site.pages["/map"] = "\n".join(f"{site.url}/{n}" for n in range(1, 6))
    assert "Stopped after 2" in crawl(tmp_path).sources[0].problem
    site.pages = items(*range(1, 7)) | {"/map": f"{site.url}/6"}
    assert crawl(tmp_path).complete
    assert_whole(tmp_path)
