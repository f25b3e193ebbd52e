from kpcorpus.wording import counted, listed


def test_a_noun_and_its_verb_agree_with_the_number():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [counted(n, "copy is", "copies are") for n in (1, 2)] == ["1 copy is", "2 copies are"]


def test_a_long_list_is_cut_short():
    assert [listed("abc", most) for most in (2, 3)] == ["a, b and 1 more", "a, b, c"]
