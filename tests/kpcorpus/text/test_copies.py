import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.items import abstract
from harness.rewritten_copies import COMBINATIONS, rewritten
from kpcorpus.text.copies import Fingerprints, search_keys
from kpcorpus.text.fingerprints import word_hashes


def with_numbers(seed, words):
    """Every fifth word has a number in it, as in a text on genes."""
    chance = random.Random(seed)
    marks = ("CD{}", "({}%)", "IL-{}b,", "{}.5")
    return " ".join(
        word if place % 5 else chance.choice(marks).format(chance.randrange(99))
        for place, word in enumerate(abstract(seed, words=words).split())
    )


TEXTS = [
    (abstract(-seed, words=14), with_numbers(seed, words))
    for seed, words in enumerate((8, 30, 60, 120, 300, 900), start=1)
]


def row_found(fingerprints, title, text):
    found = fingerprints.original_of(title, text)
    return found and found.row


@pytest.mark.parametrize("kept", ["originals", "copies"])
def test_every_preprocessing_is_seen_through_from_either_side(kept):
    for number in range(len(COMBINATIONS)):
        copies = [rewritten(*text, number) for text in TEXTS]
        known, asked = (TEXTS, copies) if kept == "originals" else (copies, TEXTS)
        fingerprints = Fingerprints.of(known)
        assert [row_found(fingerprints, *text) for text in asked] == [*range(len(TEXTS))]


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        ("L'été (sec) & l'œil", "l ' ete -LRB- sec -RRB- &amp; l ' œil"),
        ("A ﬁne x_y of 3.5 mm", "a fine x _ y of [DIGIT] . [DIGIT] mm <eos>"),
        ("河川の水質を2020年に測定した", "河 川 の 水 質 を <digit> 年 に 測 定 し た"),
    ],
)
def test_other_spellings_of_one_text(text, copy):
    assert Fingerprints.of([("", text)]).original_of("", copy) == (0, 1)


@pytest.mark.parametrize("words", [6, 200])
def test_a_title_may_differ_or_be_missing(words):
    text = abstract("text", words=words)
    fingerprints = Fingerprints.of([(abstract("title", words=20), text)])
    assert row_found(fingerprints, "", text) == row_found(fingerprints, "Another one", text) == 0


def test_texts_that_share_a_part_are_not_copies():
    notice, stock = abstract("notice", words=60), "No abstract is available for this thesis."
    fingerprints = Fingerprints.of([("", f"{notice} {abstract(1)}"), ("", stock), ("Title", "")])
    for text in (f"{notice} {abstract(2)}", f"{abstract(3)} {stock}", "", "?!"):
        assert fingerprints.original_of("Title", text) is None


def test_numbers_tell_texts_apart_where_both_have_them():
    def scores(seed):
        return " ".join(f"team {random.Random(seed + n).randrange(99)} won" for n in range(20))

    fingerprints = Fingerprints.of([("", scores(0))])
    assert (row_found(fingerprints, "", scores(0)), row_found(fingerprints, "", scores(50))) == (
        0,
        None,
    )


@given(st.text(), st.text())
def test_any_text_is_its_own_copy(title, text):
    fingerprints = Fingerprints.of([(title, text)])
    assert fingerprints.original_of(title, text) == ((0, 1) if len(fingerprints.rows) else None)


def test_search_keys_are_shared_by_copies_and_by_few_others():
    chance = random.Random(0)
    for _ in range(200):
        words, other = ([str(chance.random()) for _ in range(200)] for _ in range(2))
        texts = words, words[:140] + other[:60], other
        own, of_copy, of_other = (set(search_keys(word_hashes(" ".join(text)))) for text in texts)
        assert (len(own & of_copy) >= 15, own & of_other) == (True, set())
    assert len(search_keys(word_hashes(""))) == 0
