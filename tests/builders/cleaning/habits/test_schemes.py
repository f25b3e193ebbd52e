import pytest

from harness.habits import LearnedSource, keywords, record
from harness.theses import EN, cleaned

WRAPPER = "info:eu-repo/classification"
CLASSES = ["Rivers and lakes", "Woods", "Farms and fields"]


def source(subjects_of, size=30):
    return LearnedSource([record(number, subjects_of(number)) for number in range(size)])


@pytest.mark.parametrize(
    "name", ["Autor", "AUTOR", "Palabra clave del autor", "Palbra calve", "Keywords", "Ponencia"]
)
def test_one_record_gives_the_keywords_inside_openaires_wrapper(name):
    subjects = [f"{WRAPPER}/{name}/Carcasa", f"{WRAPPER}/{name}/I/O", f"{WRAPPER}/cti/7"]
    assert cleaned(subjects=subjects).keyphrases == ("Carcasa", "I/O")


@pytest.mark.parametrize(
    "subject",
    [
        *(f"{WRAPPER}/{name}/Hydrology" for name in ("LEMB", "Tesauro de ríos", "UNESCO", "xyz")),
        *("LCC:Hydrology", "MeSH: Hydrology", "Hydrology (mesh)", "Hydrology (bvs)"),
    ],
)
def test_a_vocabulary_is_known_by_its_name_and_its_term_is_a_category(subject):
    result = cleaned(subjects=["ponds", subject])
    assert (result.keyphrases, result.categories) == (("ponds",), ("Hydrology",))


@pytest.mark.parametrize(
    "subject",
    ["Liquid chromatography (LC)", "Stem cells (MSC)", "Coleoptera: Carabidae", "Puebla (México)"],
)
def test_what_only_looks_like_a_scheme_stays(subject):
    assert cleaned(subjects=["ponds", subject]).keyphrases == ("ponds", subject)


def test_a_list_given_as_its_own_scheme_is_read_once():
    listed = "dams, inflow/outflow, ponds"
    result = cleaned(subjects=[f"{WRAPPER}/{listed}/{listed}"])
    assert result.keyphrases == ("dams", "inflow/outflow", "ponds")


def test_the_abstracts_list_serves_where_all_subjects_are_classes():
    result = cleaned([f"{EN} Keywords: beavers, Castor fiber Linn. et al"], ["LCC:Science"])
    assert result.keyphrases == ("beavers", "Castor fiber Linn. et al")
    assert result.rows[0].abstract == EN


@pytest.mark.parametrize("form", ["zq:{}", "[Sachgruppe] {}", "{} (rvk)", "local/groups/{}"])
def test_an_unknown_scheme_of_a_closed_list_is_learned(form):
    learned = source(lambda n: [*keywords(n), form.format(CLASSES[n % 3])])
    result = learned.clean(record(40, [*keywords(40), form.format("Deserts")]))
    assert (list(result.keyphrases), result.categories) == (keywords(40), ("Deserts",))


@pytest.mark.parametrize("form", ["frei:{}", "{} [frei]", "https://terms.example/own/{}"])
def test_an_unknown_scheme_of_rare_words_from_the_text_is_cut_off(form):
    learned = source(lambda n: [*map(form.format, keywords(n))])
    assert list(learned.clean(learned.records[3]).keyphrases) == keywords(3)


def test_a_prefix_that_the_texts_use_is_part_of_the_keyword():
    learned = source(lambda n: [*keywords(n), f"water: {keywords(n)[0]}"])
    assert not learned.found("keyword_schemes") | learned.found("classification_schemes")


def test_codes_are_learned_by_their_shape_and_a_name_of_that_shape_stays():
    learned = source(lambda n: [*keywords(n), f"RC{n + 300}-571"])
    assert learned.found("classification_schemes") == {"A9-9"}
    named = record(40, ["AB1-42", "RC1-571"], [f"{EN} All of them had AB1-42."])
    assert learned.clean(named).keyphrases == ("AB1-42",)


@pytest.mark.parametrize(
    ("subjects", "are_classes"),
    [
        (["ZA Fresh water biology", "ZB12 Soil studies", "ZC Maps"], True),
        (["DNA Repair", "RNA Splicing", "MAP Kinase"], False),
    ],
)
def test_a_code_before_a_caption_needs_captions_that_name_fields(subjects, are_classes):
    learned = source(lambda n: [keywords(n)[0], subjects[n % 3], keywords(n)[1]])
    assert learned.found("classification_schemes") == ({"A *"} if are_classes else set())


@pytest.mark.parametrize("code", ["WC {}0", "bk:43.{}", "УДК {}.5", "{}.3(470)"])
def test_class_numbers_go_even_where_every_keyword_has_a_prefix(code):
    records = [
        record(n, [*(f"frei:{keyword}" for keyword in keywords(n)), code.format(600 + n)])
        for n in range(6)
    ]
    assert list(LearnedSource(records).clean(records[0]).keyphrases) == keywords(0)
