from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.text.fingerprints import shingle_hashes, shingles, word_hashes

WORDS = st.lists(st.text("ab01é語", min_size=1, max_size=5), max_size=30)


def first_places(values):
    return [values.index(value) for value in values]


@given(WORDS, st.integers(1, 3))
def test_a_word_has_its_own_hash_wherever_it_stands(words, spaces):
    hashes = word_hashes((" " * spaces).join(words)).tolist()
    assert hashes == [word_hashes(word).item() for word in words]
    assert first_places(hashes) == first_places(words)


@given(WORDS.filter(bool))
def test_so_has_a_shingle(words):
    words = words + words[::-1] + words
    hashes = shingle_hashes(word_hashes(" ".join(words))).tolist()
    assert first_places(hashes) == first_places(shingles(words))
