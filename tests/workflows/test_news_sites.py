"""`init --site` and `inspect URL` on a publisher's home page."""

import pytest

from harness.newspaper import Newspaper
from harness.server import serve
from kpcorpus.cli.inspect import inspect
from kpcorpus.corpus import Corpus
from kpcorpus.errors import KpcorpusError
from kpcorpus.workflows import init

HOME = """<html><head><link rel="alternate" type="application/atom+xml" href="/atom">
    <link rel="alternate" type="application/rss+xml" href="/comments/feed"></head>
    <body><div class="adspace"></div><a href="/reprints">Reprints</a></body></html>"""
INDEX = """<sitemapindex><sitemap><loc>/2001.xml</loc></sitemap>
    <sitemap><loc>/news.xml</loc></sitemap></sitemapindex>"""


@pytest.fixture
def site():
    with serve(Newspaper()) as site:
        site.pages.publish(3, robots="noai")
        site.pages |= {"/": HOME, "/comments/feed": site.pages["/rss"]}
        yield site


def lists_found(folder, site, path="/"):
    result = init(folder, site=site.url + path)
    [source] = Corpus.open(folder).settings.sources
    assert result.recipe == "news"
    return [url.removeprefix(site.url) for url in source.lists], result.notes[0]


def test_init_follows_the_feed_and_news_sitemap_and_only_names_the_archive(tmp_path, site):
    site.pages |= {"/robots.txt": f"Sitemap: {site.url}/all.xml", "/all.xml": INDEX}
    lists, note = lists_found(tmp_path, site)
    assert lists == ["/atom", "/news.xml"]
    assert f"add to `sitemap`: {site.url}/all.xml" in note


def test_init_tries_the_usual_paths_and_takes_a_feeds_own_address(tmp_path, site):
    site.pages |= {"/": "<p>Home</p>", "/sitemap.xml": f"{site.url}/news/0"}
    assert lists_found(tmp_path / "a", site)[0] == ["/rss", "/sitemap.xml"]
    assert lists_found(tmp_path / "b", site, "/atom")[0] == ["/atom"]


def test_init_writes_nothing_for_a_site_without_lists(tmp_path):
    with serve({"/": HOME}) as site, pytest.raises(KpcorpusError, match="names no feed or sitemap"):
        init(tmp_path, site=site.url)
    assert not list(tmp_path.iterdir())


def test_inspect_shows_what_a_news_site_would_give(site, capsys):
    inspect(site.url)
    shown = capsys.readouterr().out
    for part in (f"{site.url}/atom", "3 (100%) would become rows", "robots:noai", "DIR --site"):
        assert part in shown
