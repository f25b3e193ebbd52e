import pytest

from harness.habits import LearnedSource, keywords, record, text

TERMS = "Deposited under the river authority's mandate of {}. Ask the keeper before you copy it."


def source(descriptions_of, size=12):
    return LearnedSource([record(n, descriptions=descriptions_of(n)) for n in range(size)])


def abstract_of(learned, number=3):
    return learned.clean(learned.records[number]).rows[0].abstract


@pytest.mark.parametrize(
    "form",
    [
        f"{{text}} {TERMS.format('{year}')}",
        "{text} (Taken from the source)",
        "{text} Shelf mark: {year} upstairs, on the left",
        "Útdráttur: {text}",
        "YFIRLIT\n{text}",
        "Working paper {year} of the river authority. {text}",
    ],
)
def test_what_recurs_around_abstracts_is_cut(form):
    assert abstract_of(source(lambda n: [form.format(text=text(n), year=1990 + n)])) == text(3)


@pytest.mark.parametrize("form", ["Background: {}", "OBJETIVO: {}", "This Article says so. {}"])
def test_a_section_heading_or_a_sentence_of_few_abstracts_stays(form):
    learned = source(lambda n: [form.format(text(n)) if ":" in form or n < 4 else text(n)])
    assert abstract_of(learned) == form.format(text(3))


def test_an_unknown_label_of_keywords_is_learned():
    def listing(number):
        return record(number, [], [f"{text(number)} Lykilorð: {', '.join(keywords(number))}"])

    learned = LearnedSource([listing(number) for number in range(4)])
    result = learned.clean(learned.records[3])
    assert (result.rows[0].abstract, list(result.keyphrases)) == (text(3), keywords(3))


def test_where_front_matter_is_usual_the_letter_case_may_tell_its_end():
    head = "Ada Quillfeather, Ben Otter Department of Rivers, Heron University, Northtown Canada"
    learned = source(lambda n: [f"{head.replace('Ben', 'B' + 'e' * n)} Muddy {text(n).lower()}"])
    assert abstract_of(learned).startswith("Muddy ")


def test_a_description_that_many_records_have_is_a_note():
    learned = source(lambda n: [TERMS.format(1990 + n) * 2, *[text(n)] * (n > 0)])
    assert learned.clean(learned.records[0]).rows == ()
    assert abstract_of(learned) == text(3)


def test_a_note_is_known_by_how_the_sources_notes_open():
    def note(number):
        return f"With help from the keepers of {' and '.join(keywords(number))} in the north."

    learned = source(lambda n: [note(n), text(n)])
    assert learned.clean(record(20, descriptions=[note(20)])).rows == ()


def test_copies_of_one_work_keep_their_abstract():
    assert abstract_of(source(lambda n: [text(max(n, 3))])) == text(3)


def test_the_parts_of_a_series_keep_an_abstract_that_speaks_of_their_subject():
    form = "The yearly report of the river authority on its dams, its ponds and its staff in {}."
    records = [record(n, ["dams", "ponds"], [form.format(1990 + n)]) for n in range(12)]
    assert abstract_of(LearnedSource(records)) == form.format(1993)


@pytest.mark.parametrize("form", ["Thesis {n}. {text}", "THESIS {n} {text}", "ÚTDRÁTTUR {text}"])
def test_a_repeated_title_and_a_bare_heading_in_capitals_are_cut(form):
    assert abstract_of(source(lambda n: [form.format(n=n, text=text(n))], size=5)) == text(3)


@pytest.mark.parametrize(
    "form",
    [
        "Thesis {n} is short. {text}",
        "Markmið: {text} Aðferðir: We saw {own}. Ályktun: The {own} need more care than they get.",
        "We gauged the tides at {n} places. {text}",
    ],
)
def test_sections_and_sentences_that_only_look_alike_stay(form):
    abstracts = [form.format(n=n, text=text(n), own=keywords(n)[0]) for n in range(6)]
    subjects = ["tides", "short"]
    learned = LearnedSource([record(n, subjects, [a]) for n, a in enumerate(abstracts)])
    assert abstract_of(learned) == abstracts[3]
