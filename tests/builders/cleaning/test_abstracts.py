import pytest

from harness.theses import ABSTRACTS, EN, FR, abstracts_of, cleaned, keyphrases_of, removals
from kpcorpus.records import Text

FUNDING = (
    "This work was supported by the Made-up Council for Rivers, whose officers lent us a boat for "
    "three winters and never once asked when they might see it again, and by the patient people "
    "of the valley, who let us walk through their fields at every hour of the day and the night."
)


@pytest.mark.parametrize(
    "note",
    [
        "Master of Science",
        "Travail réalisé dans le cadre du cours sur les rivières, donné au trimestre d’hiver par "
        "une professeure qui n’existe pas",
        FUNDING,
        FUNDING * 3,
        "Mémoire présenté à la Faculté des rivières en vue de l’obtention du grade de maître ès "
        "sciences, option castors et autres bâtisseurs",
        "Quillfeather, A., Otter, B. and Heron, C. (2015), Dams and Ponds. Journal of Made-up "
        "Rivers, 12(3), 45-67",
        Text(FR, role="note"),
    ],
)
def test_a_note_is_left_out_and_counted(note):
    result = cleaned([note, EN + " " + EN.replace("beaver", "otter")])
    assert list(abstracts_of(result)) == ["en"]
    assert result.rows[0].abstract.startswith(EN)
    assert removals(result, "abstract") == ["note"]


def test_an_authors_biography_is_no_abstract_though_it_is_longer_and_on_the_topic():
    biography = "Ada Otter is Reader in Rivers at Heron University. "
    biography += EN.replace("beaver", "otter")
    assert abstracts_of(cleaned([biography, EN], ["dams", "sediment"])) == {"en": EN}


@pytest.mark.parametrize("text", ["[no abstract]", "No abstract is available for this item."])
def test_a_placeholder_is_no_abstract(text):
    result = cleaned([Text(text, role="abstract")])
    assert (result.rows, removals(result, "abstract")) == ((), ["placeholder"])


@pytest.mark.parametrize(
    "opening",
    ["Abstract: ", "ABSTRACT\n", "Abstract ", "Abstract", "<h2>Summary</h2>", "[en] Résumé – "],
)
def test_a_heading_is_cut(opening):
    assert abstracts_of(cleaned([opening + EN])) == {"en": EN}


@pytest.mark.parametrize(
    "text",
    [
        f"Abstract algebra is of no use here. {EN}",
        f"Abstract Expressionism is of no use here. {EN}",
        f"Abstraction is of no use here. {EN}",
        f"{EN} We searched for the keywords: beaver, dam, pond. Nothing was found in the archive.",
        f"{EN} Key words used in the search were chosen by the people who live in the valley.",
        f"Dans Beavers and the Making of Northern Rivers, Ada Q. Otter décrit les étangs. {FR}",
        f"{FR} “The pond is a quiet place where nothing ever seems to happen.” {FR}",
    ],
)
def test_prose_stays_whole(text):
    assert list(abstracts_of(cleaned([text])).values()) == [text]


@pytest.mark.parametrize(
    "ending",
    [
        " Keywords: beavers, water quality, winter",
        "\nKEY WORDS – beavers; water\nquality; winter.",
        "\nKeywords\nbeavers\nwater quality\nwinter",
        "<p><b>Keywords</b> beavers, water quality, winter</p>",
        " (Index terms: beavers - water quality - winter)",
    ],
)
def test_a_keyword_list_is_cut_and_serves_where_there_is_no_other(ending):
    alone, beside = cleaned([EN + ending]), cleaned([EN + ending], ["ponds", "streams"])
    assert abstracts_of(alone) == abstracts_of(beside) == {"en": EN}
    assert alone.keyphrases == ("beavers", "water quality", "winter")
    assert beside.keyphrases == ("ponds", "streams")


def test_prose_after_a_keyword_list_stays():
    after = "The second part of the thesis turns from the rivers to the lakes."
    result = cleaned([f"{EN}\nKeywords: beavers, ponds.\n{after}"])
    assert abstracts_of(result) == {"en": f"{EN} {after}"}


def test_a_copyright_notice_is_cut():
    assert abstracts_of(cleaned([f"{EN} © 2015 Made-up Press. All rights reserved."])) == {"en": EN}


@pytest.mark.parametrize("joint", ["", " // ", "\nAbstract: "])
@pytest.mark.parametrize("pair", [("fr", "en"), ("ru", "en"), ("pt", "es"), ("zh", "en")])
def test_two_languages_in_one_field_are_split(pair, joint):
    expected = {language: ABSTRACTS[language] for language in pair}
    assert abstracts_of(cleaned([joint.join(expected.values())])) == expected


def test_each_language_in_one_field_may_have_its_heading_and_its_list():
    field = f"Résumé : {FR} Mots-clés : castors, hiver. Abstract: {EN} Keywords: beavers, winter."
    result = cleaned([field])
    assert abstracts_of(result) == {"fr": FR, "en": EN}
    assert keyphrases_of(result) == {"fr": ["castors", "hiver"], "en": ["beavers", "winter"]}


def test_paragraphs_are_joined_and_a_second_version_is_not():
    more = (
        "In summer the streams carry less sediment, and the beaver families move upstream, so "
        "that their abandoned lodges shelter muskrats, herons and countless insects."
    )
    assert abstracts_of(cleaned([EN, more])) == {"en": f"{EN} {more}"}
    twice = cleaned([EN[:-40], EN])
    assert (abstracts_of(twice), removals(twice, "abstract")) == ({"en": EN}, ["second_abstract"])


def test_a_row_has_the_title_in_its_language_whatever_the_tags():
    titles = [Text("Les castors et leurs rivières", "en"), Text("Beavers and their rivers", "en")]
    rows = cleaned([EN, FR, ABSTRACTS["de"]], titles=titles).rows
    assert [row.title for row in rows] == [titles[1].value, titles[0].value, titles[0].value]


def test_a_title_in_another_language_says_so():
    def languages(title):
        return [row.title_language for row in cleaned([EN], titles=[title] * bool(title)).rows]

    assert languages("Les barrages de castors et la qualité de l’eau des rivières") == ["fr"]
    assert languages("Castor canadensis in Bengal") == ["en"]
    assert languages("") == [None]


@pytest.mark.parametrize("heading", ["RESUMEN ", "RESUMEN", "Resumen. ", "RESUMO ", "RÉSUMÉ "])
def test_a_heading_is_cut_whole(heading):
    assert abstracts_of(cleaned([heading + ABSTRACTS["es"]])) == {"es": ABSTRACTS["es"]}


@pytest.mark.parametrize(
    "ending",
    [
        " DOI: 10.1000/xyz.12",
        "\nhttps://doi.org/10.1000/xyz",
        "DOI: http://dx.doi.org/10.1000/xyz Journal of Made-up Rivers Vol. 3(1) 2014: 1-5",
    ],
)
def test_a_closing_doi_is_cut(ending):
    assert abstracts_of(cleaned([EN + ending])) == {"en": EN}


@pytest.mark.parametrize(
    "text",
    [
        f"Village schools are largely funded by local property taxes. {EN}",
        f"{EN} This work was supported by a grant.",
        f"{EN} The data are at https://doi.org/10.1000/xyz",
    ],
)
def test_an_abstract_may_speak_of_money_and_addresses(text):
    assert abstracts_of(cleaned([text])) == {"en": text}
