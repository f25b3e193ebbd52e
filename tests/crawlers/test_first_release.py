"""A corpus that 0.1.0 crawled goes on where it was, and gets what that release had lost."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import time_machine

from harness.items import item_page
from harness.server import serve
from harness.stores import bodies, make_corpus
from harness.walls import WALLS
from harness.wayback import Archived, serve_wayback
from kpcorpus.crawlers import crawl
from kpcorpus.records import Capture, Reason
from kpcorpus.store.appender import Appender
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recorder import Recorder

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


@time_machine.travel(datetime(2026, 12, 27, tzinfo=UTC))
def test_only_the_page_that_had_failed_is_fetched(tmp_path):
    corpus = shutil.copytree(RELEASED, tmp_path / "corpus")
    with serve(lambda request: item_page(5)) as site:
        with closing(sqlite3.connect(corpus / "raw" / "ledger.sqlite")) as ledger, ledger:
            move = "UPDATE entries SET locator = replace(locator, 'http://127.0.0.1:39057', ?)"
            ledger.execute(move, (site.url,))
        pages = {"name": "pages", "kind": "pages", "url": site.url + "/{id}", "ids": [1, 5]}
        assert crawl(make_corpus(corpus, pages)).complete
    assert site.paths == ["/5"]


@pytest.mark.parametrize("kind", ["pages", "wayback"])
def test_its_walls_and_error_pages_are_asked_for_once(tmp_path, kind):
    with serve(lambda request: item_page(1)) as site:
        urls = good, wall, given_up = [f"{site.url}/{number}" for number in range(3)]
        with open_ledger(tmp_path / "raw", create=True) as ledger, Appender(ledger) as appender:
            recorder = Recorder(appender, "site", 1)
            for url, body in ((good, item_page(1)), (wall, WALLS["consent"])):
                recorder.keep(Capture(url, body.encode(), datetime.now(UTC), url))
            recorder.refuse(given_up, Reason.ERROR_PAGE, "it redirects out of the archive, to /sry")
            recorder.set_bookmark("permissions", {"crawl": 0, "rules": {}})
            ledger.database.execute("PRAGMA user_version = 1")
        (tmp_path / "urls").write_text("\n".join(urls))
        with serve_wayback(
            *(Archived(url, "20190701000000", item_page(1)) for url in urls)
        ) as archive:
            source = {"archive": archive.url} if kind == "wayback" else {}
            make_corpus(tmp_path, source | {"kind": kind, "urls": "urls"})
            results = [crawl(tmp_path).sources[0] for _ in range(2)]
    assert [(each.new, each.changed, each.unchanged) for each in results] == [(1, 1, 0), (0, 0, 0)]
    assert list(bodies(tmp_path).values()) == [item_page(1).encode()] * 3
