from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kpcorpus.dataset.reader import read_data
from kpcorpus.train.scoring.groups import groups_of


def grouped(column, values):
    rows = [{"abstract": "Silt.", "keyphrases": [], "language": "en", column: v} for v in values]
    return groups_of(read_data(rows).examples, "length" if column == "abstract" else column)


@pytest.mark.parametrize(
    ("column", "values", "sizes"),
    [
        (
            "date",
            ["2021-03-04", "May 2019", None, "2021", "n.d."],
            {"2019": 1, "2021": 2, "(none)": 2},
        ),
        ("date", ["2019-03-04", "2019-01-09", "2019-03"], {"2019-01": 1, "2019-03": 2}),
        ("year", range(2000, 2010), {f"{y}–{y + 1}": 2 for y in range(2000, 2010, 2)}),
        (
            "captured_at",
            [datetime(y, 1, 1, tzinfo=UTC) for y in (2021, 2020)],
            {"2020": 1, "2021": 1},
        ),
        (
            "abstract",
            ["a " * n for n in range(5, 15)],
            {f"{n}–{n + 1}": 2 for n in range(5, 15, 2)},
        ),
        ("abstract", ["河流生态", "a b"], {"2": 1, "4": 1}),
        ("length", ["long", "short", "short"], {"short": 2, "long": 1}),
        ("pages", map(str, range(100)), {f"{n}–{n + 19}": 20 for n in range(0, 100, 20)}),
        ("grade", range(7), dict.fromkeys("0123456", 1)),
        ("source", map(str, range(10, 40)), dict.fromkeys(map(str, range(10, 40)), 1)),
    ],
)
def test_dates_and_measures_make_ranges_in_order_and_names_do_not(column, values, sizes):
    assert [(label, len(rows)) for label, rows in grouped(column, values).items()] == [
        *sizes.items()
    ]


@given(st.lists(st.integers(1990, 2030) | st.just(2020), min_size=1, max_size=60))
def test_each_row_is_in_the_one_range_that_holds_its_year(years):
    groups = grouped("date", years)
    assert len(groups) <= 5
    assert sorted(row for rows in groups.values() for row in rows) == list(range(len(years)))
    for year in set(years):
        [label] = [label for label in groups if int(label[:4]) <= year <= int(label[-4:])]
        assert {row for row, own in enumerate(years) if own == year} <= set(groups[label])
