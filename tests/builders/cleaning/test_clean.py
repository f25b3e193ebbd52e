"""Cleaning many records at once, with all the habits of their source."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from harness.habits import LearnedSource, keywords, record, text
from harness.items import abstract, crawled, item_page, rows
from harness.theses import ABSTRACTS, KEYPHRASES, clean_one
from kpcorpus.builders.cleaning import clean
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS, Habits
from kpcorpus.cli.app import app
from kpcorpus.config.recipes import recipe_named
from kpcorpus.dataset.schema import Dataset
from kpcorpus.records import Text

THESES = recipe_named("theses")
RESERVED = "© 2020 Pondworth Ltd. All rights reserved."
OPEN = "© 2021 The Authors. This is an open access article under the CC BY 4.0 license."


def test_a_records_result_is_its_own_and_so_is_its_fault():
    records = [record(number) for number in range(4)]
    habits = Habits(ignore_patterns=("*ponds",))
    broken = replace(records[0], descriptions=(Text(None),))
    fault, *together = clean([broken, *records], THESES, None, habits)
    assert isinstance(fault, Exception)
    assert together == [clean([each], THESES, None, habits)[0] for each in records]
    assert list(together[0].keyphrases) == keywords(0)[1:]


def test_records_in_several_languages_get_together_what_each_gets_alone():
    pairs = [(a, b) for a in ABSTRACTS for b in ("en", "fr")]
    records = [
        record(0, KEYPHRASES[b] + KEYPHRASES[a], texts)
        for a, b in pairs
        for texts in (
            [ABSTRACTS[a]],
            [ABSTRACTS[a], ABSTRACTS[b]],
            [ABSTRACTS[a] + ABSTRACTS[b]],
            [""],
        )
    ]
    alone = [clean_one(each) for each in records]
    assert clean(records * 3, THESES, None, NO_HABITS) == alone * 3


def test_a_separator_of_lone_subjects_leaves_those_of_a_long_list_whole():
    learned = LearnedSource(
        [record(n, [" ".join(map(str.capitalize, keywords(n)))]) for n in range(10)]
    )
    subjects = [*keywords(20), "Great Slave Lake Basin Survey"]
    assert list(learned.clean(record(20, subjects)).keyphrases) == subjects


def test_a_databases_record_follows_no_habits():
    learned = LearnedSource([record(n, [*keywords(n), "Evening Course"]) for n in range(20)])
    assert "Evening Course" not in learned.clean(learned.records[0]).keyphrases
    assert "Evening Course" in learned.clean(replace(learned.records[0], database="wos")).keyphrases


@pytest.mark.parametrize(
    ("descriptions", "own", "rights", "license"),
    [
        ([f"{text(1)} {RESERVED}"], {}, RESERVED, None),
        ([f"{RESERVED} {text(1)}"], {}, RESERVED, None),
        ([f"{text(1)} {OPEN}"], {}, OPEN, "cc-by-4.0"),
        ([f"{text(1)} {OPEN}"], {"rights": OPEN, "license": "cc-by-4.0"}, OPEN, "cc-by-4.0"),
        ([f"{text(1)} {OPEN}"], {"license": "cc-by-nc"}, OPEN, "cc-by-nc"),
        ([f"{text(1)} {OPEN}"], {"rights": RESERVED}, f"{RESERVED}; {OPEN}", None),
        ([text(1), "Thesis (MSc), second printing. Tous droits réservés."], {},
         "Tous droits réservés.", None),
        ([text(1), "The code is under the MIT license."], {}, None, None),
        ([f"Few use the CC BY 4.0 license. {text(1)}", f"{text(2)} {text(3)}"], {}, None, None),
    ],
)  # fmt: skip
def test_a_notice_that_is_cut_joins_the_rights(descriptions, own, rights, license):
    [cleaned] = clean([record(1, None, descriptions, **own)], THESES, None, NO_HABITS)
    assert (cleaned.rights, cleaned.license) == (rights, license)


@pytest.mark.parametrize("recipe", ["theses", "news"])
@pytest.mark.parametrize("form", ["{notice} {text}", "{text} {notice}"])
def test_so_does_one_that_is_learned_as_a_margin(recipe, form):
    notice = "Shared by the library under CC BY-NC 4.0 for everyone."
    texts = [form.format(notice=notice, text=text(number)) for number in range(6)]
    learned = LearnedSource([record(n, None, [texts[n]]) for n in range(6)], recipe)
    cleaned = learned.clean(learned.records[0])
    assert (cleaned.rows[0].abstract, cleaned.rights) == (text(0), notice)
    assert cleaned.license == "cc-by-nc-4.0"


def test_a_papers_recipe_keeps_the_records_own_rights():
    own = record(1, None, [f"{text(1)} {OPEN}"], rights="Ask us")
    [cleaned] = clean([own], recipe_named("kptimes-2019"), None, NO_HABITS)
    assert (cleaned.rights, cleaned.license) == ("Ask us", None)


def test_a_build_gives_and_counts_the_rights_that_it_cut(tmp_path):
    notices = enumerate((RESERVED, OPEN))
    crawled(tmp_path, {n: item_page(n, [f"{abstract(n)} {notice}"]) for n, notice in notices})
    assert CliRunner().invoke(app, ["build", str(tmp_path), "--workers", "1"]).exit_code == 0
    found = {(row["abstract"], row["rights"], row["license"]) for row in rows(tmp_path)}
    assert found == {(abstract(0), RESERVED, None), (abstract(1), OPEN, "cc-by-4.0")}
    assert Dataset.open(tmp_path).stats.licenses == {"all-rights-reserved": 1, "cc-by-4.0": 1}


def test_a_releases_own_rows_are_not_cleaned_again():
    typed = f"{ABSTRACTS['en']} {RESERVED}"  # as a curator may have put it back
    built = replace(record(1), descriptions=(Text(typed, "en"),), is_built=True)
    built = replace(built, titles=(Text("Dams", "en"),))
    kept, other = clean([built, replace(built, is_built=False)], THESES, None, NO_HABITS)
    assert (kept.rows[0].abstract, other.rows[0].abstract) == (typed, ABSTRACTS["en"])
