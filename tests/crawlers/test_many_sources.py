"""Sources are crawled side by side, and each host still sees one polite crawler."""

import threading
import time
from contextlib import ExitStack

import psutil
import pytest

from harness.server import Reply, serve
from harness.stores import bodies, make_corpus
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.http import downloads
from kpcorpus.crawlers.pages import PagesSpider


@pytest.fixture
def sites():
    with ExitStack() as stack:
        yield lambda count, pages: [stack.enter_context(serve(pages)) for _ in range(count)]


def source(site, name, pages=1, **settings):
    url = f"{site.url}/{name}/{{id}}"
    return {"name": name, "kind": "pages", "url": url, "ids": [1, pages]} | settings


def corpus_of(folder, sites, **settings):
    return make_corpus(folder, *(source(site, f"s{n}", **settings) for n, site in enumerate(sites)))


def test_all_hosts_are_asked_at_once(sites, tmp_path):
    together = threading.Barrier(12, timeout=30)
    hosts = sites(12, lambda request: str(together.wait()))
    assert crawl(corpus_of(tmp_path, hosts, obey_robots=False)).complete


def test_two_sources_on_one_host_share_the_slower_pace_and_one_robots_txt(sites, tmp_path):
    [site] = sites(1, lambda request: "page")
    start = time.monotonic()
    crawl(make_corpus(tmp_path, source(site, "a", 3, delay=0.01), source(site, "b", 3, delay=0.1)))
    assert [request.path for request in site.requests].count("/robots.txt") == 1
    assert len(site.paths) == 6
    assert all(each.time - start >= 0.1 * place for place, each in enumerate(site.requests))
    assert site.requests[-1].time - site.requests[0].time >= 0.5


def test_two_sources_on_one_host_share_the_lower_concurrency(sites, tmp_path):
    alone = threading.Lock()

    def page(request):
        if not alone.acquire(blocking=False):
            return Reply(status=403)
        time.sleep(0.01)
        alone.release()
        return "page"

    [site] = sites(1, page)
    pair = source(site, "a", 6, concurrency=6), source(site, "b", 6, concurrency=1)
    assert crawl(make_corpus(tmp_path, *pair)).complete


def test_requests_that_were_held_up_still_keep_their_distance(sites, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_DOWNLOADS", 1)
    [slow] = sites(1, lambda request: time.sleep(0.7) or "page")
    [paced] = sites(1, lambda request: "page")
    pair = source(slow, "a", obey_robots=False), source(paced, "b", 2, delay=0.3, obey_robots=False)
    crawl(make_corpus(tmp_path, *pair))
    assert paced.requests[1].time - paced.requests[0].time > 0.15


def test_open_connections_are_bounded_however_many_hosts_there_are(sites, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_DOWNLOADS", 2)
    monkeypatch.setattr(downloads, "MAX_HOSTS_KEPT_ALIVE", 2)
    counts = []

    def page(request):
        connections = psutil.Process().net_connections()
        counts.append(sum(bool(each.raddr) and each.raddr.port in ports for each in connections))
        return "page"

    hosts = sites(12, page)
    ports = {site.server_port for site in hosts}
    assert crawl(corpus_of(tmp_path, hosts, obey_robots=False)).complete
    assert 1 <= max(counts) <= 5  # one more may be closing


def test_a_broken_robots_txt_stops_only_the_sources_that_obey_it(sites, tmp_path):
    [site] = sites(1, lambda request: Reply("page", 500 if request.path == "/robots.txt" else 200))
    pair = source(site, "a"), source(site, "b", 4, obey_robots=False, delay=0.02)
    assert [each.new for each in crawl(make_corpus(tmp_path, *pair)).sources] == [0, 4]


def test_a_fault_in_one_crawler_costs_only_its_source(sites, tmp_path, monkeypatch):
    list_pages = PagesSpider.list_pages
    monkeypatch.setattr(
        PagesSpider, "list_pages", lambda me: list_pages(me) if me.source.name == "s1" else 1 / 0
    )
    corpus_of(tmp_path, sites(2, lambda request: "page"))
    broken, sound = crawl(tmp_path, allow_failures=True).sources
    assert (broken.state, sound.state, len(bodies(tmp_path, "s1"))) == ("failed", "complete", 1)
    assert "ZeroDivisionError" in broken.problem
    with pytest.raises(ZeroDivisionError):
        crawl(tmp_path)


def test_it_is_an_error_when_no_source_can_be_crawled(sites, tmp_path):
    [site] = sites(1, {})
    sources = ({"name": f"s{n}", "kind": "pages", "sitemap": f"{site.url}/{n}"} for n in range(30))
    with pytest.raises(KpcorpusError, match=r"(?s)^s0: The sitemap.*And 22 more sources"):
        crawl(make_corpus(tmp_path, *sources), allow_failures=True)


def test_many_sources_have_one_progress_bar(sites, tmp_path):
    class Bars(dict):
        def update(self, task, done, total):
            self[task] = done, total

    bars = Bars()
    crawl(corpus_of(tmp_path, sites(1, lambda request: "page") * 10, pages=2), progress=bars)
    assert bars == {"Crawling": (20, 20)}
