"""Watermarks, sweeps, resuming, and lists of identifiers."""

import gzip
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from harness.oai_records import dc, error, list_records
from harness.oai_server import Stored, offset_of
from harness.server import Reply
from harness.stores import stored
from kpcorpus.records import Reason


def without(titles, *identifiers):
    return {name: title for name, title in titles.items() if name not in identifiers}


def test_a_later_crawl_asks_only_for_changes(harvester, everything):
    repository = harvester.repository
    assert harvester.crawl().new == 35
    repository.today = "2024-07-01"
    repository.put("oai:x:1", dc(title="edited"))
    repository.put("oai:x:2", None)
    repository.put("oai:x:99", dc(title="added"))
    repository.records["oai:x:3"] = Stored(dc(title="indexed late"), "2024-06-09")
    crawled = harvester.crawl()
    assert repository.asked == [
        {"verb": "ListRecords", "metadataPrefix": "oai_dc", "from": "2024-06-08"}
    ]
    assert (crawled.new, crawled.changed, crawled.deleted) == (1, 2, 1)
    changes = {"oai:x:1": "edited", "oai:x:3": "indexed late", "oai:x:99": "added"}
    assert harvester.titles() == without(everything, "oai:x:2") | changes
    harvester.crawl()
    assert repository.asked[0]["from"] == "2024-06-29"


def test_the_watermark_is_the_date_of_the_first_reply(harvester):
    harvester.crawl(limit=10)
    harvester.repository.today = "2024-07-01"
    harvester.crawl()
    harvester.crawl()
    assert harvester.repository.asked[0]["from"] == "2024-06-08"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<dim><field>a</field></dim>", '<dim xmlns:b="b">\n  <field>a</field>\n</dim>'),
        (
            '<record><controlfield tag="005">2020</controlfield></record>',
            '<record><controlfield tag="005">2024</controlfield></record>',
        ),
    ],
)
def test_a_record_that_is_only_touched_is_unchanged(harvester, before, after):
    harvester.repository.put("oai:x:1", before)
    harvester.crawl()
    captures = stored(harvester.folder)
    harvester.repository.today = "2024-07-01"
    harvester.repository.put("oai:x:1", after)
    assert harvester.crawl(full=True).unchanged == 35
    assert stored(harvester.folder) == captures


def test_only_a_finished_sweep_finds_an_unreported_deletion(harvester, everything):
    repository = harvester.repository
    harvester.crawl()
    del repository.records["oai:x:5"]
    assert harvester.crawl().deleted == 0
    repository.fault = lambda query, body: b"" if offset_of(query) == 20 else None
    assert harvester.crawl(full=True).deleted == 0
    repository.fault = None
    assert harvester.crawl().deleted == 1
    assert harvester.titles() == without(everything, "oai:x:5")


def test_a_sweep_comes_by_itself(harvester):
    harvester.crawl()
    del harvester.repository.records["oai:x:5"]
    harvester.configure(sweep_days=1e-9)
    assert harvester.crawl().deleted == 1


def test_a_record_skipped_because_the_pages_shifted_is_not_deleted(harvester, everything):
    repository = harvester.repository
    harvester.crawl()
    repository.fault = lambda query, body: repository.records.pop("oai:x:0", None) and None
    assert harvester.crawl(full=True).deleted == 0
    assert repository.asked[-1]["identifier"] == "oai:x:10"


@pytest.mark.parametrize(
    "answer",
    [error("badArgument"), Reply(status=422), Reply(status=500), "<html>Oops</html>"],
    ids=["badArgument", "422", "500", "html"],
)
def test_a_server_that_rejects_from_is_swept(harvester, answer):
    harvester.crawl()
    harvester.repository.put("oai:x:1", dc(title="edited"))
    harvester.repository.fault = lambda query, body: answer if "from" in query else None
    crawled = harvester.crawl()
    assert (crawled.changed, crawled.problem) == (1, None)


def test_an_outage_is_not_taken_for_a_refusal_of_from(harvester):
    harvester.crawl()
    harvester.repository.fault = lambda query, body: Reply(status=500)
    assert "HTTP 500" in harvester.crawl().problem
    harvester.repository.fault = None
    assert harvester.crawl().problem is None
    assert not harvester.repository.sent


