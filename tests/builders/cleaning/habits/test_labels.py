from dataclasses import replace

import pytest

from harness.habits import LearnedSource, keywords, record, text
from harness.theses import cleaned
from kpcorpus.records import Subject

# No list of disciplines has these.
GROUPS = ["Blue Team", "Northern Campus", "Evening Course", "Second Floor"]
DISCIPLINES = ["Biology", "Civil Engineering", "Public Health", "Economics"]


def source(subjects_of, size=40):
    return LearnedSource([record(n, subjects_of(n)) for n in range(size)])


@pytest.mark.parametrize(("place", "index"), [("first", 0), ("last", 3)])
def test_a_closed_list_at_a_fixed_place_is_learned(place, index):
    def subjects(number):
        return [*keywords(number)[:index], GROUPS[number % 4], *keywords(number)[index:]]

    learned = source(subjects)
    assert learned.found("classification_places") == {place}
    assert learned.found("classifications") == set(GROUPS)
    assert list(learned.clean(learned.records[1]).keyphrases) == keywords(1)


def test_rare_disciplines_go_where_the_source_puts_its_disciplines():
    learned = source(lambda n: [*keywords(n), DISCIPLINES[n % 4]], size=8)
    own = ["Social Policy", "Otters", "Water Management"]
    result = learned.clean(record(50, [*own, "Aquatic Ecology", "Life Sciences"]))
    assert list(result.keyphrases) == own
    assert result.categories == ("Aquatic Ecology", "Life Sciences")


def test_an_authors_own_use_of_a_disciplines_name_stays():
    learned = source(lambda n: [*keywords(n), DISCIPLINES[n % 4]])
    used = record(50, ["Economics", "dams", "biology", "Biology"], [f"{text(50)} Economics helps."])
    assert learned.clean(used).keyphrases == ("Economics", "dams", "biology")


def test_a_department_that_stands_alone_is_no_keyphrase():
    learned = source(lambda n: keywords(n) if n % 4 == 0 else [GROUPS[n % 3]])
    assert learned.clean(record(50, ["Blue Team"])).keyphrases == ()
    assert learned.clean(record(50, ["Red Team"])).keyphrases == ()
    assert learned.clean(record(50, ["Surgery"])).keyphrases == ()
    assert learned.clean(record(50, ["Beaver dams"])).keyphrases == ("Beaver dams",)


def test_frequent_keywords_stay_if_the_texts_use_them_or_they_stand_anywhere():
    def subjects(number):
        frequent = ["Water quality"] if number % 3 == 0 else ["Otters"] * (number % 3 == 1)
        own = keywords(number)
        return [*own, *frequent] if number % 3 == 0 else [own[0], *frequent, *own[1:]]

    records = [record(n, subjects(n), [f"{text(n)[:-1]} by water quality."]) for n in range(60)]
    learned = LearnedSource(records)
    assert all(list(learned.clean(one).keyphrases) == subjects(n) for n, one in enumerate(records))


def test_what_the_format_marks_as_a_keyword_is_no_classification():
    def marked(number):
        values = [*keywords(number), DISCIPLINES[number % 4]]
        return replace(record(number), subjects=tuple(Subject(v, role="keyword") for v in values))

    learned = LearnedSource([marked(number) for number in range(40)])
    assert "Biology" in learned.clean(learned.records[0]).keyphrases


def test_the_labels_that_end_keywords_run_together_are_learned_too():
    def subject(number):
        labels = GROUPS[number % 4], ("Doctorate", "Master")[number % 3 == 0]
        return "".join([*map(str.capitalize, keywords(number)), *labels])

    learned = source(lambda n: [subject(n)])
    result = learned.clean(learned.records[3])
    assert [phrase.lower() for phrase in result.keyphrases] == keywords(3)


@pytest.mark.parametrize(
    ("subjects", "kept"),
    [
        (["dams", "silt", "Biology", "Life Sciences"], 2),
        (["Dams", "Silt", "Structural Geology"], 3),
        (["dams", "silt", "Ecology"], 3),
    ],
)
def test_with_nothing_learned_only_a_change_of_style_shows_disciplines(subjects, kept):
    assert list(cleaned(subjects=subjects).keyphrases) == subjects[:kept]


def test_a_few_records_may_share_all_their_keywords():
    assert not source(lambda n: [GROUPS[n % 2], GROUPS[2 + n % 2]], size=12).findings


def test_authors_may_all_start_with_a_field_that_their_text_is_about():
    fields = [DISCIPLINES[n % 4] for n in range(12)]
    records = [
        record(n, [field, *keywords(n)], [f"{text(n)[:-1]} for {field.lower()}."])
        for n, field in enumerate(fields)
    ]
    assert not LearnedSource(records).findings
