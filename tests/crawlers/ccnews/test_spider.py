from dataclasses import replace

import pytest

from harness.common_crawl import CommonCrawl
from harness.newspaper import article
from harness.server import Reply, serve
from harness.small_corpus import crawl_and_build
from harness.stores import bodies, make_corpus
from harness.warcs import response
from kpcorpus.config.sources import this_month
from kpcorpus.corpus import Corpus
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.ccnews import spider
from kpcorpus.dataset.schema import Dataset
from kpcorpus.errors import UsageError
from kpcorpus.workflows import rebuild

HOSTS = ("daily.example", "other.example", "www.daily.example", "notdaily.example")


def address(number):
    return f"https://{HOSTS[number % 4]}/news/{number}"


def pages(numbers):
    return [response(address(number), article(number)) for number in numbers]


class Notes(list):
    note = list.append

    def update(self, *progress):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(spider, "PART_BYTES", 3000)
    with serve(CommonCrawl()) as server:
        server.pages.add("2020-01", pages(range(12)))
        server.pages.add("2020-02", pages(range(12, 20)))
        yield server


def corpus(folder, server, **options):
    source = {"kind": "ccnews", "url": server.url, "hosts": ["daily.example"]}
    return make_corpus(
        folder, source | {"from": "2020-01", "to": "2020-02"} | options, recipe="news"
    )


def numbers_in(folder):
    return sorted(int(url.rpartition("/")[2]) for url in bodies(folder))


def rows_of(folder):
    dataset = Dataset.open(folder)
    splits = dataset.stats.configs["multilingual"]
    return [row for split in splits for row in dataset.rows("multilingual", split)]


def test_a_faulty_server_gives_the_rows_of_the_same_files_and_a_release_that_rebuilds(
    tmp_path, server
):
    def fault(number, reply):
        if number % 5 == 1:
            return Reply(status=503)
        return replace(reply, cut_at=len(reply.body) // 2) if number % 5 == 3 else reply

    server.pages.fault = fault
    assert crawl_and_build(corpus(tmp_path / "cc", server)).stats.documents == 10
    saved = make_corpus(tmp_path / "saved", {"kind": "files", "path": "a.warc.gz"}, recipe="news")
    (saved / "a.warc.gz").write_bytes(b"".join(pages(range(0, 20, 2))))
    crawl_and_build(saved)
    assert rows_of(tmp_path / "cc") == rows_of(saved)

    server.pages.fault, server.pages.bytes_sent = lambda number, reply: reply, 0
    result = rebuild(tmp_path / "cc", tmp_path / "again", allow_local=True, delay=0, workers=1)
    assert (result.verified, result.changed, result.missing) == (10, 0, 0)
    assert bodies(tmp_path / "again") == bodies(tmp_path / "cc")
    assert server.pages.bytes_sent < 0.6 * sum(map(len, server.pages.files.values()))


def test_a_crawl_says_its_size_first_and_goes_on_within_a_file(tmp_path, server, monkeypatch):
    monkeypatch.setattr("kpcorpus.crawlers.ccnews.bucket._ATTEMPTS", 3)
    size, notes = sum(map(len, server.pages.files.values())), Notes()
    server.pages.fault = lambda number, reply: reply if number <= 6 else Reply(status=503)
    assert not crawl(corpus(tmp_path, server), progress=notes).complete
    assert notes == [f"site: About {size / 1000:.1f} kB to download, in 2 files."]
    assert 0 < len(numbers_in(tmp_path)) < 6
    server.pages.fault = lambda number, reply: reply
    assert not crawl(tmp_path, limit=1).complete
    assert crawl(tmp_path).complete
    assert numbers_in(tmp_path) == list(range(0, 20, 2))
    assert server.pages.bytes_sent < size + 3 * spider.PART_BYTES


@pytest.mark.parametrize("granted", [0, 1, 3, 6])
def test_the_rate_limit_stops_the_crawl_and_the_next_goes_on(tmp_path, server, granted):
    server.pages.fault = lambda number, reply: reply if number <= granted else Reply(status=403)
    [result] = crawl(corpus(tmp_path, server)).sources
    assert "too many requests" in result.problem
    assert len(server.paths) == granted + 1
    server.pages.fault = lambda number, reply: reply
    assert crawl(tmp_path).complete
    assert numbers_in(tmp_path) == list(range(0, 20, 2))


def test_the_rate_limit_is_not_taken_for_a_month_that_has_no_news_yet(tmp_path, server):
    server.pages.fault = lambda number, reply: Reply(status=403)
    assert not crawl(corpus(tmp_path, server, **{"from": this_month(), "to": "2999"})).complete


def test_files_are_read_again_only_for_more_hosts(tmp_path, server):
    crawl(corpus(tmp_path, server, hosts=["Other.example", "https://www.daily.example/"]))
    server.requests.clear()
    crawl(corpus(tmp_path, server, hosts=["other.example"], to="2020-01"))
    assert [path.rpartition("/")[2] for path in server.paths] == ["warc.paths.gz"]
    assert numbers_in(tmp_path) == [1, 2, 5, 6, 9, 10]
    crawl(corpus(tmp_path, server, hosts=[], exclude_urls=["*/19"]))
    assert numbers_in(tmp_path) == list(range(19))


def test_a_later_copy_replaces_a_page_unless_it_is_an_error(tmp_path, server):
    later = response(address(0), "Edited"), response(address(2), "Gone", status="404 Not Found")
    server.pages.add("2020-02", later)
    crawl(corpus(tmp_path, server))
    assert [bodies(tmp_path)[address(n)] for n in (0, 2)] == [b"Edited", article(2).encode()]


def test_a_missing_month_is_reported_and_costs_no_other(tmp_path, server):
    [result] = crawl(corpus(tmp_path, server, **{"from": "2019-12"})).sources
    assert (result.new, "no news of 2019-12" in result.problem) == (10, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"from": "2020-13"}, "must be a month"),
        ({"from": "2020-03"}, "later than"),
        ({"from": "2010", "to": "2015"}, "begins in 2016-08"),
        ({"hosts": ["daily.example/news"]}, "include_urls"),
    ],
)
def test_wrong_settings_are_explained(tmp_path, server, options, message):
    with pytest.raises(UsageError, match=message):
        Corpus.open(corpus(tmp_path, server, **options))