def test_our_own_clock_that_once_ran_ahead_does_not_stop_sweeps(harvester):
    with time_machine.travel(datetime.now(UTC) + timedelta(days=3650)):
        harvester.crawl()
    del harvester.repository.records["oai:x:5"]
    assert harvester.crawl().deleted == 1


def test_a_clock_that_ran_ahead_loses_nothing(harvester):
    harvester.repository.today = "2099-01-01"
    harvester.crawl()
    harvester.repository.today = "2024-06-10"
    harvester.repository.put("oai:x:1", dc(title="edited"))
    assert harvester.crawl().changed == 1


def test_a_change_of_set_format_or_endpoint_starts_a_sweep(harvester):
    repository = harvester.repository
    repository.formats = ("oai_dc", "dim")
    repository.records["oai:x:1"].set = "theses"
    harvester.configure(set="theses")
    assert harvester.crawl().new == 1
    harvester.configure()
    assert harvester.crawl().new == 34
    harvester.configure(format="dim")
    assert harvester.crawl().unchanged == 35
    repository.path, repository.records = "/moved", {"oai:y:1": Stored(dc(title="moved"))}
    harvester.configure(format="dim", url=f"{harvester.site.url}/moved")
    assert "--allow-shrink" in harvester.crawl().problem
    assert harvester.crawl(allow_shrink=True).deleted == 35
    assert harvester.titles() == {"oai:y:1": "moved"}


def test_a_limit_is_exact_and_the_next_crawl_goes_on(harvester, everything):
    crawls = [harvester.crawl(limit=14) for _ in range(3)]
    assert [(one.new, one.problem is None) for one in crawls] == [
        (14, False),
        (14, False),
        (7, True),
    ]
    assert offset_of(harvester.repository.asked[0]) == 20
    assert harvester.titles() == everything


@pytest.mark.parametrize(
    "answer",
    [error("badResumptionToken"), list_records(), Reply(status=500)],
    ids=["error", "empty", "500"],
)
def test_resuming_with_a_token_that_has_expired(harvester, everything, answer):
    repository = harvester.repository
    repository.states_size = False
    harvester.crawl(limit=10)
    repository.fault = lambda query, body: None if 0 in map(offset_of, repository.asked) else answer
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


def test_a_harvest_resumed_much_later_also_gets_what_changed_meanwhile(harvester):
    harvester.crawl(limit=10)
    harvester.repository.put("oai:x:1", dc(title="edited"))
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=2)):
        assert harvester.crawl().changed == 1


def test_compressed_replies(harvester, everything):
    gzipped = {"Content-Encoding": "gzip"}
    harvester.repository.fault = lambda query, body: Reply(gzip.compress(body), headers=gzipped)
    harvester.crawl()
    assert "gzip" in harvester.site.requests[-1].headers["Accept-Encoding"]
    assert harvester.titles() == everything


def test_a_pasted_request_is_taken_for_its_endpoint(harvester):
    harvester.configure(url=f"{harvester.site.url}/oai?journal=a&verb=Identify")
    harvester.crawl(limit=1)
    assert harvester.site.paths == ["/oai?journal=a&verb=ListRecords&metadataPrefix=oai_dc"]


def test_exactly_the_identifiers_of_a_file(harvester, everything):
    repository, listed = harvester.repository, harvester.folder / "wanted.txt"
    repository.put("oai:x:3", None)
    listed.write_text("oai:x:1\noai:x:2\noai:x:3\noai:x:404\n")
    harvester.configure(identifiers=listed.name)
    assert harvester.crawl(limit=1).new == 1
    assert harvester.crawl().problem is None
    gone = dict.fromkeys(("oai:x:3", "oai:x:404"), Reason.UNAVAILABLE)
    assert harvester.titles() == {name: everything[name] for name in ("oai:x:1", "oai:x:2")} | gone
    listed.write_text("oai:x:2\noai:x:4\n")
    harvester.crawl()
    assert repository.sent == ["oai:x:4"]
    assert list(harvester.titles()) == ["oai:x:2", "oai:x:4"]
    repository.put("oai:x:2", dc(title="edited"))
    assert harvester.crawl(full=True).changed == 1
