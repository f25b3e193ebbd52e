import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.text import matching
from kpcorpus.text.matching import StemmedText, stemmer_name, stems, token_matches, tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("L'État-providence, 2.0", ["l", "état", "providence", "2", "0"]),
        ("DNA解析の方法", ["dna", "解", "析", "の", "方", "法"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected
    assert [match[0].lower() for match in token_matches(text)] == expected


@given(st.lists(st.text(st.characters()) | st.text("aÉİΣ_’-.²\0\u0301河ि")))
def test_a_long_text_has_the_tokens_of_its_parts(parts):
    parts = ["Before"] * 20 + parts
    assert tokens(" ".join(parts)) == [token for part in parts for token in tokens(part)]


def test_every_character_is_read_alike_in_long_and_short_texts():
    padding = " " * 200
    for code in [*range(2**16), *range(2**16, sys.maxunicode, 997)]:
        text = f"a{chr(code)}b"
        assert tokens(text + padding) == tokens(text), hex(code)


@pytest.mark.parametrize(
    ("language", "word", "stem", "stemmer"),
    [
        ("en", "generously", "gener", "porter"),  # Snowball's English gives `generous`
        ("fr", "nationales", "national", "snowball"),
        ("und", "rivers", "rivers", "none"),
    ],
)
def test_stems(language, word, stem, stemmer):
    assert (stems([word], language), stemmer_name(language)) == ([stem], stemmer)


def test_prmu_classes():
    text = StemmedText(tokens("Beavers build dams in northern rivers."), "en")
    phrases = ["northern river", "river dams", "dam failure", "eaver", ""]
    assert [text.prmu(phrase) for phrase in phrases] == ["P", "R", "M", "U", "U"]


def test_stems_are_the_same_without_pystemmer():
    """As on a Python for which it has no wheel."""
    words = ["nationalities", "continuellement", "häuser", "casas", "книгами", "kitapları"]
    languages = ["porter", *matching._SNOWBALL_NAMES, "zh"]
    script = (
        "import sys; sys.modules['Stemmer'] = None; from kpcorpus.text.matching import stems; "
        f"print(ascii([stems({words!a}, language) for language in {languages}]))"
    )
    without = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert without.strip() == ascii([matching.stems(words, language) for language in languages])
    assert "'continuel'" in without
