import pytest

from harness.habits import LearnedSource, keywords, record, text


def capitalised(number):
    return [keyword.capitalize() for keyword in keywords(number)]


@pytest.mark.parametrize("separator", [" — ", "—", " // ", " ~ ", "#", " * ", " + ", "", " "])
def test_a_sources_own_separator_splits_its_lists(separator):
    learned = LearnedSource([record(n, [separator.join(capitalised(n))]) for n in range(10)])
    assert list(learned.clean(learned.records[4]).keyphrases) == capitalised(4)
    if separator != " ":  # two capitals may as well be one name
        pair = capitalised(20)[:2]
        assert list(learned.clean(record(20, [separator.join(pair)])).keyphrases) == pair


def test_the_same_marks_among_other_keywords_separate_nothing():
    learned = LearnedSource([record(n, [*keywords(n), "Rivers — History"]) for n in range(10)])
    assert "Rivers — History" in learned.clean(learned.records[0]).keyphrases


def test_one_keyphrase_in_title_case_is_no_list():
    def phrase(number):
        return f"{keywords(number)[0]} and {keywords(number)[1]}".title()

    learned = LearnedSource([record(n, [phrase(n)]) for n in range(10)])
    assert not learned.found("separators")


def test_the_text_tells_names_and_acronyms_in_keywords_that_run_together():
    learned = LearnedSource([record(n, ["".join(capitalised(n))]) for n in range(10)])
    abstract = f"{text(20)} We posted the DNA and the RNA on YouTube."
    subject = "Río de la PlataYouTubeDNARNASoil pHVitamin AWater"
    assert learned.clean(record(20, [subject], [abstract])).keyphrases == (
        *("Río de la Plata", "YouTube", "DNA", "RNA", "Soil pH", "Vitamin A", "Water"),
    )


def test_where_commas_separate_they_do_so_beside_semicolons():
    learned = LearnedSource([record(n, [", ".join(keywords(n))]) for n in range(10)])
    mixed = record(20, ["dams; silt, clay; otters"])
    assert learned.clean(mixed).keyphrases == ("dams", "silt", "clay", "otters")


@pytest.mark.parametrize(
    ("subject", "keyphrases"),
    [("GPS, Otters", ("GPS", "Otters")), ("Salts (Na, K)", ("Salts (Na, K)",))],
)
def test_where_commas_separate_two_capitalised_items_are_no_inverted_name(subject, keyphrases):
    learned = LearnedSource([record(n, [", ".join(keywords(n))]) for n in range(10)])
    assert learned.clean(record(20, [subject])).keyphrases == keyphrases


@pytest.mark.parametrize("separator", [" -- ", "--", "\n", "\r\n   ", "\t", "<br/>"])
def test_a_list_that_passes_for_one_subject_is_split_where_it_is_the_habit(separator):
    learned = LearnedSource([record(n, [separator.join(keywords(n))]) for n in range(5)])
    assert list(learned.clean(learned.records[4]).keyphrases) == keywords(4)


def test_headings_and_wrapped_phrases_are_no_such_lists():
    headings = LearnedSource([record(n, [" -- ".join(capitalised(n))]) for n in range(5)])
    assert not headings.clean(headings.records[0]).keyphrases
    wrapped = LearnedSource([record(n, [keywords(n)[0].replace(" ", "\n")]) for n in range(5)])
    assert list(wrapped.clean(wrapped.records[0]).keyphrases) == keywords(0)[:1]
