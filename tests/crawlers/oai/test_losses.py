"""A record goes only on the repository's own word about it."""

import random
import re

import pytest

from harness.oai_records import dc, envelope
from harness.oai_server import Repository, Stored
from harness.server import Reply, serve
from harness.walls import WALLS


def repeating_four(names):
    """Four records come twice, and take the places of four others."""
    return [names[place - 10] if 10 <= place < 14 else name for place, name in enumerate(names)]


def asked_for(repository):
    return [query["identifier"] for query in repository.asked if query["verb"] == "GetRecord"]


@pytest.mark.parametrize("states_size", [True, False])
def test_records_that_both_lists_pass_over_are_asked_for(harvester, everything, states_size):
    repository = harvester.repository
    harvester.crawl()
    repository.order, repository.states_size = repeating_four, states_size
    crawled = harvester.crawl(full=True)
    assert (crawled.deleted, crawled.problem) == (0, None)
    assert sorted(asked_for(repository)) == [f"oai:x:{number}" for number in range(10, 14)]
    assert harvester.titles() == everything


def test_tombstones_that_are_passed_over_leave_nothing_missing(harvester):
    repository = harvester.repository
    repository.put("oai:x:10", None)
    harvester.crawl()
    repository.put("oai:x:11", None)
    repository.order = lambda names: (
        repeating_four(names)
        if repository.asked[-1]["verb"] == "ListRecords"
        else names[:11] + names[:1] + names[12:]
    )
    crawled = harvester.crawl(full=True)
    assert (crawled.deleted, crawled.problem) == (1, None)


def test_a_list_in_a_new_order_at_each_request_gives_everything(harvester, everything):
    chance = random.Random(1)
    harvester.repository.order = lambda names: chance.sample(names, len(names))
    while harvester.crawl().problem:
        assert harvester.titles() != everything
    assert harvester.titles() == everything


def test_records_that_no_list_ever_names_are_reported(harvester):
    harvester.repository.order = repeating_four
    for _ in range(2):
        assert "about 4 records" in harvester.crawl().problem
    assert harvester.crawl().problem is None
    assert "left to the next sweep" in harvester.notes[-1]


def test_old_identifiers_stay_until_the_list_of_new_ones_is_whole(harvester, everything):
    repository = harvester.repository
    harvester.crawl()
    repository.records = {f"{name}-new": stored for name, stored in repository.records.items()}
    repository.order = repeating_four
    assert harvester.crawl(full=True).deleted == 0
    repository.order = None
    del repository.records["oai:x:0-new"]
    assert harvester.crawl(full=True).deleted == 36


def test_new_identifiers_among_the_changes_replace_the_old_at_once(harvester):
    repository = harvester.repository
    harvester.crawl()
    old, repository.records = repository.records, {}
    for name, stored in old.items():
        repository.put(f"{name}-new", stored.metadata)
    crawled = harvester.crawl()
    assert (crawled.new, crawled.deleted, crawled.problem) == (35, 35, None)


@pytest.mark.parametrize("answer", [Reply(status=500), WALLS["login"]], ids=["outage", "wall"])
def test_no_answer_to_the_question_is_no_word(harvester, everything, answer):
    repository = harvester.repository
    harvester.crawl()
    del repository.records["oai:x:5"]
    repository.fault = lambda query, body: answer if query["verb"] == "GetRecord" else None
    assert "oai:x:5" in harvester.crawl(full=True).problem
    assert harvester.titles() == everything
    repository.fault = None
    assert harvester.crawl().deleted == 1


def test_a_plain_404_for_one_record_is_its_word(harvester):
    repository = harvester.repository
    harvester.crawl()
    del repository.records["oai:x:5"]
    repository.fault = lambda query, body: Reply(status=404) if b"idDoesNot" in body else None
    crawled = harvester.crawl(full=True)
    assert (crawled.deleted, crawled.problem) == (1, None)
    assert harvester.crawl().problem is None


def test_not_found_is_no_word_from_a_server_that_finds_no_record(harvester, everything):
    repository = harvester.repository
    harvester.crawl()
    repository.order = lambda names: names[4:]
    repository.fault = lambda query, body: Reply(status=404) if "identifier" in query else None
    assert "nothing is deleted" in harvester.crawl(full=True).problem
    repository.order = None
    assert harvester.crawl().problem is None
    assert harvester.titles() == everything


@pytest.mark.parametrize("hollow", ["oai:x:5", "oai:x:[0-9]+"], ids=["one", "all"])
def test_a_header_without_metadata_replaces_one_record_in_the_third_crawl(
    harvester, everything, hollow
):
    harvester.crawl()
    pattern = re.compile(rf"({hollow}<.*?</header>)\s*<metadata>.*?</metadata>".encode(), re.DOTALL)
    harvester.repository.fault = lambda query, body: pattern.sub(rb"\1", body)
    for full in (True, False):
        assert harvester.crawl(full=full).problem
        assert harvester.titles() == everything
    assert harvester.crawl().changed == (hollow == "oai:x:5")


def test_a_list_that_is_being_indexed_deletes_nothing(harvester, everything):
    harvester.crawl()
    harvester.repository.order = lambda names: names[:5]
    crawled = harvester.crawl(full=True)
    assert (crawled.deleted, crawled.problem) == (0, None)
    assert harvester.titles() == everything


