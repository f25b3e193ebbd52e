import gzip
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise

import brotli
import pytest

from harness.server import Reply, in_turn, redirect, serve
from harness.stores import bodies, captures, entries, make_corpus
from harness.walls import WALLS
from harness.wayback import CDX_PATH, Archived, serve_wayback
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.wayback import archive as archive_module

URL, OTHER = "http://paper.example/2016/05/01/ferry.html", "http://paper.example/other.html"
JULY, JUNE, MAY = "20190701000000", "20190610080000", "20190505050505"
LOGIN = "<title>Log In - The Paper</title>"
FIRST_PAGE = '<div id="pageLinks"><a href="?pagewanted=2">2</a></div>'


class Notes(list):
    note = list.append

    def update(self, task, done, total):
        pass


@pytest.fixture
def archive():
    """It always has OTHER, since a source that gives nothing at all is an error."""
    with serve_wayback(Archived(OTHER, JULY, "other")) as archive:
        yield archive


@pytest.fixture
def crawl_urls(tmp_path, archive):
    def crawl_urls(*urls, notes=None, **settings):
        source = {"kind": "wayback", "urls": "urls.txt", "at": "20190701", "archive": archive.url}
        make_corpus(tmp_path, source | settings)
        (tmp_path / "urls.txt").write_text("\n".join(urls or (OTHER, URL)))
        return crawl(tmp_path, progress=Notes() if notes is None else notes)

    return crawl_urls


def for_url(*replies):
    turns = in_turn(*replies)
    return lambda request: turns(request) if request.target.endswith(URL) else None


def test_a_jump_leads_to_the_nearest_capture_whose_own_time_is_recorded(
    archive, crawl_urls, tmp_path
):
    original = URL.replace(".example", ".example:80")
    archive.captures += [Archived(URL, MAY, "may"), Archived(original, JUNE, "june")]
    assert crawl_urls().complete
    capture = captures(tmp_path)[URL]
    assert (capture.body, capture.url) == (b"june", URL)
    assert capture.captured_at == datetime(2019, 6, 10, 8, tzinfo=UTC)
    assert not archive.searches


def test_a_notice_of_the_archive_is_no_capture(archive, crawl_urls, tmp_path):
    archive.interfere = for_url(Reply("This URL has been excluded."))
    assert crawl_urls().complete
    assert URL not in bodies(tmp_path)
    assert "notice" in entries(tmp_path)[URL].error


def test_jumps_that_loop_end_in_another_capture(archive, crawl_urls, tmp_path):
    archive.captures.append(Archived(URL, MAY, "may"))
    loop = {f"/web/{JULY}id_/{URL}": JUNE, f"/web/{JUNE}id_/{URL}": JULY}
    archive.interfere = lambda request: (
        request.target in loop and redirect(f"/web/{loop[request.target]}id_/{URL}")
    )
    crawl_urls()
    assert bodies(tmp_path)[URL] == b"may"
    assert len(archive.played) == 4


@pytest.mark.parametrize(
    "location",
    ["/moved/ferry.html", "../../../moved/ferry.html", "{live}/moved/ferry.html",
     "/web/20190701000000/{live}/moved/ferry.html",
     "{archive}/web/20190701id_/{live}/moved/ferry.html"],
)  # fmt: skip
def test_a_sites_redirect_is_followed_inside_the_archive(archive, crawl_urls, tmp_path, location):
    with serve({}) as live:
        url, moved = f"{live.url}/2016/05/01/ferry.html", f"{live.url}/moved/ferry.html"
        headers = {"Location": location.format(live=live.url, archive=archive.url)}
        archive.captures += [Archived(url, JULY, "", 301, headers), Archived(moved, JUNE, "moved")]
        crawl_urls(url)
    capture = captures(tmp_path)[url]
    assert (capture.body, capture.url) == (b"moved", moved)
    assert not live.requests


def test_a_jump_out_of_the_archive_is_not_followed(archive, crawl_urls, tmp_path):
    with serve({}) as live:
        archive.interfere = for_url(redirect(live.url + "/ferry.html"))
        crawl_urls()
    assert not live.requests
    assert "the archive redirects to" in entries(tmp_path)[URL].error


