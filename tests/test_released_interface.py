"""tests/released/interface.txt lists what programs may rely on. It only ever grows."""

from harness.interface import interface, released


def test_nothing_released_is_gone():
    assert released() - interface() == set()


def test_every_addition_is_listed():
    assert interface() - released() == set(), "add them with: python -m harness.interface"
