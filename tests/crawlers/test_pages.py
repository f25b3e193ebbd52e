"""The source `pages`: what a crawl fetches, keeps, retries and deletes."""

import gzip
from datetime import UTC, datetime, timedelta

import pytest

from harness.server import Reply, in_turn, redirect, serve
from harness.stores import bodies, captures, entries, listed, make_corpus, numbered, stored
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.crawlers import crawl, judge
from kpcorpus.store.ledger import open_ledger


@pytest.fixture
def site():
    with serve({f"/{number}": f"page {number}" for number in range(1, 6)}) as site:
        yield site


def asked_for(site, folder, **options):
    site.requests.clear()
    crawl(folder, **options)
    return sorted(site.paths)


def with_etag(body):
    def page(request):
        unchanged = request.headers["If-None-Match"] == f'"{body}"'
        return Reply(status=304) if unchanged else Reply(body, headers={"ETag": f'"{body}"'})

    return page


def age_last_sweep(folder, days):
    then = (datetime.now(UTC) - timedelta(days=days)).isoformat()
    with open_ledger(folder / "raw") as ledger:
        ledger.database.execute(
            "UPDATE bookmarks SET value = json_set(value, '$.started_at', ?)", (then,)
        )
        ledger.database.commit()


def sitemap(*urls, kind="urlset", lastmod=""):
    tag = "url" if kind == "urlset" else "sitemap"
    items = "".join(f"<{tag}><loc>{url}</loc><lastmod>{lastmod}</lastmod></{tag}>" for url in urls)
    return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{kind}>'.encode()


def test_a_second_crawl_fetches_only_what_is_new(site, tmp_path):
    assert crawl(numbered(tmp_path, site, 3)).sources[0].new == 3
    assert asked_for(site, numbered(tmp_path, site, 5)) == ["/4", "/5"]
    assert bodies(tmp_path) == {f"{site.url}/{n}": b"page %d" % n for n in range(1, 6)}


@pytest.mark.parametrize("status", [404, 410])
def test_a_missing_page_is_an_answer(site, tmp_path, status):
    site.pages["/2"] = Reply("gone", status)
    assert crawl(numbered(tmp_path, site, 3)).complete
    assert captures(tmp_path)[f"{site.url}/2"].status == status
    assert asked_for(site, tmp_path) == []


@pytest.mark.parametrize("fault", [Reply(status=500), Reply(status=403), Reply("abcd", cut_at=2)])
def test_a_failed_page_is_fetched_by_the_next_crawl(site, tmp_path, fault):
    site.pages["/2"] = fault
    result = crawl(numbered(tmp_path, site, 3))
    assert not result.complete
    assert f"{site.url}/2" in result.sources[0].problem
    site.pages["/2"] = "mended"
    assert asked_for(site, tmp_path) == ["/2"]
    assert bodies(tmp_path)[f"{site.url}/2"] == b"mended"


def test_a_page_is_given_up_after_three_crawls_until_the_sweep(site, tmp_path):
    site.pages["/2"] = Reply(status=403)
    numbered(tmp_path, site, 2)
    assert [crawl(tmp_path).complete for _ in range(3)] == [False, False, True]
    assert entries(tmp_path)[f"{site.url}/2"].reason == "unavailable"
    age_last_sweep(tmp_path, 29)
    assert asked_for(site, tmp_path) == []
    age_last_sweep(tmp_path, 31)
    assert crawl(tmp_path).complete
    assert sorted(site.paths) == ["/1", "/2"]
    assert asked_for(site, tmp_path) == []


@pytest.mark.parametrize("status", [202, 403])
def test_a_wall_against_bots_never_replaces_a_capture(site, tmp_path, status):
    crawl(numbered(tmp_path, site, 2))
    site.pages["/2"] = Reply("Are you a robot?", status)
    assert not crawl(tmp_path, full=True).complete
    assert bodies(tmp_path)[f"{site.url}/2"] == b"page 2"


def test_full_asks_conditionally_and_stores_only_changes(site, tmp_path):
    date = "Mon, 01 Jan 2024 00:00:00 GMT"
    site.pages |= {"/1": with_etag("same"), "/2": with_etag("old")}
    site.pages["/3"] = in_turn(Reply("dated", headers={"Last-Modified": date}), Reply(status=304))
    crawl(numbered(tmp_path, site, 4))
    before = captures(tmp_path)
    site.pages["/2"] = with_etag("new")
    [result] = crawl(tmp_path, full=True).sources
    assert (result.changed, result.unchanged) == (1, 3)
    assert [r.headers["If-Modified-Since"] for r in site.requests if r.path == "/3"] == [None, date]
    after = captures(tmp_path)
    assert after.pop(f"{site.url}/2").body == b"new"
    assert after.items() <= before.items()
    assert len(stored(tmp_path)) == 5


