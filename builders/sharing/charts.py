"""The numbers behind each chart. The templates draw them as bars."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from kpcorpus.builders.sharing.profile import Language
from kpcorpus.dataset.stats import Stats

_MOST_COLUMNS = 36
_ASSIGNMENT_BINS = (1, 2, 3, 4, 5, 6, 11, 21, 51)
_OUTLYING_SHARE = 0.005  # of the rows at an end of a histogram, which share its last column


class Bar(NamedTuple):
    label: str
    value: int
    start: int = 0  # of a bar that does not rest on the axis


def funnel(stats: Stats) -> list[Bar]:
    """Each reason takes its bite out of what the larger ones have left."""
    bars, left = [], stats.records
    for reason, records in Counter(stats.dropped).most_common():
        left -= records
        bars.append(Bar(reason, records, left))
    return bars


def languages(by_code: Mapping[str, Language], most: int) -> list[Bar]:
    ranked = Counter({code: language.rows for code, language in by_code.items()}).most_common()
    if len(ranked) <= most:
        return [Bar(*pair) for pair in ranked]
    named, others = ranked[: most - 1], ranked[most - 1 :]
    rest = Bar(f"{len(others)} others", sum(rows for _, rows in others))
    return [*(Bar(*pair) for pair in named), rest]


def histogram(counts: Counter[int]) -> list[Bar]:
    """A column for each value or, where those are too many, for each of equal ranges."""
    if not counts:
        return []
    low, high = min(counts), max(counts)
    if high - low >= _MOST_COLUMNS:
        low, high = (_past_outliers(counts, reverse) for reverse in (False, True))
    width = ceil((high - low + 1) / _MOST_COLUMNS)
    return _binned(counts, range(low, high + 1, width))


def assignments(by_code: Mapping[str, Language]) -> list[Bar]:
    """Distinct keyphrases, by the number of rows that have them."""
    times = Counter(rows for language in by_code.values() for rows in language.assignments.values())
    return _binned(times, [start for start in _ASSIGNMENT_BINS if start <= max(5, *times)])


def most_frequent(language: Language, most: int) -> list[Bar]:
    """Of the keyphrases that are in more than one row."""
    top = language.assignments.most_common(most)
    return [Bar(language.spellings[folded], rows) for folded, rows in top if rows > 1]


def _past_outliers(counts: Counter[int], reverse: bool) -> int:
    spare = _OUTLYING_SHARE * counts.total()
    for value in sorted(counts, reverse=reverse):
        spare -= counts[value]
        if spare < 0:
            break
    return value


def _binned(counts: Counter[int], starts: Sequence[int]) -> list[Bar]:
    """The first bin and the last take all that lies beyond them, and their labels say so."""
    edges = [min(starts[0], *counts), *starts[1:], max(starts[-1], *counts) + 1]
    return [
        Bar(
            _range_label(start, end - 1),
            sum(count for value, count in counts.items() if start <= value < end),
        )
        for start, end in pairwise(edges)
    ]


def _range_label(first: int, last: int) -> str:
    return f"{first}–{last}" if last > first else str(first)
