"""The curator's filters, on one crawl of made-up records."""

import shutil

import pytest

from harness.items import abstract, built, crawled, drops, item_page, keyphrases, page_with, rows
from harness.stores import make_corpus
from kpcorpus import KpcorpusError, UsageError
from kpcorpus.builders import build, publish
from kpcorpus.corpus import Corpus

BY, ND = (f"https://creativecommons.org/licenses/{terms}/4.0/" for terms in ("by", "by-nc-nd"))


def page(number, *, languages=("en",), text=None, **stated):
    names = {"type": "DC.type", "date": "citation_date", "rights": "DC.rights", "robots": "robots"}
    tags = page_with(*((names[name], value) for name, value in stated.items()))
    head = tags.partition("<head>")[2].partition("</head>")[0]
    return item_page(number, text and [text], languages=languages).replace(
        "<head>", f"<head>{head}"
    )


PAGES = {
    0: page(0, type="Tesis", date="2015", rights=BY, languages=("en", "fr")),
    1: page(1, type="Thesis", date="2014-12-31", rights="CC BY 3.0", robots="noarchive"),
    2: page(2, type="Article", date="2020-12-31", rights="CC0", languages=("fr",)),
    3: page(3, type="Thesis", date="2021-01", rights=ND),
    4: page(4, robots="noai"),
    5: page(5, type="Thesis", date="2021-01", rights=BY, text=abstract(3)),  # a copy of 3
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    built(folder, PAGES, dataset={"license": "cc-by-4.0"})
    return folder


@pytest.fixture
def corpus(original, tmp_path):
    return shutil.copytree(original, tmp_path / "corpus")


def rebuilt(corpus, source=None, **keys):
    """With no leave to shrink, so that each filter must also explain its fall."""
    source = {"kind": "files", "path": "pages"} | (source or {})
    return build(make_corpus(corpus, source, build=keys), workers=1)


def numbers(corpus):
    return sorted(row["id"].removeprefix("site:9999/") for row in rows(corpus))


@pytest.mark.parametrize(
    ("keys", "kept", "dropped"),
    [
        ({"languages": ["FRE"]}, "0#fr 2#fr", {1: "`languages` leaves out en"}),
        (
            {"types": ["article", "unknown"]},
            "2#fr 4#en",
            {0: "`types` leaves out the type thesis"},
        ),
        (
            {"licenses": ["cc-by", "CC0"]},
            "0#en 0#fr 1#en 2#fr 5#en",
            {3: "`licenses` leaves out the license cc-by-nc-nd-4.0"},
        ),
        (
            {"from": 2015, "to": "2020"},
            "0#en 0#fr 2#fr",
            {
                1: "`from` leaves out the date 2014-12-31",
                3: "`to` leaves out the date 2021-01",
                4: "`from` leaves out the date unknown",
            },
        ),
    ],
)
def test_a_filter_names_itself_and_moves_no_text(corpus, keys, kept, dropped):
    splits = {row["abstract"]: row["split"] for row in rows(corpus)}
    result = rebuilt(corpus, **keys)
    assert (numbers(corpus), result.warnings) == (kept.split(), ())
    for number, detail in dropped.items():
        assert drops(corpus)[f"site:9999/{number}"] == ("filtered", detail)
    assert {row["abstract"]: row["split"] for row in rows(corpus)}.items() <= splits.items()
    assert result.stats.sources["site"].dropped == result.stats.dropped


def test_an_entry_that_matches_nothing_warns_and_a_withdrawn_text_stays_out(corpus):
    keys = {"languages": ["en", "sp"], "licenses": ["cc-by-4.0", "cc-by-9.0"]}
    result = rebuilt(corpus, **keys, exclude_documents=["site:9999/3"])
    assert numbers(corpus) == ["0#en"]
    assert [warning.partition(",")[0] for warning in result.warnings] == [
        "`languages` has 'sp'",
        "`licenses` has 'cc-by-9.0'",
    ]
    assert result.warnings[0].endswith("The records have: en, fr.")


def test_an_unchanged_filter_does_not_cover_for_a_source_that_stops_stating_types(corpus):
    rebuilt(corpus, types=["thesis"])
    crawled(corpus, {0: page(0, languages=("en", "fr"))})
    with pytest.raises(KpcorpusError, match="1 more dropped as `filtered`"):
        rebuilt(corpus, types=["thesis"], to="2030")


def test_only_a_refusal_of_mining_is_dropped(corpus):
    stats = rebuilt(corpus, drop_opted_out=True).stats
    assert drops(corpus)["site:9999/4"] == ("opted_out", "robots:noai")
    assert (stats.opt_outs, stats.opted_out) == ({"robots:noarchive": 1}, 0)


def test_conflicts_and_opt_outs_are_counted_and_their_text_is_withheld(corpus, hub):
    result = build(corpus, workers=1)
    assert result.stats.licenses == dict.fromkeys(
        ["cc-by-3.0", "cc-by-4.0", "cc-by-nc-nd-4.0", "cc0-1.0", "unknown"], 1
    )
    [warning] = result.warnings
    assert "1 cc-by-nc-nd-4.0 (non-commercial, no derivatives)" in warning
    card = (corpus / "dataset" / "README.md").read_text("utf-8")
    assert "| `cc-by-nc-nd-4.0` | 1 | 20.0% | non-commercial, no derivatives |" in card
    assert "1 document came with a signal that refuses" in card
    withheld = publish(corpus, repo="lab/theses").withheld
    assert withheld == {"license_conflict": 1, "opted_out": 1}


def test_a_source_has_its_own_keyphrase_counts_and_a_low_yield_is_explained(tmp_path):
    pages = {n: item_page(n, subjects=keyphrases(n, count=1 if n else 3)) for n in range(20)}
    crawled(tmp_path, pages)
    [warning] = rebuilt(tmp_path).warnings
    assert (
        "only 1 document from 20 records. 19 records are dropped as `too_few_keyphrases`" in warning
    )
    assert "set its `separator`" in warning
    result = rebuilt(tmp_path, {"min_keyphrases": 1, "max_keyphrases": 2}, types=["unknown"])
    assert drops(tmp_path) == {
        "site:9999/0": ("too_many_keyphrases", "a row needs 1 to 2 keyphrases, and it has 3 in en")
    }
    assert result.warnings == ()
    with pytest.raises(KpcorpusError, match="drops 20 records of sources that seldom state a type"):
        rebuilt(tmp_path, {"min_keyphrases": 1}, types=["thesis"])


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ({}, {"types": ["theses"]}, "Did you mean 'thesis'"),
        ({}, {"languages": ["Spanish"]}, "`languages`.*not an ISO 639 code"),
        ({}, {"from": "01/02/2015"}, "`from`.*must be a date"),
        ({}, {"from": "2021", "to": "2020-12"}, "`from` is later than `to`"),
        ({}, {"split_dates": ["2024", "2022"]}, "must be in order"),
        ({"min_keyphrases": 11}, {}, r"\(11\) is above `max_keyphrases` \(10\) for the source"),
    ],
)
def test_a_setting_that_cannot_be_meant(tmp_path, source, keys, message):
    make_corpus(tmp_path, {"kind": "files", "path": "pages"} | source, build=keys)
    with pytest.raises(UsageError, match=message):
        Corpus.open(tmp_path)
