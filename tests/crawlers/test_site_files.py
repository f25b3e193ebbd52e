import json

import pytest

from harness.newspaper import Newspaper
from harness.server import Reply, serve
from harness.small_corpus import crawl_and_build
from harness.stores import make_corpus
from kpcorpus.builders.parsers.opt_outs import with_site_opt_outs
from kpcorpus.dataset.schema import Dataset
from kpcorpus.opt_outs import rules_on_training
from kpcorpus.records import Record
from kpcorpus.store.site_files import Reservation, SiteFiles

TDMREP = "/.well-known/tdmrep.json"
SITE = "https://daily.example"


def signals(path, files, record=Record()):  # noqa: B008
    return with_site_opt_outs(record, SITE + path, {SITE: files}).opt_out


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        ("User-agent: gptbot\nUser-Agent: CCBot # all\nDisallow: /", ["CCBot", "GPTBot"]),
        ("User-agent: GPTBot\nDisallow: /\nAllow: /news/", []),
        ("User-agent: *\nDisallow: /news/\n\nUser-agent: GPTBot\nAllow: /", []),
        ("User-agent: Applebot\nDisallow: /\n# and GPTBot, soon", []),
        ("User-agent: *\nContent-Signal: search=yes, ai-train=no\nAllow: /", ["ai-train=no"]),
        ("User-agent: *\nContent-Signal: ai-train=no\nContent-Signal: /news/ ai-train=yes", []),
        ("User-agent: otherbot\nContent-Signal: ai-train=no", []),
        ("# Content-Signal: ai-train=no", []),
    ],
)
def test_robots_txt_opts_out_by_name_or_by_signal(robots, expected):
    found = signals("/news/1", SiteFiles(rules_on_training(robots)))
    assert [signal.partition(":")[2] for signal in found] == expected


@pytest.mark.parametrize(
    ("path", "is_reserved"),
    [("/free/a", False), ("/news/a", True), ("/a.html", True), ("/a.html?x", False), ("/é", True)],
)
def test_the_first_matching_reservation_counts_unless_the_page_waives_it(path, is_reserved):
    rules = {"/free/": False, "/*/": True, "/*.html$": True, "/%C3%A9": True}
    files = SiteFiles(reservations=tuple(Reservation(*rule) for rule in rules.items()))
    assert bool(signals(path, files)) == is_reserved
    assert not signals(path, files, Record(waives_tdm=True))


def test_a_later_opt_out_reaches_stored_pages_and_ends_only_by_the_sites_word(tmp_path):
    def opt_outs():
        dataset = Dataset.open(crawl_and_build(tmp_path).dataset)
        splits = dataset.stats.configs["multilingual"]
        rows = (row for split in splits for row in dataset.rows("multilingual", split))
        return {tuple(row["opt_out"]) for row in rows}

    with serve(Newspaper()) as site:
        make_corpus(tmp_path, {"kind": "pages", "feed": f"{site.url}/rss"}, recipe="news")
        site.pages.publish(2)
        assert opt_outs() == {()}
        site.pages["/robots.txt"] = "User-agent: GPTBot\nDisallow: /"
        site.pages[TDMREP] = json.dumps([{"location": "/", "tdm-reservation": 1}, None])
        both = {("robots.txt:GPTBot", "tdm-reservation=1")}
        assert opt_outs() == both
        site.pages |= {"/robots.txt": Reply(status=403), TDMREP: "<html>Back soon</html>"}
        assert opt_outs() == both
        del site.pages["/robots.txt"], site.pages[TDMREP]
        assert opt_outs() == {()}
    assert site.paths.count("/news/0") == 1


def test_a_newspapers_opt_outs_are_read_also_where_its_robots_txt_is_not_obeyed(tmp_path):
    with serve(Newspaper()) as site:
        source = {"kind": "pages", "feed": f"{site.url}/rss", "obey_robots": False}
        make_corpus(tmp_path, source, recipe="news")
        site.pages.publish(2)
        site.pages["/robots.txt"] = (
            "User-agent: *\nUser-agent: GPTBot\nDisallow: /\nCrawl-delay: 9999"
        )
        assert crawl_and_build(tmp_path).stats.opt_outs == {"robots.txt:GPTBot": 2}
