"""Habits in a build: what is shown, what the settings overrule, and what is cleaned again."""

import shutil

import pytest

from harness.habits import keywords, text
from harness.items import built, crawled, dataset_bytes, item_page, rows
from kpcorpus.builders import build
from kpcorpus.builders.pipeline import learn
from kpcorpus.errors import UsageError
from kpcorpus.workflows import inspect_document

GROUPS = ["Blue Team", "Northern Campus"]
TERMS = "Ask the keeper of the river before you copy this."


def page(number, group=None):
    subjects = [*keywords(number), group or GROUPS[number % 2]]
    return item_page(number, [f"{text(number)} {TERMS}"], subjects)


PAGES = {number: page(number) for number in range(8)}


def row_of(corpus, number):
    return next(row for row in rows(corpus) if row["document"] == f"site:9999/{number}")


def found(result):
    habits = result.stats.sources["site"].habits
    return {habit: {one.value: one.records for one in habits[habit]} for habit in habits}


def test_what_is_learned_is_applied_and_shown(tmp_path):
    assert found(built(tmp_path, PAGES)) == {
        "classification_places": {"last": 8},
        "classifications": dict.fromkeys(GROUPS, 4),
        "closings": {TERMS: 8},
    }
    row = row_of(tmp_path, 0)
    assert (row["abstract"], row["keyphrases"]) == (text(0), keywords(0))
    assert row["categories"] == ["Blue Team"]
    shown = {(one.habit, one.value) for one in inspect_document(tmp_path, "9999/0").habits}
    assert {("classifications", "Blue Team"), ("closings", TERMS)} < shown


def test_a_small_source_learns_from_each_record_and_gives_a_cold_builds_bytes(tmp_path):
    built(tmp_path, PAGES | {number: page(number, "Second Floor") for number in (8, 9)})
    assert "Second Floor" in row_of(tmp_path, 8)["keyphrases"]
    built(tmp_path, {10: page(10, "Second Floor")})
    assert row_of(tmp_path, 8)["keyphrases"] == keywords(8)
    incremental = dataset_bytes(tmp_path)
    shutil.rmtree(tmp_path / ".cache")
    build(tmp_path, workers=1)
    assert dataset_bytes(tmp_path) == incremental


def test_a_larger_source_keeps_its_habits_until_it_has_grown_by_a_good_part(tmp_path, monkeypatch):
    monkeypatch.setattr(learn, "_SETTLED_RECORDS", 10)
    built(tmp_path, PAGES | {number: page(number, "Second Floor") for number in (8, 9)})
    changes = built(tmp_path, {10: page(10, "Second Floor")}).changes
    assert (changes.added, changes.changed) == (1, 0)
    incremental = dataset_bytes(tmp_path)
    shutil.rmtree(tmp_path / ".cache")
    build(tmp_path, workers=1)
    assert dataset_bytes(tmp_path) == incremental
    built(tmp_path, {11: page(11), 12: page(12)})
    assert row_of(tmp_path, 8)["keyphrases"] == keywords(8)


def test_what_a_sample_teaches_holds_for_every_record(tmp_path, monkeypatch):
    monkeypatch.setattr(learn, "SAMPLE_RECORDS", 12)
    result = built(tmp_path, {number: page(number) for number in range(30)})
    assert found(result)["closings"] == {TERMS: 12}
    assert all(row_of(tmp_path, n)["abstract"] == text(n) for n in range(30))


def test_the_settings_overrule_each_finding(tmp_path):
    built(tmp_path, PAGES)
    habits = {
        "classifications": {"blue team": False, keywords(1)[2]: True, "Red Team": True},
        "closings": False,
    }
    result = built(tmp_path, {}, {"habits": habits})
    assert row_of(tmp_path, 0)["keyphrases"] == [*keywords(0), "Blue Team"]
    assert row_of(tmp_path, 1)["keyphrases"] == keywords(1)[:2]
    assert row_of(tmp_path, 1)["abstract"].endswith(TERMS)
    [warning] = (warning for warning in result.warnings if "matches nothing" in warning)
    assert "`habits.classifications`" in warning
    assert "'Red Team'" in warning
    assert found(built(tmp_path, {}, {"habits": {"learn": False}})) == {}


@pytest.mark.parametrize(
    ("habits", "message"),
    [
        ({"notes": ["Thesis"]}, "must be false, or a table"),
        ({"classification_places": {"end": True}}, "first, next to last, last, alone"),
        ({"separator": False}, "`separators`"),
    ],
)
def test_a_mistyped_ruling_is_explained(tmp_path, habits, message):
    with pytest.raises(UsageError, match=message):
        crawled(tmp_path, {}, {"habits": habits})


def test_ignore_patterns_remove_items_and_say_what_matches_nothing(tmp_path):
    pages = {
        1: item_page(1, [text(1)], ["Shelf 12; dams; SHELF mark; silt", "LCC:Science"]),
        2: item_page(2, [f"{text(2)} Keywords: ponds, otters"], ["shelf’s end"]),
    }
    source = {
        "ignore_patterns": ["shelf *", "Shelf's*", "lcc:*", "Box ?"],
        "ignore_keyphrases": ["dam*"],
    }
    result = built(tmp_path, pages, source)
    assert row_of(tmp_path, 1)["keyphrases"] == ["dams", "silt"]
    assert row_of(tmp_path, 2)["keyphrases"] == ["ponds", "otters"]
    assert [warning for warning in result.warnings if "matches nothing" in warning] == [
        "`ignore_keyphrases` of the source 'site' has 'dam*', which matches nothing. "
        "Patterns belong in `ignore_patterns`.",
        "`ignore_patterns` of the source 'site' has 'Box ?', which matches nothing.",
    ]


def test_a_release_keeps_its_habits_when_few_records_come_back(tmp_path):
    source = {"habits": {"classifications": {"Blue Team": False}}}
    built(tmp_path / "whole", PAGES, source)
    release = tmp_path / "whole" / "dataset" / "urls"
    assert "Northern" not in (release / "release.toml").read_text()
    built(tmp_path / "part", {0: PAGES[0], 1: PAGES[1]}, build={"release": str(release)})
    for number in (0, 1):
        again, first = row_of(tmp_path / "part", number), row_of(tmp_path / "whole", number)
        assert (again["abstract"], again["keyphrases"]) == (first["abstract"], first["keyphrases"])
