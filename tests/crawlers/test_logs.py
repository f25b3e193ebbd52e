"""What a crawl tells of its decisions, and that it tells no credential."""

import base64
import logging
import sqlite3
from contextlib import closing

import pytest

from harness.server import Reply, in_turn, redirect, serve
from harness.stores import make_corpus, numbered
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import init, inspect_url, status


@pytest.fixture(autouse=True)
def everything_is_logged(caplog):
    caplog.set_level(logging.DEBUG, "kpcorpus")


def logged(caplog, level):
    return "\n".join(record.message for record in caplog.records if record.levelname == level)


def with_credentials(url):
    return url.replace("//", "//me:hunter2@") + "?api_key=hunter2"


def test_requests_decisions_and_failures_each_have_their_level(tmp_path, caplog):
    pages = {
        "/robots.txt": "User-agent: *\nDisallow: /4",
        "/1": in_turn(Reply(status=500), "one"),
        "/2": in_turn(Reply("two", cut_at=1), "two"),
        "/3": Reply(status=403),
    }
    with serve(pages) as site:
        numbered(tmp_path, site, 4)
        for _ in range(3):
            crawl(tmp_path, full=True)
    assert f"GET {site.url}/1: 200" in logged(caplog, "DEBUG")
    assert "Traceback" in caplog.text
    for decision in (
        "a sweep begins (asked for)",
        "/1: trying again, after attempt 1: HTTP 500",
        "/3 is given up",
        "/4 is skipped: robots.txt forbids",
    ):
        assert decision in logged(caplog, "INFO")
    assert "/3 failed: HTTP 403" in logged(caplog, "WARNING")


def test_a_skipped_source_and_a_repair_are_told(tmp_path, caplog):
    (tmp_path / "page.html").write_text("page")
    crawl(make_corpus(tmp_path, {"kind": "files", "path": "page.html"}))
    with next(tmp_path.glob("raw/*.warc.gz")).open("ab") as segment:
        segment.write(b"torn")
    crawl(tmp_path)
    assert "cutting off a torn write" in logged(caplog, "INFO")
    assert "site: skipped, since no file" in logged(caplog, "INFO")


@pytest.mark.parametrize("answer", [403, 404])
def test_no_credential_is_told(tmp_path, caplog, answer):
    with serve(lambda request: Reply(status=answer)) as site:
        url = with_credentials(site.url + "/x")
        sources = [
            {"kind": "pages", "url": url + "&id={id}", "ids": [1, 1]},
            {"kind": "pages", "sitemap": url, "name": "map"},
            {"kind": "oai", "url": url, "name": "oai"},
        ]
        with pytest.raises(KpcorpusError, match="/x") as failure:
            crawl(make_corpus(tmp_path, *sources))
    with closing(sqlite3.connect(tmp_path / "raw" / "ledger.sqlite")) as ledger:
        query = "SELECT error FROM entries UNION SELECT problem FROM crawls"
        problems = ledger.execute(query).fetchall()
    assert "hunter2" not in f"{failure.value} {status(tmp_path)} {problems} {caplog.text}"


def test_nor_by_a_first_look(tmp_path):
    with serve({}) as site:
        for look in (inspect_url, lambda url: init(tmp_path, oai=url)):
            with pytest.raises(KpcorpusError, match="not an OAI-PMH endpoint") as failure:
                look(with_credentials(site.url + "/x"))
            assert "hunter2" not in str(failure.value)


def test_a_password_goes_to_its_own_host_alone(tmp_path):
    with serve({"/1": "page"}) as other, serve({"/1": redirect(other.url + "/1")}) as site:
        source = {"kind": "pages", "url": with_credentials(site.url + "/{id}"), "ids": [1, 1]}
        assert crawl(make_corpus(tmp_path, source)).sources[0].new == 1
    login = base64.b64encode(b"me:hunter2").decode()
    assert site.requests[-1].headers["Authorization"] == f"Basic {login}"
    assert [(each.target, each.headers["Authorization"]) for each in other.requests] == [
        ("/robots.txt", None),
        ("/1", None),
        ("/.well-known/tdmrep.json", None),
    ]
