import gzip
import json
from itertools import pairwise

import pytest
from waybackpy import WaybackMachineCDXServerAPI

from harness.server import Reply
from harness.stores import bodies, captures, make_corpus
from harness.wayback import CDX_PATH, Archived, serve_wayback
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.wayback import archive as archive_module
from kpcorpus.crawlers.wayback.articles import Period, without_noise

NEWS = "https://paper.example/news/"
TIME = "20190701000000"
STORIES = [
    Archived(f"{NEWS}2018/01/0{day}/story/", f"2018010{day}120000", f"story {day}")
    for day in range(1, 8)
]


def crawl_source(folder, archive, **settings):
    return crawl(make_corpus(folder, {"kind": "wayback", "archive": archive.url} | settings))


def test_a_prefix_is_paged_through_and_gives_what_waybackpy_lists(tmp_path):
    outside = [
        Archived(f"{NEWS}2017/01/01/early/", "20171231235959"),
        Archived(f"{NEWS}2019/01/01/late/", "20190101000000"),
        Archived("https://paper.example/sport/", "20180101000000"),
    ]
    with serve_wayback(*STORIES, *outside, rows_a_page=3) as archive:
        assert crawl_source(tmp_path, archive, prefix=NEWS, to="2018", **{"from": "2018"}).complete
        assert len(archive.searches) == 3
        theirs = WaybackMachineCDXServerAPI(
            NEWS, match_type="prefix", start_timestamp="2018", end_timestamp="2018"
        )
        theirs.endpoint = archive.url + CDX_PATH
        listed = {(snapshot.original, snapshot.timestamp) for snapshot in theirs.snapshots()}
    ours = {(each.url, f"{each.captured_at:%Y%m%d%H%M%S}") for each in captures(tmp_path).values()}
    assert ours == listed
    assert len(ours) == len(STORIES)


def test_a_page_is_taken_once_whatever_its_addresses_and_nearest_the_date(tmp_path):
    url = f"{NEWS}2018/01/01/story/"
    held = [
        Archived(url, "20180101000000", "first"),
        Archived(url.replace("https://", "http://www."), "20190601000000", "near", revisit=True),
        Archived(url, "20190630000000", "gone", status=404),
        Archived(f"{url}?ref=front", TIME, "with a query"),
        Archived(f"{NEWS}photo.jpg", TIME, "", headers={"Content-Type": "image/jpeg"}),
        Archived(f"{NEWS}show?id=1&utm_source=mail", TIME, "one"),
        Archived(f"{NEWS}show?id=2", TIME, "two"),
    ]
    with serve_wayback(*held) as archive:
        crawl_source(tmp_path, archive, prefix=NEWS, at="20190701")
    assert bodies(tmp_path) == {
        url: b"near",
        f"{NEWS}show?id=1": b"one",
        f"{NEWS}show?id=2": b"two",
    }


def test_odd_rows_do_no_harm(tmp_path):
    story = STORIES[0]
    rows = [
        ["original", "timestamp", "urlkey", "statuscode", "mimetype"],
        *[[story.url, story.time, "key", "200", "text/html"]] * 2,
        [story.url, "20190000000000", "key", "-", "-"],
        ["-", "-", "-", "-", "-"],
    ]
    with serve_wayback(story) as archive:
        archive.interfere = lambda request: request.path == CDX_PATH and Reply(json.dumps(rows))
        crawl_source(tmp_path, archive, prefix=NEWS)
    assert bodies(tmp_path) == {story.url: story.body}


def test_the_index_has_a_pace_of_its_own_which_sources_share(tmp_path, monkeypatch):
    monkeypatch.setattr(archive_module, "CDX_SECONDS", 0.1)
    with serve_wayback(*STORIES, rows_a_page=4) as archive:
        source = {"kind": "wayback", "archive": archive.url, "prefix": NEWS}
        crawl(make_corpus(tmp_path, source, source | {"name": "second"}))
    assert len(archive.searches) == 4
    assert all(last.time - first.time >= 0.1 for first, last in pairwise(archive.searches))


def test_a_403_from_the_index_is_final(tmp_path):
    refusal = Reply("<html>This type of CDX query requires authorization.</html>", 403)
    with serve_wayback(*STORIES) as archive:
        archive.interfere = lambda request: request.path == CDX_PATH and refusal
        with pytest.raises(KpcorpusError, match=r"HTTP 403.*`urls` or `sitemap`"):
            crawl_source(tmp_path, archive, prefix=NEWS)
    assert len(archive.searches) == 1