@pytest.mark.parametrize("indexed", [0, 5])
def test_a_mass_that_is_not_found_is_held_until_it_returns(harvester, everything, indexed):
    repository, records = harvester.repository, harvester.repository.records
    harvester.crawl()
    repository.records = dict(list(records.items())[:indexed])
    for full in (True, False):
        assert "--allow-shrink" in harvester.crawl(full=full).problem
        assert harvester.titles() == everything
    repository.records = records | {"oai:x:old": Stored(dc(title="with an old datestamp"))}
    crawled = harvester.crawl()
    assert (crawled.new, crawled.problem, asked_for(repository)) == (1, None, [])


def test_a_mass_that_is_really_gone_goes_on_request(harvester):
    harvester.crawl()
    harvester.repository.records = {"oai:x:0": harvester.repository.records["oai:x:0"]}
    assert harvester.crawl(full=True).deleted == 0
    assert harvester.crawl(allow_shrink=True).deleted == 34


def test_a_record_that_was_not_found_is_asked_for_once_more(harvester, everything):
    repository = harvester.repository
    harvester.crawl()
    away = repository.records.pop("oai:x:5")
    del repository.records["oai:x:6"], everything["oai:x:6"]
    assert harvester.crawl(full=True).deleted == 2
    repository.records["oai:x:5"] = away
    harvester.crawl()
    assert harvester.titles() == everything
    harvester.crawl()
    assert asked_for(repository) == []


@pytest.mark.parametrize("headers_name_it", [True, False])
def test_a_record_leaves_a_set_if_its_header_says_so(harvester, headers_name_it):
    repository = harvester.repository
    for stored in repository.records.values():
        stored.set = "theses"
    if not headers_name_it:
        repository.fault = lambda query, body: body.replace(b">theses<", b">other<")
    harvester.configure(set="theses")
    harvester.crawl()
    repository.records["oai:x:5"].set = "theses_withdrawn"
    assert harvester.crawl(full=True).deleted == headers_name_it


def test_a_new_address_for_the_same_repository_deletes_nothing_unasked(harvester, everything):
    harvester.crawl()
    harvester.repository.path, harvester.repository.order = "/moved", repeating_four
    harvester.configure(url=f"{harvester.site.url}/moved")
    harvester.crawl()
    assert harvester.titles() == everything


def test_what_came_with_an_edit_that_is_still_held_is_not_lost_to_an_empty_index(harvester):
    harvester.crawl()
    moved = {f"oai:a:{number}": Stored(dc(title=f"Moved {number}")) for number in range(20)}
    with serve(new_home := Repository(moved)) as site:
        harvester.configure(url=f"{site.url}/oai")
        assert "settings were edited" in harvester.crawl().problem
        new_home.records.clear()
        assert harvester.crawl(full=True).deleted == 0
    assert len(harvester.titles()) == 55


NO_GET_RECORD = {
    "badVerb": envelope('<error code="badVerb">Not implemented</error>'),
    "idDoesNotExist": envelope('<error code="idDoesNotExist"/>'),
    "404": Reply(status=404),
    "500": Reply(status=500),
}


@pytest.mark.parametrize("answer", NO_GET_RECORD)
@pytest.mark.parametrize("may_ask_for", [2, 50])
def test_without_get_record_the_third_whole_list_is_believed(
    harvester, everything, monkeypatch, answer, may_ask_for
):
    monkeypatch.setattr("kpcorpus.crawlers.judge.MAX_FAILURES_IN_A_ROW", may_ask_for)
    repository = harvester.repository
    repository.fault = lambda query, body: NO_GET_RECORD[answer] if "identifier" in query else None
    harvester.crawl()
    for name in ("oai:x:5", "oai:x:6", "oai:x:7"):
        del repository.records[name], everything[name]
    for full in (True, False):
        crawled = harvester.crawl(full=full)
        assert (crawled.deleted, "down" in crawled.problem) == (0, False)
        assert "answers no request for a single record" in crawled.problem
    assert [harvester.crawl().problem for _ in range(2)] == [None, None]
    assert harvester.titles() == everything


def test_without_get_record_a_mass_is_still_held(harvester, everything):
    repository = harvester.repository
    repository.fault = lambda query, body: Reply(status=501) if "identifier" in query else None
    harvester.crawl()
    repository.order = lambda names: names[:5]
    assert all(harvester.crawl(full=True).problem for _ in range(4))
    assert harvester.titles() == everything


def at_home(home, numbers):
    """The same theses, under the identifiers and addresses of one host or another."""
    records = {
        f"oai:{home}:{number}": Stored(
            dc(
                title=f"Thesis {number}",
                description=f"What thesis {number} found, in a few more words than its address.",
                identifier=f"https://{home}.example/{number}",
            )
        )
        for number in numbers
    }
    return Repository(records)


def crawl_at(harvester, repository, **options):
    with serve(repository) as site:
        harvester.configure(url=f"{site.url}/oai")
        return harvester.crawl(**options)


def test_a_repository_that_moves_and_renames_its_records_is_known_by_their_texts(harvester):
    crawl_at(harvester, at_home("old", range(30)))
    crawled = crawl_at(harvester, at_home("new", range(1, 32)))
    assert (crawled.new, crawled.deleted, crawled.problem) == (31, 30, None)


@pytest.mark.parametrize("copied", [range(100, 130), range(17)], ids=["wrong", "half"])
def test_a_second_move_loses_nothing_until_the_texts_are_back(harvester, copied):
    crawl_at(harvester, at_home("first", range(30)))
    assert crawl_at(harvester, at_home("second", copied)).deleted == 0
    assert crawl_at(harvester, at_home("third", range(3))).deleted == 0
    assert crawl_at(harvester, at_home("fourth", range(30))).problem is None
    assert set(harvester.titles()) == {f"oai:fourth:{number}" for number in range(30)}