@pytest.mark.parametrize(
    "bad",
    [
        {"status": 404},
        {"status": 429},
        {"status": 503},
        {"body": LOGIN},
        {"body": "<h1>Acceso denegado</h1>"},
        {"body": WALLS["unknown challenge"]},
        {"status": 302, "headers": {"Location": "/glogin?URI=ferry"}},
        {"status": 302, "headers": {"Location": "/"}},
        {"status": 302, "headers": {"Location": "/never-archived"}},
    ],
)
def test_a_bad_day_of_the_site_gives_way_to_another_capture(
    archive, crawl_urls, tmp_path, monkeypatch, bad
):
    monkeypatch.setattr(archive_module, "REST_SECONDS", 10_000)  # a rest would end the crawl
    archive.captures += [
        Archived(URL, JULY, **bad),
        Archived(URL, JUNE, "june", revisit=True),
        Archived(URL, MAY, "may"),
        Archived("http://paper.example/glogin?URI=ferry", JULY, "a form"),
        Archived("http://paper.example/", JULY, "the front page"),
    ]
    assert crawl_urls().complete
    assert bodies(tmp_path)[URL] == b"june"


def test_without_an_index_the_first_and_last_captures_are_tried(archive, crawl_urls, tmp_path):
    archive.captures += [Archived(URL, JULY, LOGIN), Archived(URL, MAY, "may")]
    archive.interfere = lambda request: request.path == CDX_PATH and Reply(status=403)
    crawl_urls()
    assert bodies(tmp_path)[URL] == b"may"


def test_a_page_with_only_bad_captures_is_an_error_page(archive, crawl_urls, tmp_path):
    archive.captures.append(Archived(URL, JULY, LOGIN))
    assert crawl_urls().complete
    entry = entries(tmp_path)[URL]
    assert (entry.captured, entry.reason) == (False, "error_page")


def test_a_page_with_only_a_capture_of_a_bot_wall_is_fetched_later(archive, crawl_urls, tmp_path):
    archive.captures.append(Archived(URL, JULY, WALLS["challenge"]))
    assert not crawl_urls().complete
    archive.captures.append(Archived(URL, JUNE, "june"))
    assert crawl_urls().complete
    assert bodies(tmp_path)[URL] == b"june"


def test_never_archived_is_a_final_answer(archive, crawl_urls, tmp_path):
    assert crawl_urls().complete
    assert entries(tmp_path)[URL].error == "it was never archived"
    archive.site.requests.clear()
    crawl_urls()
    assert not archive.site.paths


def test_the_archives_own_error_is_retried_now_and_by_the_next_crawl(archive, crawl_urls, tmp_path):
    archive.captures.append(Archived(URL, JULY, "july"))
    archive.interfere = for_url(*[Reply(status=502)] * 4, None)
    assert not crawl_urls().complete
    assert crawl_urls().complete
    assert bodies(tmp_path)[URL] == b"july"


@pytest.mark.parametrize(
    "outage",
    [redirect("/sry"), redirect("/429.html"), Reply(status=403), Reply("Temporarily offline")],
    ids=["sry", "429", "403", "notice"],
)
def test_an_outage_says_nothing_about_the_pages(archive, crawl_urls, tmp_path, outage):
    urls = [f"{URL}?{number}" for number in range(2)]
    archive.captures += [Archived(url, JULY, "text") for url in urls]
    crawl_urls(OTHER)
    archive.interfere = lambda request: outage
    assert not any(crawl_urls(OTHER, *urls).complete for _ in range(3))
    archive.interfere = lambda request: None
    assert crawl_urls(OTHER, *urls).complete
    assert len(bodies(tmp_path)) == 3


def test_a_429_is_followed_by_a_rest(archive, crawl_urls, monkeypatch):
    monkeypatch.setattr(archive_module, "REST_SECONDS", 0.5)
    urls = [f"{OTHER}?{number}" for number in range(4)]
    archive.captures += [Archived(url, JULY, "text") for url in [URL, *urls]]
    archive.interfere = for_url(Reply(status=429), None)
    assert crawl_urls(URL, *urls, concurrency=1).complete
    refused, following = archive.site.requests[1:3]
    assert refused.target.endswith(URL)
    assert following.time - refused.time >= 0.5


def test_a_429_holds_back_the_other_pages_too(archive, crawl_urls, monkeypatch):
    monkeypatch.setattr(archive_module, "REST_SECONDS", 0.5)
    urls = [f"{OTHER}?{number}" for number in range(6)]
    archive.captures += [Archived(url, JULY, "text") for url in [URL, *urls]]
    archive.interfere = for_url(Reply(status=429), None)
    assert crawl_urls(URL, *urls, concurrency=2, delay=0.03).complete
    refused = next(request for request in archive.site.requests if request.target.endswith(URL))
    during_rest = [each for each in archive.site.requests if 0 < each.time - refused.time < 0.5]
    assert len(during_rest) < len(urls)  # one may have been on its way


