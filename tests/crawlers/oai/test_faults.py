"""The faults that real servers have, each against a server on loopback."""

import re
from itertools import count

import pytest

from harness.oai_records import DC, dc, error, list_records, record
from harness.oai_server import Stored, offset_of
from harness.server import Reply
from kpcorpus.crawlers.oai import resumption
from kpcorpus.crawlers.oai.resumption import MAX_EMPTY_PAGES, MAX_REPEATED_PAGES
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.records import Reason

WALL = "<html><head><title>Making sure you&#39;re not a bot!</title></head></html>"
TOKEN = re.compile(rb"(<resumptionToken[^>]*>)[^<]*")
PASSING_FAULTS = {
    "cut short": lambda body: body[: len(body) // 2],
    "cut between records": lambda body: body[: body.index(b"</record>") + 9],
    "connection lost": lambda body: Reply(body, cut_at=500),
    "empty": lambda body: b"",
    "html": lambda body: b"<html><body>Down for maintenance</body></html>",
    "overloaded": lambda body: Reply(status=503),
    "unknown error": lambda body: error("internalServerError"),
}


def at_page(offset, spoil, times=None):
    turns = count()

    def fault(query, body):
        if offset_of(query) == offset and (times is None or next(turns) < times):
            return spoil(body)
        return None

    return fault


def breaking_on(identifier, spoil=lambda body: Reply("Internal error", status=500)):
    def fault(query, body):
        holds_it = f">{identifier}<".encode() in body and query["verb"] != "ListIdentifiers"
        return spoil(body) if holds_it else None

    return fault


def assert_the_next_crawl_completes(harvester, everything):
    harvester.repository.fault = None
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b"a\x0bb", "a b"),
        (b"a\x01b", "a\ufffdb"),
        ("a\ufffeb".encode(), "a\ufffdb"),
        (b"caf\xe9s", "caf\ufffds"),
        (b"Q & A", "Q & A"),
        (b"caf&eacute;", "café"),
        (b'<?xml version="1.0"?>a', "a"),
        (b"p < 0.05", Reason.UNREADABLE),
    ],
)
def test_a_fault_in_one_record(harvester, everything, written, read):
    harvester.repository.records["oai:x:14"] = Stored(DC.format("<dc:title>HERE</dc:title>"))
    harvester.repository.fault = lambda query, body: body.replace(b"HERE", written)
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything | {"oai:x:14": read}


@pytest.mark.parametrize("preamble", [b"\xef\xbb\xbf", b"\n", b"<br />\n<b>Warning</b>: oops\n"])
def test_something_before_the_xml(harvester, everything, preamble):
    harvester.repository.fault = lambda query, body: preamble + body
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_bad_reply_is_asked_for_again(harvester, everything, fault):
    harvester.repository.fault = at_page(20, PASSING_FAULTS[fault], times=1)
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_bad_reply_that_stays_makes_the_crawl_incomplete(harvester, everything, fault):
    harvester.repository.fault = at_page(20, PASSING_FAULTS[fault])
    assert "incomplete" in harvester.crawl().problem
    assert len(harvester.titles()) == 20
    assert_the_next_crawl_completes(harvester, everything)
    assert len(harvester.repository.sent) == 15


@pytest.mark.parametrize("status", [200, 403, 503])
def test_a_bot_wall_stops_the_crawl_at_once(harvester, everything, status):
    harvester.repository.fault = at_page(10, lambda body: Reply(WALL, status))
    with pytest.raises(KpcorpusError, match="bot wall"):
        harvester.crawl()
    assert len(harvester.repository.asked) == 2
    assert_the_next_crawl_completes(harvester, everything)


