"""`run` and `status` on a night when some sources fail."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from typer.testing import CliRunner

from harness.items import item_page, rows
from harness.server import Reply, serve
from harness.stores import make_corpus
from harness.walls import WALLS
from kpcorpus.cli.app import app
from kpcorpus.crawlers import crawl
from kpcorpus.workflows import run, status


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def fill(site, *numbers):
    site.pages = {f"/{number}": item_page(number) for number in numbers}
    site.pages["/map"] = "\n".join(f"{site.url}/{number}" for number in numbers)


def source(name, site):
    return {"name": name, "kind": "pages", "sitemap": f"{site.url}/map"}


@pytest.fixture
def sound():
    with serve({}) as site:
        fill(site, 0)
        yield site


def test_failing_sources_keep_what_they_had_and_the_rest_is_built(sound, tmp_path):
    faults = {
        "missing": {},
        "forbidden": lambda request: Reply(status=403),
        "robots": {"/robots.txt": "User-agent: *\nDisallow: /"},
        "walled": lambda request: WALLS["challenge"],
    }
    with serve({}) as a, serve({}) as b, serve({}) as c, serve({}) as d:
        sites = dict(zip(faults, (a, b, c, d), strict=True))
        with serve({}) as sites["refused"]:
            for number, site in enumerate(sites.values(), start=1):
                fill(site, number)
            make_corpus(tmp_path, source("sound", sound), *map(source, sites, sites.values()))
            assert crawl(tmp_path).complete
        for name, pages in faults.items():
            sites[name].pages = pages
        fill(sound, 0, 9)
        done = command("run", tmp_path, "--workers", 1)
    assert done.exit_code == 3
    assert [line.split()[0] for line in done.stderr.splitlines()] == list(sites)
    assert sorted(row["source"] for row in rows(tmp_path)) == sorted([*sites, "sound", "sound"])

    paused = (source(name, site) | {"paused": True} for name, site in sites.items())
    result = run(make_corpus(tmp_path, source("sound", sound), *paused), workers=1)
    assert (result.crawl.complete, result.build.stats.documents) == (True, 7)
    assert {(each.state, each.advice) for each in status(tmp_path).sources[1:]} == {
        ("paused", None)
    }


def test_a_source_that_stays_down_holds_back_publishing_for_two_runs(sound, tmp_path, hub):
    down = {"name": "down", "kind": "pages", "sitemap": f"{sound.url}/nowhere"}
    publish = {"repo": "lab/theses", "with_text": False}
    make_corpus(tmp_path, source("sound", sound), down, publish=publish)
    assert [bool(run(tmp_path, workers=1).publish) for _ in range(3)] == [False, False, True]
    assert "README.md" in hub.repo("lab/theses").files()
    fill(sound, 0, 1, 2)
    assert run(tmp_path, workers=1, limit=1).publish is None


def test_status_tells_how_long_a_source_has_failed_and_what_to_do(sound, tmp_path):
    start = datetime(2030, 1, 1, tzinfo=UTC)
    with serve({}) as site, time_machine.travel(start, tick=False) as clock:
        fill(site, 1)
        crawl(
            make_corpus(tmp_path, *(source(f"s{n}", sound) for n in range(30)), source("x", site))
        )
        site.pages, advice = {}, []
        for _ in range(3):
            clock.shift(timedelta(days=2))
            crawl(tmp_path, allow_failures=True)
            advice.append(status(tmp_path).sources[-1].advice)
        healthy, *_, sick = status(tmp_path).sources
        shown = command("status", tmp_path).output
    assert (sick.last_success, sick.days_stale, sick.failed_crawls) == (start, 6, 3)
    assert (healthy.days_stale, healthy.failed_crawls, healthy.advice) == (0, 0, None)
    assert ["Nothing yet" in each for each in advice] == [True, True, False]
    assert "31 sources: 30 complete, 1 incomplete." in shown
    assert "x (3 crawls in a row): The sitemap" in shown
    assert len(shown.splitlines()) < 15
    assert "s29" in command("status", tmp_path, "--all").output
    assert status(tmp_path).sources[-1].days_stale == 0  # by a clock that has gone back
