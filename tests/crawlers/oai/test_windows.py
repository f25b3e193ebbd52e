"""Lists that are too long to read before their token dies."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.oai_records import dc, error
from harness.oai_server import offset_of
from harness.server import Reply
from kpcorpus.crawlers.oai.windows import Calendar, Window, seconds_needed
from kpcorpus.wording import duration

DAY, SECOND = timedelta(days=1), timedelta(seconds=1)
START = datetime(2023, 1, 1, tzinfo=UTC)


@pytest.fixture
def repository(harvester):
    """Its tokens give 2 of the 7 pages, and a record has been added every 11 days."""
    repository = harvester.repository
    repository.page_size, repository.token_pages = 5, 2
    for number, stored in enumerate(repository.records.values()):
        stored.datestamp = f"{START + number * 11 % 35 * 11 * DAY:%Y-%m-%d}"
    return repository


@pytest.mark.parametrize(("token_pages", "states_size"), [(2, True), (2, False), (1, True)])
def test_the_list_is_finished_in_windows(
    harvester, repository, everything, token_pages, states_size
):
    repository.token_pages, repository.states_size = token_pages, states_size
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything
    [note] = harvester.notes
    assert ("Its 35 records will take" if states_size else "Each 10,000 records") in note
    assert len(repository.asked) < 35
    harvester.crawl()
    assert [query["from"] for query in repository.asked] == ["2024-06-08"]


def test_the_next_crawl_goes_on_in_its_window(harvester, repository, everything):
    assert harvester.crawl(limit=25).new == 25
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything
    assert len(repository.sent) < 35


def test_an_edit_during_the_harvest_and_a_later_deletion_are_found(harvester, repository):
    def edit(query, body):
        if "from" in query:
            repository.put("oai:x:0", dc(title="edited"))

    repository.fault = edit
    harvester.crawl()
    assert harvester.titles()["oai:x:0"] == "edited"
    del repository.records["oai:x:5"]
    crawled = harvester.crawl(full=True)
    assert (crawled.deleted, crawled.problem) == (1, None)


def test_records_of_one_day_are_told_apart_by_their_time(harvester, repository, everything):
    repository.by_seconds = True
    for number, stored in enumerate(repository.records.values()):
        stored.datestamp = f"2023-05-01T12:00:{number // 2:02}Z"
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


def crowd_one_day(repository):
    for stored in list(repository.records.values())[:20]:
        stored.datestamp = "2023-05-02"


def test_records_of_one_moment_come_by_their_identifiers(harvester, repository, everything):
    crowd_one_day(repository)
    repository.token_pages = None
    dead = error("badResumptionToken")
    repository.fault = lambda query, body: dead if (offset_of(query) or 0) >= 10 else None
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


def test_a_day_out_of_reach_is_reported_and_holds_up_nothing(harvester, repository, everything):
    crowd_one_day(repository)
    assert "from 2023-05-02 until 2023-05-02" in harvester.crawl().problem
    assert len(harvester.titles()) == 25
    repository.put("oai:x:0", dc(title="edited"))
    crawled = harvester.crawl()
    assert (crawled.changed, "token dies" in crawled.problem) == (1, True)
    repository.token_pages = None
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything | {"oai:x:0": "edited"}


@pytest.mark.parametrize("dates", ["ignored", "refused"])
def test_a_server_that_cannot_narrow_its_list_says_so(harvester, repository, everything, dates):
    def fault(query, body):
        if query.keys() & {"from", "until"}:
            undated = {"verb": query["verb"], "metadataPrefix": "oai_dc"}
            return repository._answer(undated) if dates == "ignored" else Reply(status=422)
        return None

    repository.fault = fault
    assert "token dies" in harvester.crawl().problem
    assert len(repository.asked) < 70
    repository.token_pages = None
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@given(st.sampled_from([DAY, SECOND]), st.integers(0, 10**9), st.lists(st.integers(0, 99)))
def test_windows_cover_all_time_once(step, age, choices):
    calendar = Calendar(START - age * SECOND, START, step)
    windows = [Window()]
    for choice in choices:
        place = choice % len(windows)
        windows[place : place + 1] = calendar.halves(windows[place], []) or [windows[place]]
    assert (windows[0].start, windows[-1].end) == (None, None)
    for older, newer in pairwise(windows):
        assert datetime.fromisoformat(newer.start) - datetime.fromisoformat(older.end) == step


def test_the_estimate_is_in_words():
    seconds = seconds_needed(100_000, reach=1_200, page_size=100, seconds_a_page=10)
    assert duration(seconds) == "3 hours"