def test_endless_429s_stop_the_crawl(archive, crawl_urls):
    archive.interfere = lambda request: request.path != "/robots.txt" and Reply(status=429)
    result = crawl_urls(*(f"{OTHER}?{number}" for number in range(30)))
    assert "429" in result.sources[0].problem
    assert len(archive.played) <= 12


def test_refused_connections_stop_the_crawl(crawl_urls):
    with serve({}) as closed:
        pass
    with pytest.raises(KpcorpusError, match="connection refused"):
        crawl_urls(archive=closed.url)


@pytest.mark.parametrize(("encoding", "encode"), [("gzip", gzip.compress), ("br", brotli.compress)])
def test_the_sites_own_compression_is_undone(archive, crawl_urls, tmp_path, encoding, encode):
    archive.captures.append(
        Archived(URL, JULY, encode(b"text"), 200, {"Content-Encoding": encoding})
    )
    crawl_urls()
    assert bodies(tmp_path)[URL] == b"text"


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([Archived(f"{URL}?pagewanted=all", JUNE, "all")], "all"),
        ([Archived(URL, MAY, "served whole")], "served whole"),
        ([], FIRST_PAGE),
    ],
)
def test_an_article_of_several_pages_is_sought_whole(
    archive, crawl_urls, tmp_path, others, expected
):
    archive.captures += [Archived(URL, JULY, FIRST_PAGE), *others]
    crawl_urls()
    assert bodies(tmp_path)[URL] == expected.encode()


def test_a_listed_archive_url_keeps_its_time_but_not_its_archive(archive, crawl_urls, tmp_path):
    archive.captures += [Archived(URL, JULY, "july"), Archived(URL, MAY, "may")]
    with serve({}) as elsewhere:
        listed = f"{elsewhere.url}/web/{MAY}/{URL}"
        crawl_urls(f"jp1\t{listed}")
    assert bodies(tmp_path) == {listed: b"may"}
    assert entries(tmp_path)[listed].key == "jp1"
    assert not elsewhere.requests


def test_another_date_fetches_again_and_the_same_does_not(archive, crawl_urls, tmp_path):
    archive.captures += [Archived(URL, JULY, "july"), Archived(URL, MAY, "may")]
    crawl_urls(URL)
    crawl_urls(URL)
    assert len(archive.played) == 1
    crawl_urls(URL, at="201905")
    assert bodies(tmp_path)[URL] == b"may"


def test_playback_keeps_the_delay_and_says_how_long_it_will_take(archive, crawl_urls):
    notes = Notes()
    crawl_urls(OTHER, *(f"{OTHER}?{number}" for number in range(3)), delay=0.1, notes=notes)
    assert notes[0].startswith("site: Fetching 4 of 4 pages will take about 2 seconds")
    times = [request.time for request in archive.site.requests]
    assert sum(later - earlier for earlier, later in pairwise(times)) >= 0.2


def test_the_estimate_counts_only_the_pages_that_are_due(archive, crawl_urls):
    crawl_urls(OTHER, URL, f"{URL}?unlisted")
    notes = Notes()
    crawl_urls(OTHER, URL, f"{URL}?new", notes=notes)
    assert "Fetching 1 of 3 pages" in notes[0]


def test_a_page_that_was_given_up_is_asked_of_another_archive(archive, crawl_urls, tmp_path):
    crawl_urls()
    with serve_wayback(Archived(URL, JULY, "july")) as another:
        crawl_urls(archive=another.url)
    assert bodies(tmp_path) == {OTHER: b"other", URL: b"july"}


def test_an_archive_in_a_folder_may_jump_by_a_path(archive, crawl_urls, tmp_path):
    def in_a_folder(request):
        if request.target == f"/library/web/{JULY}id_/{URL}":
            return redirect(f"/library/web/{JUNE}id_/{URL}")
        return archive(replace(request, target=request.target.removeprefix("/library")))

    archive.captures.append(Archived(URL, JUNE, "june"))
    with serve(in_a_folder) as library:
        crawl_urls(URL, archive=f"{library.url}/library")
    assert bodies(tmp_path) == {URL: b"june"}
    assert len(library.paths) == 2