@pytest.mark.parametrize("fresh_tokens", [False, True])
def test_a_token_loop_is_stopped(harvester, everything, fresh_tokens):
    pages, turns = [], count()

    def loop(query, body):
        pages.append(body)
        return TOKEN.sub(rb"\g<1>t%d" % (next(turns) * fresh_tokens), pages[0])

    harvester.repository.fault = loop
    assert "loop" in harvester.crawl().problem
    assert MAX_REPEATED_PAGES < len(pages) <= MAX_REPEATED_PAGES + 2
    assert_the_next_crawl_completes(harvester, everything)


def test_a_repeated_token_alone_is_legal(harvester, everything):
    repository = harvester.repository
    waiting = [repository._record(name) for name in repository.records]

    def one_at_a_time(query, body):
        return list_records(
            waiting.pop(), token="<resumptionToken>t</resumptionToken>" * bool(waiting)
        )

    repository.fault = one_at_a_time
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@pytest.mark.parametrize("empty_pages", [60, MAX_EMPTY_PAGES + 60])
def test_empty_pages_before_the_records(harvester, everything, empty_pages):
    first = []

    def late(query, body):
        first.append(body)
        if len(first) <= empty_pages:
            return list_records(token=f"<resumptionToken>e{len(first)}</resumptionToken>")
        return first[0] if len(first) == empty_pages + 1 else None

    harvester.repository.fault = late
    if empty_pages > MAX_EMPTY_PAGES:
        assert "empty" in harvester.crawl().problem
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


def test_empty_pages_without_end_do_not_hide_new_records(harvester, monkeypatch):
    monkeypatch.setattr(resumption, "MAX_EMPTY_PAGES", 3)
    names, turns = ["oai:x:old"], count()

    def endless(query, body):
        records = () if "resumptionToken" in query else (record(n, dc(title=n)) for n in names)
        return list_records(*records, token=f"<resumptionToken>{next(turns)}</resumptionToken>")

    harvester.repository.fault = endless
    harvester.crawl()
    names.append("oai:x:new")
    assert all("empty" in harvester.crawl().problem for _ in range(2))
    assert list(harvester.titles().values()) == sorted(names)


DEATHS = {
    "badResumptionToken": lambda body: error("badResumptionToken"),
    "with status 422": lambda body: Reply(error("badResumptionToken"), 422),
    "noRecordsMatch": lambda body: error("noRecordsMatch"),
    "status 404": lambda body: Reply(status=404),
}


@pytest.mark.parametrize("death", DEATHS)
def test_a_token_that_dies_restarts_the_list(harvester, everything, death, caplog):
    caplog.set_level("INFO", "kpcorpus")
    harvester.repository.fault = at_page(20, DEATHS[death], times=1)
    crawled = harvester.crawl()
    assert (crawled.problem, crawled.new) == (None, 35)
    assert harvester.titles() == everything
    assert "the list restarts: its token got" in caplog.text


@pytest.mark.parametrize("size", [35, None])
def test_fresh_tokens_without_end_are_stopped(harvester, everything, monkeypatch, size):
    monkeypatch.setattr(resumption, "MAX_SURPLUS_PAGES", 5)
    monkeypatch.setattr(resumption, "MAX_PAGES_OF_UNKNOWN_SIZE", 20)
    turns = count()

    def endless(query, body):
        turn = next(turns)
        announced = f' completeListSize="{size + turn}"' if size else ""
        token = f"<resumptionToken{announced}>{turn}</resumptionToken>"
        return list_records(record(f"oai:ghost:{turn}", dc(title="Again")), token=token)

    harvester.repository.fault = endless
    assert "may have no end" in harvester.crawl().problem
    assert len(harvester.repository.asked) - (40 if size else 20) in (0, 1)
    harvester.repository.fault = None
    harvester.crawl()
    harvester.crawl(full=True, allow_shrink=True)
    assert harvester.titles() == everything


