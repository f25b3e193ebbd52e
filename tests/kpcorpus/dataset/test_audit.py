import random
from collections import Counter
from statistics import fmean

import pytest
from sklearn.metrics import cohen_kappa_score

from kpcorpus.dataset.audit import Judged, agreement, allocate, checked
from kpcorpus.dataset.stats import Checked

ALL = ("site", "en")


def test_kappa_is_scikit_learns_on_random_sheets():
    chance = random.Random(1)
    for _ in range(40):
        first = [True, False, *(chance.random() < 0.8 for _ in range(chance.randrange(60)))]
        slips = chance.random()
        second = [mark != (chance.random() < slips) for mark in first]
        rows = [Judged(ALL, {"a": a, "b": b}) for a, b in zip(first, second, strict=True)]
        alone = [Judged(ALL, {"b": False}), Judged(ALL, {"c": True})]
        found = checked(rows + alone, ["a", "b", "c"], {ALL: 500})
        assert (found.coefficient, found.shared) == ("cohen", len(first))
        assert found.kappa == pytest.approx(cohen_kappa_score(first, second))


def test_three_checkers_with_gaps_get_alpha():
    marks = ["yyy", "yyn", "nn-", "-yy"]
    rows = [
        {name: m == "y" for name, m in zip("abc", row, strict=True) if m != "-"} for row in marks
    ]
    # Of 10 marks, 7 are yes, and the one row that differs gives a coincidence of 1.
    assert agreement(rows) == ("krippendorff", pytest.approx(1 - 9 * 1 / (7 * 3)))


@pytest.mark.parametrize("checkers", ["ab", "abc"])
def test_marks_that_are_all_alike_have_no_coefficient(checkers):
    found = checked([Judged(ALL, dict.fromkeys(checkers, True))] * 5, checkers, {ALL: 9})
    assert (found.kappa, found.agreed, found.share) == (None, 5, 1)
    assert "undefined" in found.agreement


def test_a_disagreement_counts_half_until_it_is_settled():
    rows = [Judged(ALL, {"a": n >= 5, "b": n < 30}) for n in range(50)]
    found = checked(rows, "ab", {ALL: 1000})
    assert [one.share for one in (*found.checkers, found)] == [0.9, 0.6, 0.75]
    assert (found.right, found.disputed, found.kappa) == (37.5, 25, pytest.approx(-4 / 21))
    for row in rows:
        row.settled_as = row.votes["a"] if row.is_disputed else None
    settled = checked(rows, "ab", {ALL: 1000})
    assert (settled.right, settled.disputed, settled.kappa) == (45, 0, found.kappa)


def test_a_sample_covers_every_source_and_language_and_holds_each_smaller_one():
    chance = random.Random(2)
    for _ in range(30):
        pairs = [(chance.choice("abcdef"), chance.choice("uvwxyz")) for _ in range(12)]
        sizes = {pair: chance.choice([1, 2, 30, 5000]) for pair in pairs}
        names, before = {name for pair in sizes for name in pair}, Counter()
        for wanted in range(1, 40):
            drawn = allocate(sizes, wanted)
            assert before <= drawn <= Counter(sizes)
            assert drawn.total() == min(wanted, sum(sizes.values()))
            assert wanted < len(names) - 1 or {name for pair in drawn for name in pair} == names
            assert wanted < len(sizes) or drawn.keys() == sizes.keys()
            before = drawn
    assert list(allocate({("a", "en"): 6000, ("a", "fr"): 3000}, 90).values()) == [60, 30]


def test_the_estimate_is_unbiased_and_its_interval_holds():
    sizes = {("big", "en"): 9000} | {(f"small{n}", "fr"): 50 for n in range(20)}
    chance, truth, estimates = random.Random(3), 0.9 * 0.9 + 0.1 * 0.2, []
    for _ in range(200):
        rows = [
            Judged(one, {"a": chance.random() < (0.9 if one[0] == "big" else 0.2)})
            for one in allocate(sizes, 60).elements()
        ]
        estimates.append(checked(rows, "a", sizes))
    assert fmean(one.share for one in estimates) == pytest.approx(truth, abs=0.01)
    assert fmean(one.right / one.rows for one in estimates) < 0.7
    assert fmean(one.interval[0] < truth < one.interval[1] for one in estimates) > 0.94
    assert checked([Judged(("big", "en"), {"a": True})], "a", sizes).coverage == 0.9


def test_the_figures_of_an_earlier_release_keep_their_interval():
    assert Checked(rows=5, right=1).interval == pytest.approx((0.036, 0.624), abs=0.001)
