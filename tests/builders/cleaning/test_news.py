from dataclasses import replace

from harness.articles import page, prose, read, story_url
from kpcorpus.builders.cleaning import CLEANERS
from kpcorpus.builders.cleaning.documents import Keyphrase
from kpcorpus.records import Subject, Text

RECORD = read(
    page(
        f'<p class="story-body-text">{prose(1)}</p><p class="story-body-text">The ﬁnal one.</p>',
        story_url(1),
        "A Ferry",
        news_keywords="Lee  Ann,Tolls;Fees;tolls,TOLLS,Storm (Jan, 2021)",
    )
)


def test_news_restores_commas_and_keeps_each_keyphrase_once():
    cleaned = CLEANERS["news"](RECORD, None)
    [row] = cleaned.rows
    assert (row.language, row.title, row.abstract) == (
        "en",
        "A Ferry",
        f"{prose(1)}\nThe final one.",
    )
    assert row.keyphrases == (
        Keyphrase("Lee, Ann"),
        Keyphrase("Tolls", ("Fees",)),
        Keyphrase("Storm (Jan, 2021)"),
    )
    assert [change.rule for change in cleaned.changes] == ["ligatures", "repeated"]


def test_the_papers_recipe_leaves_keyphrases_as_listed():
    cleaned = CLEANERS["kptimes-2019"](RECORD, None)
    assert cleaned.keyphrases == ("Lee Ann", "Tolls", "TOLLS", "Storm (Jan, 2021)")
    assert cleaned.rows[0].abstract == f"{prose(1)} The ﬁnal one."


def test_a_sources_separator_splits_further():
    record = replace(RECORD, subjects=(Subject("Tolls / Ferries"),))
    assert CLEANERS["news"](record, "/").keyphrases == ("Tolls", "Ferries")


def test_a_body_without_words_gives_no_row():
    assert not CLEANERS["news"](replace(RECORD, descriptions=(Text("* * *"),)), None).rows
