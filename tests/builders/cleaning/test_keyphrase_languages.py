from itertools import chain, permutations

import pytest

from harness.theses import ABSTRACTS, EN, FR, KEYPHRASES, cleaned, keyphrases_of, removals
from kpcorpus.records import Subject

PAIRS = list(permutations(ABSTRACTS, 2))


@pytest.mark.parametrize("order", [chain, lambda *lists: chain(*zip(*lists, strict=True))])
def test_any_two_languages_in_runs_or_alternating(order):
    for pair in PAIRS:
        expected = {language: KEYPHRASES[language] for language in pair}
        result = cleaned([ABSTRACTS[language] for language in pair], order(*expected.values()))
        assert keyphrases_of(result) == expected


def test_three_languages():
    expected = {language: KEYPHRASES[language] for language in ("pt", "en", "es")}
    result = cleaned([ABSTRACTS[language] for language in expected], chain(*expected.values()))
    assert keyphrases_of(result) == expected


@pytest.mark.parametrize("other", ["en", "fr", "de", "es", "pt", "ru", "zh"])
def test_phrases_in_a_language_without_an_abstract_are_removed_and_counted(other):
    for language in ABSTRACTS.keys() - {other}:
        subjects = KEYPHRASES[language] + KEYPHRASES[other]
        result = cleaned([ABSTRACTS[language]], subjects)
        assert keyphrases_of(result) == {language: KEYPHRASES[language]}
        assert removals(result) == ["language_without_abstract"] * 3
        assert list(result.keyphrases) == subjects


@pytest.mark.parametrize("phrase", ["knowledge sharing", "Künstliche Intelligenz", "охрана рек"])
@pytest.mark.parametrize("place", [0, 2, 3])
def test_one_clearly_foreign_phrase_is_removed(phrase, place):
    subjects = [*KEYPHRASES["fr"][:place], phrase, *KEYPHRASES["fr"][place:]]
    assert keyphrases_of(cleaned([FR], subjects)) == {"fr": KEYPHRASES["fr"]}


@pytest.mark.parametrize("phrase", ["Castor canadensis", "Friedrich Nietzsche", "SIG", "pH"])
def test_a_name_is_in_no_foreign_language(phrase):
    subjects = [*KEYPHRASES["fr"], phrase]
    assert keyphrases_of(cleaned([FR], subjects)) == {"fr": subjects}


def test_a_word_of_both_languages_belongs_to_its_run():
    french = ["eau potable", "Nature", "gestion de la faune", "Bengale"]
    english = ["drinking water", "Conservation", "wildlife management", "Bengal"]
    assert keyphrases_of(cleaned([EN, FR], french + english)) == {"en": english, "fr": french}


@pytest.mark.parametrize(("name", "place"), [("Canada", 0), ("WETLAB", 1), ("Ada Quillfeather", 5)])
def test_a_name_listed_once_belongs_to_both_languages(name, place):
    subjects = KEYPHRASES["fr"] + KEYPHRASES["en"]
    subjects.insert(place, name)
    assert all(name in row for row in keyphrases_of(cleaned([FR, EN], subjects)).values())


def test_a_phrase_listed_for_each_language_is_in_both_and_is_no_repeat():
    result = cleaned([FR, EN], [*KEYPHRASES["fr"], "Nature", "Nature", *KEYPHRASES["en"]])
    assert all(row.count("Nature") == 1 for row in keyphrases_of(result).values())
    assert removals(result) == []


def test_tags_count_only_where_they_vary():
    def french_row(tags):
        texts = ["eau potable", "Nature", "drinking water", "wildlife management"]
        return keyphrases_of(cleaned([FR, EN], map(Subject, texts, tags)))["fr"]

    assert french_row(["fr", "fre", "en_US", "en"]) == ["eau potable", "Nature"]
    assert french_row(["fr", "eng", "en_US", "en"]) == ["eau potable"]
    assert french_row(["fr"] * 4) == french_row([None] * 4)


def test_a_list_that_was_entered_twice_stays_in_its_language():
    english = [*KEYPHRASES["en"], "Nature"]
    result = cleaned([FR, EN], KEYPHRASES["fr"] + english * 2)
    assert keyphrases_of(result) == {"fr": KEYPHRASES["fr"], "en": english}
    assert removals(result) == ["repeat"] * 4


@pytest.mark.parametrize("phrase", ["van der Waals material", "Yin Yang 1", "Tai Chi Chuan"])
@pytest.mark.parametrize("place", [0, 3])
def test_a_borrowed_name_stays_in_an_english_record(phrase, place):
    subjects = [*KEYPHRASES["en"][:place], phrase, *KEYPHRASES["en"][place:]]
    assert keyphrases_of(cleaned([EN], subjects)) == {"en": subjects}


def test_a_packed_list_stays_together_where_the_other_has_no_abstract():
    subjects = [
        "Biber, Monitoring, Wasserqualität, Habitat",
        "habitat loss, beavers, water quality",
    ]
    found = keyphrases_of(cleaned([ABSTRACTS["de"]], subjects))
    assert found == {"de": ["Biber", "Monitoring", "Wasserqualität", "Habitat"]}
