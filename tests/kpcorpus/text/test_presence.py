import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.text import presence
from kpcorpus.text.matching import StemmedText, quick_stemmer, spaced_tokens, tokens
from kpcorpus.text.presence import TALLIES, prmu_class, searched_texts, tally_of


def searched(language, abstract, title=""):
    return searched_texts(
        [("fr", "", "Un autre été"), (language, title, abstract), (language, "", "")]
    )[1]


def described(absences):
    tally = dict(zip(TALLIES, tally_of(0, [["any"]], [absences]), strict=True))
    return prmu_class(absences), tally["present"], tally["broken_present"]


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        (["Northern rivers"], ("P", True, True)),
        (["building dams"], ("P", False, False)),
        (["river dams"], ("R", False, True)),
        (["dam failure"], ("M", False, False)),
        (["eaver"], ("U", True, True)),
        (["Castor", "beavers"], ("P", False, False)),
        (["wetlands"], ("P", False, False)),  # the paper's measures leave out the title
    ],
)
def test_presence(forms, expected):
    text = searched("en", "Beavers build dams in northern rivers.", title="Wetlands")
    assert described(text.absence(forms)) == expected


def test_a_word_that_another_thread_meets_meanwhile_gets_its_own_character(monkeypatch):
    def interrupted_stem(word):
        if word == "dams":
            alphabet.spell(["ponds"])
        return word

    monkeypatch.setattr(presence, "stem_function", lambda _: interrupted_stem)
    alphabet = presence._Alphabet("none")
    assert alphabet.spell(["dams"]) != alphabet.spell(["ponds"])


def test_two_texts_together_lack_only_what_both_lack():
    english, french = searched("en", "Beavers build dams."), searched("fr", "Les rivières du nord.")
    together = {
        phrase: described(english.absence([phrase]) & french.absence([phrase]))
        for phrase in ("dams", "nord", "dams nord", "dams sud")
    }
    assert together == {
        "dams": ("P", True, True),
        "nord": ("P", True, True),
        "dams nord": ("M", False, True),
        "dams sud": ("M", False, False),
    }


PHRASES = st.lists(
    st.sampled_from(["dam", "Dams", "été", "river", "rivers", "水", "-", "a_1"])
).map(" ".join)


@given(PHRASES, PHRASES, st.sampled_from(["en", "fr", "zh"]))
def test_hashed_stems_give_the_class_that_scoring_finds(text, keyphrase, language):
    plain = StemmedText(tokens(text), quick_stemmer(language)).prmu(keyphrase)
    assert prmu_class(searched(language, text).absence([keyphrase])) == plain


@given(st.text(), st.integers(0, 60))
def test_spaced_tokens_are_the_tokens(text, padding):
    padded = f"{text}{', é' * padding}{text}"
    assert spaced_tokens(padded) == " ".join(tokens(padded))


def test_a_long_text_has_the_tokens_of_a_short_one_whatever_its_characters():
    for code in range(0x10500):
        word = f"a{chr(code)} {chr(code)}b"
        assert spaced_tokens(word + " " * 100) == spaced_tokens(word), hex(code)
