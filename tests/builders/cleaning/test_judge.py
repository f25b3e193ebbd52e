import json
import random
from dataclasses import replace

import numpy as np
import pytest

from harness import oai_records
from harness.habits import LearnedSource, keywords, record, text
from harness.items import rows
from harness.stores import make_corpus
from harness.theses import EN, FR, cleaned, keyphrases_of, removals
from kpcorpus.builders import build
from kpcorpus.builders.cleaning import clean, judge, overruling_setting
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.config.habits import Habit
from kpcorpus.config.recipes import recipe_named
from kpcorpus.crawlers import crawl
from kpcorpus.records import Subject
from kpcorpus.workflows import inspect_document

OWN = ["Beaver dams", "Water quality", "Sediment"]
CAPITALS = ["CLIMATE-CHANGE", "PERFORMANCE", "DYNAMICS", "MANAGEMENT"]
HEADINGS = ["Conservation of Natural Resources", "Environmental Monitoring", "Fresh Water",
            "Geologic Sediments", "Models, Biological", "Population Dynamics", "Risk Assessment",
            "Seasons", "Time Factors", "Water Movements", "Water Supply", "Wetlands"]  # fmt: skip


def headings(number):
    return sorted(random.Random(number).sample(HEADINGS, 7))


@pytest.mark.parametrize("is_single", [False, True], ids=["repository", "table"])
def test_a_run_in_capitals_goes_and_fills_the_categories(is_single):
    role = "keyword" if is_single else None
    result = cleaned(subjects=[Subject(t, role=role, is_single=is_single) for t in OWN + CAPITALS])
    assert (list(result.keyphrases), list(result.categories)) == (OWN, CAPITALS)


@pytest.mark.parametrize(
    "subjects",
    [
        [*map(str.upper, OWN), "RIVERS"],
        ["beavers", "engineers", "floods", "ponds", "sediment", "streams"],
        [*OWN, "WETLAB", "GIS"],
        [*OWN, *(Subject(term, role="keyword") for term in CAPITALS)],
    ],
)
def test_capitals_or_order_alone_remove_nothing(subjects):
    assert not removals(cleaned(subjects=subjects))


def test_capitals_that_are_scattered_among_the_authors_terms_go_alone():
    scattered = [*CAPITALS[:2], OWN[0], CAPITALS[2], OWN[1], CAPITALS[3], OWN[2]]
    assert list(cleaned(subjects=scattered).keyphrases) == OWN


def test_the_abstracts_own_list_vouches_for_its_terms():
    result = cleaned([f"{EN} Keywords: Sediment; DYNAMICS"], OWN + CAPITALS)
    assert list(result.keyphrases) == [*OWN, "DYNAMICS"]


def test_a_translation_of_the_authors_list_stays():
    french = ["BARRAGES DE CASTORS", "QUALITÉ DE L’EAU", "RUISSEAUX", "HIVERS"]
    result = cleaned([FR, EN], french + CAPITALS)
    assert keyphrases_of(result) == {"fr": french, "en": CAPITALS}


@pytest.mark.parametrize("own", [keywords, lambda _: []], ids=["joined", "alone"])
def test_a_source_that_adds_a_vocabulary_keeps_the_authors_terms(own):
    learned = LearnedSource([record(n, own(n) + headings(n)) for n in range(40)])
    results = clean(learned.records, recipe_named("theses"), None, learned.habits)
    assert sum(list(one.keyphrases) == own(n) for n, one in enumerate(results)) >= 32
    assert results == list(map(learned.clean, learned.records))  # whatever the batch


@pytest.mark.parametrize("indexed", [20, 40, 60, 72])
def test_the_share_of_a_sources_lists_that_are_an_indexers_is_estimated(indexed):
    vocabulary = [
        f"{kind} {one}" for kind in ("Local", "Rural", "Urban", "Wild") for one in HEADINGS
    ]
    lists = [sorted(random.Random(n).sample(vocabulary, 7)) for n in range(indexed)]
    records = [record(n, lists[n] if n < indexed else keywords(n)) for n in range(80)]
    learned = LearnedSource(records)
    percentages = judge.Profile.of(learned.habits).percentages
    assert percentages["of lists are an indexer's alone"] == pytest.approx(indexed / 0.8, abs=10)
    kept = [list(learned.clean(each).keyphrases) for each in records]
    assert kept == [[]] * indexed + list(map(keywords, range(indexed, 80)))