def test_a_limited_crawl_is_incomplete_and_the_next_goes_on(site, tmp_path):
    assert not crawl(numbered(tmp_path, site, 5), limit=2).complete
    assert asked_for(site, tmp_path, limit=2) == ["/3", "/4"]
    assert crawl(tmp_path, limit=1).complete


def test_a_limit_spares_going_through_a_vast_range(site, tmp_path):
    assert asked_for(site, numbered(tmp_path, site, 10**12), limit=1) == ["/1"]


def test_an_interrupted_sweep_goes_on_where_it_stopped(site, tmp_path):
    crawl(numbered(tmp_path, site, 5))
    assert asked_for(site, tmp_path, full=True, limit=2) == ["/1", "/2"]
    assert asked_for(site, tmp_path) == ["/3", "/4", "/5"]


def test_a_list_gives_ids_and_its_edits_apply(site, tmp_path):
    crawl(listed(tmp_path, f"a\t{site.url}/1", f"b\t{site.url}/2"))
    assert asked_for(site, listed(tmp_path, f"c\t{site.url}/2")) == []
    assert {url: e.key for url, e in entries(tmp_path).items()} == {f"{site.url}/2": "c"}
    assert asked_for(site, listed(tmp_path, f"a\t{site.url}/1")) == ["/1"]


def test_a_redirected_page_keeps_its_locator(site, tmp_path):
    site.pages["/1"] = redirect("2#top", 301)
    crawl(numbered(tmp_path, site, 1))
    capture = captures(tmp_path)[f"{site.url}/1"]
    assert (capture.url, capture.body) == (f"{site.url}/2", b"page 2")


def test_sitemaps_are_followed_through_an_index_and_gzip(site, tmp_path):
    children = (f"{site.url}/{name}" for name in ("a.xml.gz", "b.xml", "index.xml"))
    site.pages["/index.xml"] = sitemap(*children, kind="sitemapindex")
    site.pages["/a.xml.gz"] = gzip.compress(sitemap(f"{site.url}/1", f"{site.url}/2"))
    site.pages["/b.xml"] = sitemap(f"{site.url}/2", f"{site.url}/3")
    make_corpus(tmp_path, {"kind": "pages", "sitemap": f"{site.url}/index.xml"})
    assert asked_for(site, tmp_path) == ["/1", "/2", "/3", "/a.xml.gz", "/b.xml", "/index.xml"]

    site.pages["/b.xml"] = sitemap(f"{site.url}/3")[:-5]
    site.pages["/a.xml.gz"] = sitemap(f"{site.url}/2")
    assert not crawl(tmp_path).complete
    assert len(bodies(tmp_path)) == 3

    site.pages |= {"/b.xml": sitemap(f"{site.url}/3"), "/1": None}
    assert crawl(tmp_path).complete
    assert list(entries(tmp_path)) == [f"{site.url}/2", f"{site.url}/3"]


def test_a_sitemap_that_stays_broken_is_counted_and_given_up(site, tmp_path):
    site.pages["/index"] = sitemap(f"{site.url}/a", f"{site.url}/gone", kind="sitemapindex")
    site.pages["/a"] = sitemap(f"{site.url}/1")
    make_corpus(tmp_path, {"kind": "pages", "sitemap": f"{site.url}/index"})
    assert [crawl(tmp_path).complete for _ in range(3)] == [False, False, True]
    assert entries(tmp_path)[f"{site.url}/gone"].reason == "unavailable"
    site.pages["/a"] = None
    assert not any(crawl(tmp_path).complete for _ in range(4))
    assert len(bodies(tmp_path)) == 1


@pytest.mark.parametrize("write", [sitemap, lambda *urls: "\n".join(urls)], ids=["xml", "text"])
def test_a_broken_address_in_a_sitemap_costs_only_itself(site, tmp_path, write):
    site.pages["/map"] = write("http://[broken/", f"{site.url}/1")
    [result] = crawl(make_corpus(tmp_path, {"kind": "pages", "sitemap": f"{site.url}/map"})).sources
    assert (result.new, result.refused, result.problem) == (1, 1, None)


