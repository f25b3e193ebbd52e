import pytest

from harness.eprints import EPrints
from harness.items import keyphrases, rows
from harness.server import Reply, serve
from harness.stores import make_corpus
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.http.hosts import Pace
from kpcorpus.workflows import rebuild


@pytest.fixture
def eprints(tmp_path, monkeypatch):
    monkeypatch.setattr(Pace, "back_off", lambda pace, attempt: 0)
    eprints = EPrints()
    with serve(eprints) as eprints.site:
        eprints.url = eprints.site.url
        for number in range(4):
            eprints.deposit(number)
        configure(tmp_path, eprints, landing_pages=True)
        yield eprints


def configure(folder, eprints, **source):
    make_corpus(folder, {"kind": "oai", "url": f"{eprints.url}/cgi/oai2"} | source)


def crawled(folder, **options):
    return crawl(folder, **options).sources[0]


def built(folder):
    build(folder, workers=1)
    return {row["document"]: row["keyphrases"] for row in rows(folder)}


def test_the_keyphrases_are_the_authors_keywords(eprints, tmp_path):
    configure(tmp_path, eprints)
    crawl(tmp_path)
    eprints.deposit(3, keywords=[])
    configure(tmp_path, eprints, landing_pages=True)
    assert crawled(tmp_path).changed == 4
    assert built(tmp_path) == {f"site:oai:eprints:{n}": keyphrases(n) for n in range(3)}
    assert {row["url"] for row in rows(tmp_path)} == {f"{eprints.url}/{n}/" for n in range(3)}


def test_a_release_is_rebuilt_with_them(eprints, tmp_path):
    crawl(tmp_path)
    released = built(tmp_path)
    rebuild(tmp_path / "dataset", tmp_path / "again", allow_local=True, delay=0, workers=1)
    assert {row["document"]: row["keyphrases"] for row in rows(tmp_path / "again")} == released


def test_a_page_is_fetched_again_only_when_its_record_is_touched(eprints, tmp_path):
    assert crawled(tmp_path, limit=3).new == 3
    crawl(tmp_path)
    eprints.deposit(1, ["new words", "other words"], "2024-06-10")
    eprints.deposit(2, datestamp="2024-06-10")
    eprints.pages["/2/"] += '<meta name="eprints.lastmod" content="today">'
    eprints.site.requests.clear()
    configure(tmp_path, eprints, landing_pages=True, sweep_days=0)
    assert crawled(tmp_path).changed == 1
    assert sorted(path for path in eprints.site.paths if "oai2" not in path) == ["/1/", "/2/"]


@pytest.mark.parametrize("fault", [Reply(status=500), "<html>Please sign in</html>"])
def test_a_page_that_fails_costs_no_keywords_and_is_retried(eprints, tmp_path, fault):
    crawl(tmp_path)
    eprints.deposit(1, ["new words", "other words"], "2024-06-10")
    page, eprints.pages["/1/"] = eprints.pages["/1/"], fault
    failed = crawled(tmp_path)
    assert (failed.failed, failed.changed, "/1/" in failed.problem) == (1, 0, True)
    eprints.pages["/1/"] = page
    healed = crawled(tmp_path)
    assert (healed.changed, healed.problem) == (1, None)


def test_a_record_with_no_page_is_kept_as_it_is(eprints, tmp_path):
    del eprints.pages["/1/"]
    first = crawled(tmp_path)
    assert (first.new, first.problem) == (4, None)
    del eprints.pages["/2/"]
    assert crawled(tmp_path, full=True).changed == 0