def test_a_token_on_the_last_page(harvester, everything):
    def fault(query, body):
        if query.get("resumptionToken") == "past":
            return error("noRecordsMatch")
        return TOKEN.sub(rb"\1past", body) if offset_of(query) == 30 else None

    harvester.repository.fault = fault
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@pytest.mark.parametrize("broken", ["oai:x:0", "oai:x:14", "oai:x:34"])
def test_one_record_makes_its_page_a_lasting_500(harvester, everything, broken):
    harvester.repository.fault = breaking_on(broken)
    assert broken in harvester.crawl().problem
    assert harvester.titles() == everything | {broken: Reason.UNAVAILABLE}
    assert_the_next_crawl_completes(harvester, everything)
    assert harvester.repository.sent == [broken]


def test_after_three_crawls_a_broken_record_waits_for_a_sweep(harvester, everything):
    repository = harvester.repository
    repository.fault = breaking_on("oai:x:14")
    assert [harvester.crawl().problem is None for _ in range(4)] == [False, False, True, True]
    assert not repository.sent
    assert harvester.crawl(full=True).problem is None
    assert {"verb": "GetRecord", "identifier": "oai:x:14", "metadataPrefix": "oai_dc"} in (
        repository.asked
    )
    assert harvester.titles() == everything | {"oai:x:14": Reason.UNAVAILABLE}
    repository.fault = None
    assert harvester.crawl(full=True).new == 1


def test_a_record_that_cuts_its_page_short_does_not_stall_for_ever(harvester, everything):
    harvester.repository.fault = breaking_on("oai:x:14", lambda body: body[:-60])
    assert [harvester.crawl().problem is None for _ in range(5)] == [False] * 4 + [True]
    assert harvester.titles() == everything | {"oai:x:14": Reason.UNAVAILABLE}


def test_a_server_that_goes_down_costs_no_record_a_failure(harvester, everything):
    turns = count()
    harvester.repository.fault = lambda query, body: Reply(status=500) if next(turns) else None
    assert "HTTP 500" in harvester.crawl().problem
    assert len(harvester.titles()) == 10
    assert_the_next_crawl_completes(harvester, everything)


def test_a_live_record_with_no_metadata(harvester, everything):
    harvester.repository.records["oai:x:14"] = Stored("")
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything | {"oai:x:14": Reason.NO_TEXT}


def test_a_list_that_ends_far_short_is_incomplete_and_deletes_nothing(harvester, everything):
    harvester.crawl()
    harvester.repository.fault = at_page(10, lambda body: TOKEN.sub(rb"\1", body))
    assert "20 of 35" in harvester.crawl(full=True).problem
    assert harvester.titles() == everything
    assert_the_next_crawl_completes(harvester, everything)


def test_the_size_of_a_list_may_be_an_estimate(harvester):
    harvester.repository.fault = lambda query, body: body.replace(b'Size="35"', b'Size="38"')
    assert harvester.crawl().problem is None


def test_no_records_is_a_success_with_any_status(harvester):
    harvester.repository.fault = lambda query, body: Reply(error("noRecordsMatch"), 422)
    assert harvester.crawl().problem is None


def test_retry_after_is_obeyed(harvester):
    busy = Reply(status=503, headers={"Retry-After": "1"})
    harvester.repository.fault = at_page(0, lambda body: busy, times=1)
    assert harvester.crawl().problem is None
    _, refused, again, *_ = harvester.site.requests
    assert again.time - refused.time >= 1


def test_robots_txt_names_its_setting(harvester):
    harvester.site.pages = {"/robots.txt": "User-agent: *\nDisallow: /oai"}
    with pytest.raises(KpcorpusError, match="obey_robots"):
        harvester.crawl()


def test_a_wrong_format_or_address_says_how_to_check_it(harvester):
    harvester.configure(format="dimm")
    with pytest.raises(UsageError, match=r"cannotDisseminateFormat.*kpcorpus inspect"):
        harvester.crawl()
    harvester.configure(url=f"{harvester.site.url}/elsewhere")
    with pytest.raises(KpcorpusError, match=r"HTTP 404.*kpcorpus inspect"):
        harvester.crawl()
