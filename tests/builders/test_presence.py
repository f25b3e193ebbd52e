import pytest

from kpcorpus.builders.presence import SearchedText, has_every_word, is_substring, prmu_class
from kpcorpus.matching import tokens


def searched(language, abstract, title=""):
    return SearchedText(language, title, abstract, tokens(abstract))


def described(gaps):
    return prmu_class(gaps), is_substring(gaps), has_every_word(gaps)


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
    assert described(text.gaps(forms)) == expected


def test_two_texts_together_lack_only_what_both_lack():
    english, french = searched("en", "Beavers build dams."), searched("fr", "Les rivières du nord.")
    together = {
        phrase: described(english.gaps([phrase]) & french.gaps([phrase]))
        for phrase in ("dams", "nord", "dams nord", "dams sud")
    }
    assert together == {
        "dams": ("P", True, True),
        "nord": ("P", True, True),
        "dams nord": ("M", False, True),
        "dams sud": ("M", False, False),
    }
