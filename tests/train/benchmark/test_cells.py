import numpy as np
import pytest

from kpcorpus.train.benchmark.cells import corrected_p_values
from kpcorpus.train.scoring.protocols import protocol_named


def p_values(*systems):
    """Each system is one score for each document."""
    tables = {str(n): np.reshape(scores, (-1, 1, 1)) * 1.0 for n, scores in enumerate(systems)}
    found = corrected_p_values({"test": tables}, ([0], [0]), protocol_named("papyrus"))
    return [float(p_value) for (p_value,) in found.values()]


@pytest.mark.parametrize(("wins", "exact"), [(0, 1), (1, 1), (3, 1 / 4), (6, 1 / 32)])
def test_one_comparison_is_the_exact_sign_test(wins, exact):
    assert p_values(np.arange(10) < wins, np.zeros(10)) == [pytest.approx(exact, abs=0.02)]


def test_equal_systems_are_seldom_told_apart_however_many_there_are():
    random = np.random.default_rng(0)
    tables = [random.random((6, 30)) for _ in range(40)]
    assert sum(min(p_values(*systems)) < 0.05 for systems in tables) <= 4
    assert sum(min(p_values(a, b)[0] for a in t[:3] for b in t[3:]) < 0.05 for t in tables[:12]) > 1


def test_a_large_table_still_shows_a_clear_difference():
    systems = np.random.default_rng(0).random((20, 100))
    systems[0] += 0.5
    assert max(p_values(*systems)[:19]) < 0.001