@pytest.mark.parametrize(
    "labels",
    [
        [
            "Biology",
            "Civil Engineering",
            "Environmental Sciences",
            "Life Sciences",
            "Public Health",
        ],
        ["Blue Team", "Graduate Office", "North Campus", "Open Collection", "Staff Papers"],
    ],
    ids=["disciplines", "units"],
)
def test_a_sites_labels_do_not_make_it_an_indexer(labels):
    lists = [keywords(n) + sorted(random.Random(n).sample(labels, 4)) for n in range(60)]
    learned = LearnedSource([record(n, subjects) for n, subjects in enumerate(lists)])
    assert not learned.found(Habit.SUBJECT_LISTS)
    for n, each in enumerate(learned.records):
        assert list(learned.clean(each).keyphrases)[:3] == keywords(n)


def test_index_terms_in_a_language_without_abstracts_cast_no_doubt_on_the_authors_lists():
    dutch = ["bedrijfskunde", "bodemverontreiniging", "gemeentelijk beleid", "landbouwgronden",
             "natuurbescherming", "overheidsuitgaven", "ruimtelijke ordening", "stedenbouw",
             "verkeersveiligheid", "waterbeheer", "werkgelegenheid", "zeevisserij"]  # fmt: skip
    lists = [keywords(n) + sorted(random.Random(n).sample(dutch, 6)) for n in range(60)]
    learned = LearnedSource([record(n, subjects) for n, subjects in enumerate(lists)])
    assert not learned.found(Habit.SUBJECT_LISTS)
    for n, each in enumerate(learned.records):
        [row] = learned.clean(each).rows
        assert [keyphrase.text for keyphrase in row.keyphrases[:3]] == keywords(n)


def test_a_mixed_export_gives_a_row_only_where_the_cut_is_sure(monkeypatch):
    subjects = [Subject(term, role="mixed", is_single=True) for term in OWN + CAPITALS]
    assert list(cleaned(subjects=subjects, database="wos").keyphrases) == OWN
    marked = [replace(subject, role="keyword") for subject in subjects]
    assert list(cleaned(subjects=marked, database="wos").keyphrases) == OWN + CAPITALS
    monkeypatch.setattr(judge, "chances", lambda *_: iter([np.array([0, 0, 0.5, 1, 1, 1, 1])]))
    assert removals(cleaned(subjects=subjects, database="wos")) == ["unsure_cut"] * 7


def test_any_list_gets_a_probability_for_each_term():
    draw, own = random.Random(0), OwnText([], [EN])
    terms = [*OWN, *CAPITALS, *HEADINGS, "-", "é", "河狸", "1"]
    lists = [judge.SubjectList(draw.choices(terms, k=k), own) for k in (1, 2, 3, 5, 8, 40, 1000)]
    profile = judge.Profile.of(LearnedSource([]).habits)
    for each, found in zip(lists, judge.chances(lists, profile), strict=True):
        assert len(found) == len(each.texts)
        assert all(0 <= chance <= 1.000001 for chance in found)


@pytest.mark.parametrize(
    "heading",
    ["Castores - Aspectos ambientales - México", "Dams - History - 1900-1950", "Rivers - Maps"],
)
def test_a_librarys_heading_does_not_come_out_in_pieces(heading):
    assert removals(cleaned(subjects=[heading])) == ["controlled_heading"]


def test_a_list_under_a_classifications_prefix_is_the_authors():
    under = "info:eu-repo/classification/{}".format
    subjects = [under("MSC/Topos, haces, funtores"), under("MeSH/Receptors, Antigen, T-Cell")]
    assert cleaned(subjects=subjects).keyphrases == ("Topos", "haces", "funtores")


def test_a_folders_repositories_have_their_own_habits_and_removals_are_shown(tmp_path):
    def saved(number, host, *more):
        dc = oai_records.dc(title="T", description=text(number), subject=[*keywords(number), *more])
        return oai_records.record(f"oai:{host}:r{number}", dc)

    records = [saved(n, "a.example", "Blue Team") for n in range(20)]
    records += [saved(n, "b.example") for n in range(20, 45)]
    records += [saved(45, "b.example", "Blue Team"), saved(46, "b.example", *CAPITALS)]
    source = {"kind": "files", "path": "all.xml"}
    (make_corpus(tmp_path, source) / "all.xml").write_bytes(oai_records.list_records(*records))
    crawl(tmp_path)
    build(tmp_path, workers=1)
    assert sum("Blue Team" in row["keyphrases"] for row in rows(tmp_path)) == 1
    stats = json.loads((tmp_path / "dataset" / "stats.json").read_text())["sources"]["site"]
    assert stats["removed_examples"] == {"index_term": ["MANAGEMENT"], "site_label": ["Blue Team"]}
    setting = inspect_document(tmp_path, "oai:b.example:r46").overruled_by["index_term"]
    assert setting == overruling_setting("index_term") == "habits.index_terms = false"
    make_corpus(tmp_path, source | {"habits": {"index_terms": False}})
    assert list(inspect_document(tmp_path, "oai:b.example:r46").keyphrases[3:]) == CAPITALS
