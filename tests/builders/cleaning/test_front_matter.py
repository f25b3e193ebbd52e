import pytest

from harness.theses import ABSTRACTS, EN, abstracts_of, cleaned, removals

AUTHORS = (
    "Ada Quillfeather,1 Ben Otter2 1Department of Rivers, Heron University, Northtown, Canada; "
    "2Institute of Ponds, Southtown, UK"
)


@pytest.mark.parametrize(
    "head",
    [
        f"{AUTHORS}Abstract: ",
        f"{AUTHORS} ",
        f"{AUTHORS}\n",
        "Beaver dams and their ponds\nAda Quillfeather\nAbstract\n",
        "Beaver dams. A study of the ponds in the upper valley Ada Otter [email] Summary. ",
        "DAMS OF Castor canadensis IN BENGAL. ABSTRACT: ",
        "AN ABSTRACT OF THE THESIS OF Ada Otter, for the Master of Science degree in Rivers, at "
        "Heron University. TITLE: DAMS AND PONDS MAJOR PROFESSOR: Dr. Ben Otter ",
    ],
)
def test_title_authors_and_affiliations_are_cut(head):
    assert abstracts_of(cleaned([head + EN])) == {"en": EN}


def test_a_sections_heading_stays_after_the_authors():
    assert abstracts_of(cleaned([f"{AUTHORS}Purpose: {EN}"])) == {"en": f"Purpose: {EN}"}


@pytest.mark.parametrize(
    "opening",
    [
        "The Department of Rivers, Heron University, Northtown, Canada, paid for none of this.",
        "Heron University, Otter College, and the Institute of Ponds, Northtown, share one river.",
    ],
)
def test_prose_that_names_institutions_stays(opening):
    assert abstracts_of(cleaned([f"{opening} {EN}"])) == {"en": f"{opening} {EN}"}


@pytest.mark.parametrize(
    "contents",
    [
        "Introduction -- The dams of the north -- How ponds fill with silt -- What the otters "
        "make of it -- Farmers and floods -- Conclusions and further work",
        "1. Why dams matter 2. The dams of the north 2.1 Early surveys 2.2 Later surveys "
        "3. How ponds fill with silt 4. What the otters make of it",
        "Contents: why dams matter, and how the ponds behind them fill with silt in the long run",
    ],
)
def test_a_table_of_contents_is_no_abstract(contents):
    result = cleaned([contents])
    assert (result.rows, removals(result, "abstract")) == ((), ["table_of_contents"])


@pytest.mark.parametrize(
    "text",
    [
        " ".join(
            f"{at}. {sentence}."
            for at, sentence in enumerate((EN[:-1] + ". " + EN[:-1]).split(". "), 1)
        ),
        f"{EN[:100]}:\n1. Dams\n2. Ponds\n3. Silt\n4. Otters\n5. Floods",
        ABSTRACTS["de"].replace(" ", "\n"),
    ],
)
def test_numbered_or_wrapped_prose_is_an_abstract(text):
    assert list(abstracts_of(cleaned([text])).values()) == [text.replace("\n", " ")]


def test_an_abstract_in_capitals_is_no_front_matter():
    spanish = f"{ABSTRACTS['es']} {ABSTRACTS['es']}".upper()
    assert abstracts_of(cleaned([f"{spanish} ABSTRACT: {EN}"])) == {"es": spanish, "en": EN}


@pytest.mark.parametrize(
    "contents", [":1 Introduction 3\n2 Dams 17", "\n  :Preface........3 The dams........12"]
)
def test_contents_that_are_joined_to_an_abstract_are_cut(contents):
    assert abstracts_of(cleaned([EN + contents])) == {"en": EN}


@pytest.mark.parametrize("ending", [" We saw signs, e.g.:1. Dams 2. Lodges.", ":The end is near."])
def test_a_list_or_a_stray_colon_in_an_abstract_stays(ending):
    assert abstracts_of(cleaned([EN + ending])) == {"en": EN + ending}
