"""A kind of source from another package."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import EntryPoint

import pytest

from harness.server import Reply, redirect, serve
from harness.stores import bodies, entries, make_corpus
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.config.sources import SOURCE_KINDS
from kpcorpus.crawlers import ListSource, crawl
from kpcorpus.records import Capture
from kpcorpus.workflows import status


class Shelf(ListSource):
    url: str

    async def locators(self, client):
        index = await client.fetch(self.url + "/index", headers={"X-Api-Key": "hunter2"})
        return {self.url + path: version for path, version in json.loads(index.body).items()}


class Lines(ListSource):
    needs_contact = False

    path: str

    async def locators(self, client):
        return client.path(self.path).read_text().split()

    async def capture(self, locator, client):
        if locator == "bad":
            raise KpcorpusError("it is bad")
        return Capture("anything", locator.encode(), datetime.now(UTC))


class Unfinished(ListSource):
    pass


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    for name in ("Shelf", "Lines", "Unfinished"):
        point = EntryPoint(name.lower(), f"{__name__}:{name}", SOURCE_KINDS.group)
        monkeypatch.setitem(SOURCE_KINDS.installed, point.name, point)


@pytest.fixture
def site(tmp_path):
    pages = {"/index": json.dumps({"/a": 1, "/b": 1, "/c": 1}), "/a": "A", "/b": "B", "/c": "C"}
    with serve(pages) as site:
        make_corpus(tmp_path, {"kind": "shelf", "url": site.url})
        yield site


def test_only_what_is_new_or_has_a_new_version_is_fetched(site, tmp_path):
    assert crawl(tmp_path, limit=2).sources[0].new == 2
    assert crawl(tmp_path).sources[0].new == 1
    site.pages |= {"/index": json.dumps({"/a": 1, "/b": 2, "/d": 1}), "/b": "B2", "/d": "D"}
    del site.pages["/c"]
    [result] = crawl(tmp_path).sources
    assert (result.new, result.changed, result.deleted) == (1, 1, 1)
    assert list(bodies(tmp_path).values()) == [b"A", b"B2", b"D"]
    assert site.paths.count("/a") == 1
    assert status(tmp_path).sources[0].kind == "shelf"


@pytest.mark.parametrize("path", ["/index", "/b"])
def test_a_failure_loses_nothing(site, tmp_path, path):
    crawl(tmp_path)
    site.pages[path] = Reply("{}", status=404 if path == "/index" else 403)
    assert f"HTTP {site.pages[path].status}" in crawl(tmp_path, full=True).sources[0].problem
    assert list(bodies(tmp_path).values()) == [b"A", b"B", b"C"]


def test_an_empty_list_deletes_nothing(site, tmp_path):
    crawl(tmp_path)
    site.pages["/index"] = "{}"
    with pytest.raises(KpcorpusError, match="lists nothing"):
        crawl(tmp_path)
    assert len(bodies(tmp_path)) == 3


def test_an_item_that_leaves_the_list_stays_until_it_is_not_found(site, tmp_path):
    crawl(tmp_path)
    site.pages |= {"/index": json.dumps({"/a": 1}), "/c": None}
    assert crawl(tmp_path).complete
    assert list(bodies(tmp_path).values()) == [b"A", b"B"]


@pytest.mark.parametrize("path", ["/index", "/b"])
def test_a_wall_is_a_failure(site, tmp_path, path):
    site.pages[path] = "<html><title>Just a moment...</title>"
    assert "a wall against bots" in crawl(tmp_path).sources[0].problem
    assert site.url + path not in bodies(tmp_path)


def test_robots_txt_is_obeyed(site, tmp_path):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /b"
    assert crawl(tmp_path).sources[0].refused == 1
    assert "/b" not in site.paths


def test_a_header_does_not_follow_a_redirect_to_another_host(site, tmp_path):
    with serve({"/index": site.pages["/index"]}) as other:
        site.pages |= {"/index": redirect("/moved"), "/moved": redirect(other.url + "/index")}
        assert crawl(tmp_path).complete
    assert [each.path for each in site.requests if each.headers["X-Api-Key"]] == [
        "/index",
        "/moved",
    ]
    assert [each.headers["X-Api-Key"] for each in other.requests] == [None, None]


def test_a_local_kind_needs_no_contact_and_an_item_fails_alone(tmp_path):
    (tmp_path / "corpus.toml").write_text('[[source]]\nname = "site"\nkind = "lines"\npath = "p"')
    (tmp_path / "p").write_text("one bad two")
    assert not crawl(tmp_path).complete
    assert bodies(tmp_path) == {"one": b"one", "two": b"two"}
    assert entries(tmp_path)["bad"].error == "it is bad"
    (tmp_path / "p").write_text("one")
    assert crawl(tmp_path).complete
    assert list(entries(tmp_path)) == ["one"]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ({"kind": "shelf", "ulr": "x"}, UsageError, "The nearest valid key is `url`"),
        ({"kind": "shelf"}, UsageError, "`url` is missing in"),
        ({"kind": "self"}, UsageError, "choose from: .*shelf.*pages"),
        ({"kind": "unfinished"}, KpcorpusError, "with a method `locators`"),
    ],
)
def test_what_is_wrong_is_named(tmp_path, source, error, message):
    with pytest.raises(error, match=message):
        crawl(make_corpus(tmp_path, source))


def test_reading_a_kinds_settings_does_not_load_scrapy():
    script = "import sys, kpcorpus.crawlers; print('scrapy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
