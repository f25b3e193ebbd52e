import shlex

import pytest

from kpcorpus.wording import command_line, counted, listed


def test_a_noun_and_its_verb_agree_with_the_number():
    assert [counted(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [counted(n, "copy is", "copies are") for n in (1, 2)] == ["1 copy is", "2 copies are"]


def test_a_long_list_is_cut_short():
    assert [listed("abc", most) for most in (2, 3)] == ["a, b and 1 more", "a, b, c"]


@pytest.mark.parametrize(
    ("argument", "typed"),
    [
        ("thèses/a.csv", "thèses/a.csv"),
        (r"C:\My corpus", r'"C:\My corpus"'),
        ("https://x.invalid/?a=1&b=2", '"https://x.invalid/?a=1&b=2"'),
        ("$(date)", "'$(date)'"),
        ("a\\", "'a\\'"),
    ],
)
def test_a_command_is_quoted_for_any_shell_where_that_is_possible(argument, typed):
    assert command_line("run", argument) == f"kpcorpus run {typed}"
    assert shlex.split(typed) == [argument]