@pytest.mark.parametrize("fault", [Reply("<html>Busy</html>"), Reply("", 504), Reply('[["urlkey"')])
def test_an_index_that_breaks_off_deletes_nothing(tmp_path, fault):
    with serve_wayback(*STORIES, rows_a_page=3) as archive:
        crawl_source(tmp_path, archive, prefix=NEWS)
        archive.interfere = lambda request: "resumeKey" in request.query and fault
        assert not crawl_source(tmp_path, archive, prefix=NEWS).complete
    assert len(bodies(tmp_path)) == len(STORIES)


def test_a_page_that_leaves_the_index_stays_while_the_archive_plays_it(tmp_path):
    with serve_wayback(*STORIES) as archive, serve_wayback(*STORIES[2:]) as index:
        crawl_source(tmp_path, archive, prefix=NEWS)
        del archive.captures[0]
        archive.interfere = lambda request: request.path == CDX_PATH and index(request)
        assert crawl_source(tmp_path, archive, prefix=NEWS).complete
        assert list(bodies(tmp_path)) == [story.url for story in STORIES[1:]]
        assert not crawl_source(tmp_path, archive, prefix=NEWS, to="20180103").complete
        crawl(tmp_path, allow_shrink=True)
        assert list(bodies(tmp_path)) == [STORIES[2].url]
        archive.interfere = lambda request: Reply(status=403)
        assert not crawl_source(tmp_path, archive, prefix=NEWS, to="20180103").complete


def test_a_prefix_without_captures_says_so(tmp_path):
    with serve_wayback() as archive, pytest.raises(KpcorpusError, match="no page under"):
        crawl_source(tmp_path, archive, prefix=NEWS)


def test_a_gzipped_sitemap_under_an_index_is_read_through_the_archive(tmp_path):
    index = f"<sitemapindex><sitemap><loc>{NEWS}a.xml.gz</loc></sitemap></sitemapindex>"
    urls = "".join(f"<url><loc>{story.url}</loc></url>" for story in STORIES)
    maps = [
        Archived(f"{NEWS}sitemap.xml", TIME, index),
        Archived(f"{NEWS}a.xml.gz", TIME, gzip.compress(f"<urlset>{urls}</urlset>".encode())),
    ]
    with serve_wayback(*maps, *STORIES) as archive:
        assert crawl_source(tmp_path, archive, sitemap=maps[0].url, to="20180105").complete
    assert sorted(bodies(tmp_path)) == [story.url for story in STORIES[:5]]


@pytest.mark.parametrize(
    ("root", "year", "part"),
    [
        ("https://spiderbites.paper.example/", "{}/", "articles_2018_01_00000.html"),
        ("https://spiderbites.paper.example/", "free_{}/index.html", "articles_2018_01_00000.html"),
        ("https://paper.example/sitemap/", "{}/", "01/02/"),
    ],
)
def test_a_site_map_of_html_pages_is_walked_within_the_period(tmp_path, root, year, part):
    def links(url, *targets):
        anchors = "".join(f'<a href="{target}">A link</a>' for target in targets)
        return Archived(url, TIME, f"<!DOCTYPE html><html><body>{anchors}</body></html>")

    folder = root + year.format(2018).removesuffix("index.html")
    maps = [
        links(root, year.format(2017), year.format(2018), "https://paper.example/about/", "#top"),
        links(root + year.format(2018), root, part, "mailto:desk@paper.example"),
        links(folder + part, STORIES[0].url, f"{STORIES[0].url}?hp", STORIES[1].url),
    ]
    with serve_wayback(*maps, *STORIES) as archive:
        assert crawl_source(tmp_path, archive, sitemap=root, **{"from": "2018"}).complete
    assert sorted(bodies(tmp_path)) == [STORIES[0].url, STORIES[1].url]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("2006/", True),
        ("2006/06/14/a.html", False),
        ("2006/06/15/a.html", True),
        ("sitemap-2017-12.xml.gz", True),
        ("articles_2018_01_00000.html", False),
        ("post-sitemap2001.xml", True),
    ],
)
def test_a_period_excludes_only_the_maps_dated_outside_it(path, expected):
    assert Period("20060615", "2017").may_hold_map(f"https://paper.example/{path}") is expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("2018/05/01/ferry.html", False),
        ("2018/ferry.html", False),
        ("world/ferry-2018-05-01/", False),
        ("sport/world-cup-2022/", True),
        ("sport/season-2004-05.html", True),
        ("books/1984.html", True),
        ("euro-2020/2016/05/01/draw.html", True),
        ("euro-2016/2018/05/01/draw.html", False),
    ],
)
def test_a_year_in_a_pages_name_is_not_its_date(path, expected):
    assert Period("20060615", "2017").may_hold_page(f"https://paper.example/{path}") is expected


def test_the_query_of_a_script_in_a_dated_folder_names_the_article():
    url = f"{NEWS}2018/01/01/show.php?id=7"
    assert without_noise(f"{url}&ref=front") == url
