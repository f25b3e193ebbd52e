from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from harness import data_files
from kpcorpus.builders.sharing.statistics import prmu_classes
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import stream_data
from kpcorpus.dataset.spans import occurrences, word_spans
from kpcorpus.text.matching import tokens


def found(text, *keyphrases, language="en"):
    variants = tuple(tuple(phrase.split("|")) for phrase in keyphrases)
    example = Example("1", "", text, keyphrases, variants, language, (language,) * len(variants))
    return [text[start:end] for start, end in occurrences(text, example)]


def test_a_keyphrase_is_found_by_its_stems_and_variants():
    assert found("Beaver dams, and a beaver-dam.", "beaver dam") == ["Beaver dams", "beaver-dam"]
    assert found("The UN met.", "United Nations|UN") == ["UN"]
    assert found("Les chevaux", "cheval", language="fr") == ["chevaux"]


def test_exactly_the_present_keyphrases_are_found():
    # NLTK's Porter differs here: it joins "skies" to "sky", and keeps "news" from "new".
    text, phrases = "The news of skies", ("sky", "new")
    example = Example("1", "", text, phrases, (("sky",), ("new",)), "en", ("en", "en"))
    assert (prmu_classes(example), found(text, *phrases)) == (("U", "P"), ["news"])


def test_a_part_of_a_word_is_not_found_except_in_scripts_without_spaces():
    assert found("Le Bengale", "gale", "?", language="fr") == []
    assert found("研究河流生态系统", "生态", language="zh") == ["生态"]


def test_the_longer_of_two_that_overlap_stays():
    assert found("salt marsh birds, salt", "salt", "salt marsh", "marsh birds, salt") == [
        "salt",
        "marsh birds, salt",
    ]


def test_places_survive_a_letter_that_lower_casing_lengthens():
    assert found("İİİ İzmir limanı", "limanı", "İzmir", language="tr") == ["İzmir", "limanı"]


@given(st.text() | st.text(alphabet="aİΣς .-河é\u0301ß"))
def test_every_token_has_its_own_place(text):
    spans = list(word_spans(text))
    assert len(spans) == len(tokens(text.replace("İ", "i")))
    places = [place for span in spans for place in span]
    assert places == sorted(places)
    assert all(text[start:end].strip() for start, end in spans)


def test_presence_agrees_with_the_build(built_corpus):
    for example in stream_data(built_corpus, split="train"):
        assert prmu_classes(replace(example, prmu=())) == example.prmu == prmu_classes(example)


def test_turkish_capitals_are_found_and_classed():
    text, gold = "ilkokul öğrencileri, IŞIK ve Covid", ["İlkokul", "ışık", "COVID", "İzmir"]
    assert found(text, *gold, language="tr") == ["ilkokul", "IŞIK", "Covid"]
    assert prmu_classes(data_files.example(text, gold, language="tr")) == ("P", "P", "P", "U")
