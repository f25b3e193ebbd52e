import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.awkward_text import PIECES, clean_repeated
from harness.theses import ABSTRACTS, KEYPHRASES, abstracts_of, cleaned, keyphrases_of
from kpcorpus.records import Subject, Text

PUNCTUATION = [
    *" \n,;.:|()\"'*-/^",
    ", ",
    "; ",
    ". ",
    " - ",
    "--",
    "&amp;",
    "&lt;",
    "<p>",
    "\u0301",
]
ABSTRACT_PIECES = [*ABSTRACTS.values(), "Abstract", "Résumé", "Keywords", "Mots-clés : ", "© 2015"]
SUBJECT_PIECES = [
    "[pt] ",
    "JEL ",
    "Q25",
    "E1",
    "(0388)",
    "and ",
    "Keywords:",
    "spp",
    "n/a",
    "1901-",
]
PHRASES = [phrase for language in ("en", "fr", "zh") for phrase in KEYPHRASES[language]]


def mixtures(pieces):
    piece = st.sampled_from(pieces) | st.sampled_from(PUNCTUATION) | st.sampled_from(PHRASES)
    return st.lists(piece | st.text(max_size=3), max_size=10).map("".join)


tags = st.sampled_from([None, "fr", "en_US", "ger", "*", "zzz"])
roles = st.sampled_from([None, "abstract"])
descriptions = st.lists(st.builds(Text, mixtures(ABSTRACT_PIECES), tags, roles), max_size=3)
subjects = st.lists(st.builds(Subject, mixtures(SUBJECT_PIECES), tags), max_size=6)
separators = st.sampled_from([None, None, "", ";", " "])
anything = st.lists(st.text(st.characters()), max_size=4)


@settings(max_examples=200)
@given(descriptions, subjects, separators)
def test_cleaning_twice_is_cleaning_once(descriptions, subjects, separator):
    once = cleaned(descriptions, subjects, separator)
    abstracts = [Text(row.abstract, role="abstract") for row in once.rows]
    twice = cleaned(abstracts, once.keyphrases, separator)
    assert abstracts_of(twice) == abstracts_of(once)
    assert twice.keyphrases == once.keyphrases


@given(descriptions, subjects)
def test_no_row_repeats_a_keyphrase_and_none_vanishes_uncounted(descriptions, subjects):
    result = cleaned([ABSTRACTS["fr"], *descriptions], subjects)
    rows = [[text.casefold() for text in row] for row in keyphrases_of(result).values()]
    assert all(len(row) == len(set(row)) for row in rows)
    removed = [change.before.casefold() for change in result.changes if not change.after]
    assert {text.casefold() for text in result.keyphrases} <= set(removed).union(*rows)


@given(anything, anything, anything)
def test_no_text_raises(titles, descriptions, subjects):
    result = cleaned([*descriptions, ABSTRACTS["en"]], subjects, titles=titles)
    assert all(text and text == text.strip() for text in result.keyphrases)


@pytest.mark.parametrize("piece", PIECES, ids=lambda piece: ascii(piece[:12]))
def test_a_long_awkward_field_is_cleaned_or_refused(piece):
    """benchmarks/cleaning_speed.py measures how the time for the same fields grows."""
    result = clean_repeated(piece, 10_000)
    assert "dams" in result.keyphrases if result.rows else result.drop.reason == "too_large"