def test_a_new_lastmod_fetches_the_page_again(site, tmp_path):
    site.pages["/map"] = sitemap(f"{site.url}/1", lastmod="2024-01-01")
    crawl(make_corpus(tmp_path, {"kind": "pages", "sitemap": f"{site.url}/map"}))
    assert asked_for(site, tmp_path) == ["/map"]
    site.pages["/map"] = sitemap(f"{site.url}/1", lastmod="2024-02-02")
    assert asked_for(site, tmp_path) == ["/1", "/map"]
    assert asked_for(site, tmp_path) == ["/map"]


@pytest.mark.parametrize(
    ("page", "cause"),
    [(None, "HTTP 404"), ("<html/>", "not an XML sitemap"), (sitemap(), "no pages")],
)
def test_a_wrong_sitemap_is_an_error_and_deletes_nothing(site, tmp_path, page, cause):
    site.pages["/map"] = in_turn(sitemap(f"{site.url}/1"), page)
    crawl(make_corpus(tmp_path, {"kind": "pages", "sitemap": f"{site.url}/map"}))
    with pytest.raises(KpcorpusError, match=cause):
        crawl(tmp_path)
    assert len(entries(tmp_path)) == 1


@pytest.mark.parametrize("obey_robots", [True, False])
def test_an_unreachable_host_fails_without_blaming_its_pages(tmp_path, obey_robots):
    with serve({}) as closed:
        numbered(tmp_path, closed, 26_000, obey_robots=obey_robots)
    with pytest.raises(
        KpcorpusError, match=r"site: Cannot reach 127.0.0.1:\d+: connection refused"
    ):
        crawl(tmp_path)
    assert entries(tmp_path) == {}


def test_one_dead_host_in_a_list_does_not_stop_the_others(site, tmp_path):
    with serve({}) as closed:
        listed(tmp_path, *(f"{closed.url}/{n}" for n in range(100)), f"{site.url}/1")
    [result] = crawl(tmp_path).sources
    assert (result.new, result.failed) == (1, 100)


def test_a_site_that_fails_every_page_is_left_alone(site, tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "MAX_FAILURES_IN_A_ROW", 3)
    site.pages |= {f"/{number}": Reply(status=403) for number in range(1, 5)}
    assert "3 in a row" in crawl(numbered(tmp_path, site, 5, concurrency=1)).sources[0].problem
    assert site.paths == ["/1", "/2", "/3"]
    assert crawl(tmp_path).sources[0].new == 1


def test_a_run_of_bad_pages_is_passed_if_a_good_one_still_answers(site, tmp_path, monkeypatch):
    monkeypatch.setattr(judge, "MAX_FAILURES_IN_A_ROW", 3)
    site.pages |= {f"/{number}": Reply(status=403) for number in (2, 3, 4)}
    crawl(numbered(tmp_path, site, 5, concurrency=1))
    assert site.paths == ["/1", "/2", "/3", "/4", "/1", "/5"]


def test_a_source_that_never_gave_a_page_is_never_complete(site, tmp_path):
    site.pages["/1"] = Reply(status=403)
    assert not any(crawl(numbered(tmp_path, site, 1)).complete for _ in range(4))


def test_a_missing_list_is_a_wrong_setting(tmp_path):
    with pytest.raises(UsageError, match=r"nowhere\.txt"):
        crawl(make_corpus(tmp_path, {"kind": "pages", "urls": "nowhere.txt"}))


def test_a_rebuild_asks_again_for_a_page_that_was_gone(site, tmp_path):
    site.pages["/1"] = in_turn(None, "back")
    source = {"kind": "pages", "url": site.url + "/{id}", "ids": [1, 2]}
    crawl(make_corpus(tmp_path, source, build={"release": "urls"}), allow_local=True)
    assert asked_for(site, tmp_path, allow_local=True) == ["/1"]
    assert bodies(tmp_path)[f"{site.url}/1"] == b"back"


def test_a_reply_with_long_and_many_headers_is_read(tmp_path):
    headers = {"Content-Security-Policy": "a" * 50_000} | {f"X-{n}": "b" for n in range(300)}
    with serve({"/1": Reply("page", headers=headers)}) as site:
        assert crawl(numbered(tmp_path, site, 1)).complete
    assert list(bodies(tmp_path).values()) == [b"page"]
