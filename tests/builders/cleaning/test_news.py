from dataclasses import replace

from harness.articles import page, prose, read, story_url
from harness.habits import LearnedSource
from harness.theses import clean_one
from kpcorpus.builders.cleaning.documents import Keyphrase
from kpcorpus.records import Record, Subject, Text

RECORD = read(
    page(
        f'<p class="story-body-text">{prose(1)}</p><p class="story-body-text">The ﬁnal one.</p>',
        story_url(1),
        "A Ferry",
        news_keywords="Lee  Ann,Tolls;Fees;tolls,TOLLS,Storm (Jan, 2021)",
    )
)


def test_news_restores_commas_and_keeps_each_keyphrase_once():
    cleaned = clean_one(RECORD, "news")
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
    cleaned = clean_one(RECORD, "kptimes-2019")
    assert cleaned.keyphrases == ("Lee Ann", "Tolls", "TOLLS", "Storm (Jan, 2021)")
    assert cleaned.rows[0].abstract == f"{prose(1)} The ﬁnal one."


def test_a_sources_separator_splits_further():
    record = replace(RECORD, subjects=(Subject("Tolls / Ferries"),))
    assert clean_one(record, "news", "/").keyphrases == ("Tolls", "Ferries")


def test_a_body_without_words_gives_no_row():
    assert not clean_one(replace(RECORD, descriptions=(Text("* * *"),)), "news").rows


def test_a_publisher_loses_its_sections_label_and_sign_off_but_not_its_recurring_topics():
    sections, topics = ("Sport", "Opinion", "Local"), ("Water Transport", "Urban Planning")
    records = [
        Record(
            descriptions=(Text(f"{prose(n)}\nSign up for our newsletter."),),
            subjects=tuple(map(Subject, (sections[n % 3], "Paper", f"harbor {n}", topics[n % 2]))),
            categories=(sections[n % 3].lower(),),
        )
        for n in range(30)
    ]
    records += [replace(record, subjects=record.subjects[:3]) for record in records[:6]]
    cleaned = LearnedSource(records, "news").clean(records[0])
    assert cleaned.keyphrases == ("harbor 0", "Water Transport")
    assert cleaned.rows[0].abstract == prose(0)
