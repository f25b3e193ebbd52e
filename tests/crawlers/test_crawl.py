"""`crawl` as a function and as a command, whatever the source."""

import asyncio
import signal
import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest

from harness.command import COMMAND, kpcorpus, kpcorpus_json
from harness.server import Reply, serve
from harness.stores import bodies, make_corpus, numbered
from kpcorpus import KpcorpusError
from kpcorpus.crawlers import crawl
from kpcorpus.crawlers.http.addresses import AddressGuard
from kpcorpus.crawlers.pages import PagesSpider
from kpcorpus.workflows import status


@pytest.fixture
def site():
    with serve({f"/{number}": f"page {number}" for number in range(1, 4)}) as site:
        yield site


def test_it_works_inside_a_running_loop(site, tmp_path):
    async def notebook_cell():
        return crawl(numbered(tmp_path, site, 3))

    assert asyncio.run(notebook_cell()).sources[0].new == 3


def test_a_plain_script_can_crawl_twice_and_nothing_is_printed(site, tmp_path):
    site.pages["/3"] = Reply("abcd", cut_at=1)
    script = tmp_path / "script.py"
    script.write_text("from kpcorpus.crawlers import crawl\ncrawl('.')\ncrawl('.', full=True)\n")
    numbered(tmp_path, site, 3)
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, check=True)
    assert done.stdout + done.stderr == b""
    assert site.paths.count("/3") == 6


def test_a_bug_in_a_spider_never_ends_as_a_complete_crawl(site, tmp_path, monkeypatch):
    monkeypatch.setattr(PagesSpider, "fetch_page", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        crawl(numbered(tmp_path, site, 3))
    assert status(tmp_path).sources[0].state == "incomplete"


def test_every_connection_passes_the_guard(site, tmp_path, monkeypatch):
    monkeypatch.setattr(AddressGuard, "permits", lambda *_: False)
    with pytest.raises(KpcorpusError, match="private address"):
        crawl(numbered(tmp_path, site, 3))
    assert site.requests == []


def test_a_failing_source_does_not_cost_the_others_their_turn(site, tmp_path):
    broken = {"name": "broken", "kind": "pages", "sitemap": f"{site.url}/nowhere"}
    make_corpus(tmp_path, broken, {"kind": "pages", "url": site.url + "/{id}", "ids": [1, 3]})
    with pytest.raises(KpcorpusError, match=r"^broken: The sitemap"):
        crawl(tmp_path)
    assert [source.state for source in status(tmp_path).sources] == ["incomplete", "complete"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_crawl_holds_the_lock_until_it_is_ended(site, tmp_path, ending):
    asked, released = threading.Event(), threading.Event()
    site.pages["/3"] = lambda request: asked.set() or (released.wait(60) and "page 3")
    numbered(tmp_path, site, 3, concurrency=1)
    # A shell's background job ignores SIGINT, and its children would inherit that.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [*COMMAND, "crawl", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=interruptible) as first:
        try:
            assert asked.wait(60)
            process = psutil.Process(first.pid)
            assert process.children() == []
            assert "LISTEN" not in {found.status for found in process.net_connections()}
            with pytest.raises(KpcorpusError, match=f"`kpcorpus crawl`, process {first.pid}"):
                crawl(tmp_path)
            while status(tmp_path).sources[0].captured < 2 and first.poll() is None:
                released.wait(0.1)  # what has arrived is committed while the crawl waits
        finally:
            first.send_signal(ending)
        assert b"Traceback" not in first.communicate(timeout=30)[1]
    released.set()
    assert crawl(tmp_path).sources[0].new == 1
    assert len(bodies(tmp_path)) == 3


def test_the_commands_exit_status_says_whether_something_is_missing(site, tmp_path):
    numbered(tmp_path, site, 3)
    assert "limit of 2" in kpcorpus("crawl", tmp_path, "--limit", 2, status=3).stderr
    result = kpcorpus_json("crawl", tmp_path)
    assert (result["complete"], result["sources"][0]["new"]) == (True, 1)
