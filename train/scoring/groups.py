"""Rows that are scored apart: by a column's values or ranges, or for holding their own answer."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.text.matching import tokens

Groups = dict[str, list[int]]  # the places of each group's rows, by its label

NO_VALUE = "(none)"
LENGTH = "length"  # the words of the abstract, unless DATA has such a column

_FIELDS = [field.name for field in fields(Example) if field.name != "other_columns"]
_RANGES = 5
_MOST_CLASSES = 20  # more different numbers than this are a measure, not the codes of classes
_DATE_COLUMNS = ("date", "year")
_ISO_MONTH = re.compile(r"([12]\d{3})-(?:0[1-9]|1[0-2])(?=$|-\d\d)")
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?=\d{4}$|\D|$)")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?(?:e-?\d\d?)?")

_LABEL = re.compile(
    r"(?:key[ -]*(?:words?|phrases)|index terms|mots?[ -]+cl[eé]f?s?|pala[bv]ras?[ -]+c[hl]aves?"
    r"|parole chiave|paraules clau|schl(?:ag|üssel)w[oö]rte?r?|trefwoorden|słowa kluczowe"
    r"|anahtar \w+ler|kata kunci|ключевые слова|关键词|キーワード)"
    r"(?: *[:：.–—-]|\n| {2})"
)
_LIST_WORDS = 30  # after a label
_UNLABELLED = 3  # keyphrases in a row, which prose would end with "and"


def groups_of(examples: Sequence[Example], column: str) -> Groups:
    """Group rows by a column: dates and measures into ranges, other values largest group first.

    A row with several values, as in `categories`, counts for each.
    """
    values = [_values(example, column) for example in examples]
    distinct = {value for own in values for value in own}
    if not distinct:
        return {NO_VALUE: list(range(len(examples)))}
    if (column in _DATE_COLUMNS and any(map(_YEAR.search, distinct))) or all(
        map(_ISO_MONTH.match, distinct)
    ):
        return _by_date(values, distinct)
    is_measure = column == LENGTH or len(distinct) > _MOST_CLASSES
    if is_measure and column not in _FIELDS and all(map(_NUMBER.fullmatch, distinct)):
        return _ranges([list(map(float, own)) for own in values], "{:.15g}".format)
    return largest_first([own or [NO_VALUE] for own in values])


def checked_columns(examples: Sequence[Example], by: str | Sequence[str]) -> list[str]:
    """List the columns of `--by`, refusing a misspelt one, which would give a single group."""
    columns = [by] if isinstance(by, str) else list(by)
    for column in columns:
        others = (name for row in examples for name in row.other_columns)
        if column not in (known := dict.fromkeys([*_FIELDS, LENGTH, *others])):
            raise unknown_choice("column", column, known)
        if not any(_values(example, column) for example in examples):
            raise UsageError(f"--by {column}: no row has a value in that column.")
    return columns


def largest_first(values: Sequence[Sequence[str]]) -> Groups:
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for row, own in enumerate(values):
        for value in own:
            groups[value].append(row)
    return dict(sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])))


def _values(example: Example, column: str) -> list[str]:
    if column == LENGTH and LENGTH not in example.other_columns:
        return [str(len(tokens(example.abstract)))]
    value = getattr(example, column) if column in _FIELDS else example.other_columns.get(column)
    values = value if isinstance(value, list | tuple) else [value]
    return list(dict.fromkeys(str(each) for each in values if each not in (None, "")))


def _by_date(values: Sequence[Sequence[str]], distinct: set[str]) -> Groups:
    """Group rows by years or, where all dates are of one year and have a month, by months."""
    years = {year[0] for year in map(_YEAR.search, distinct) if year}
    unit = _ISO_MONTH if len(years) == 1 and all(map(_ISO_MONTH.match, distinct)) else _YEAR
    return _ranges([[found[0] for found in map(unit.search, own) if found] for own in values], str)


def _ranges(values: Sequence[Sequence[Any]], written: Callable[[Any], str]) -> Groups:
    """Group rows into a few ranges of about equal size. No value is in two ranges."""
    counts = sorted(Counter(value for own in values for value in own).items())
    left, size = sum(count for _, count in counts), 0
    spans: list[list[Any]] = []
    for value, count in counts:
        # The last range is full if it is nearer to its share without this value than with it.
        ranges_left = _RANGES - len(spans) + 1
        if not spans or len(counts) <= _RANGES or size + count / 2 > (size + left) / ranges_left:
            spans.append([value, value])
            size = 0
        spans[-1][1] = value
        size, left = size + count, left - count
    starts = [first for first, _ in spans]
    labels = ["–".join(dict.fromkeys(map(written, span))) for span in spans]
    groups: Groups = {label: [] for label in (*labels, NO_VALUE)}
    for row, own in enumerate(values):
        for label in {labels[bisect_right(starts, value) - 1] for value in own} or {NO_VALUE}:
            groups[label].append(row)
    return {label: rows for label, rows in groups.items() if rows}


def holds_keyword_list(example: Example) -> bool:
    """True if the text lists its gold keyphrases, after "Keywords:" or one after another."""
    lowered = example.abstract.lower()
    gold = {f" {' '.join(words)} " for words in map(tokens, example.keyphrases) if words}
    for label in _LABEL.finditer(lowered):
        following = f" {' '.join(tokens(lowered[label.end() :][:1000])[:_LIST_WORDS])} "
        if gold and sum(phrase in following for phrase in gold) >= min(2, len(gold) / 2):
            return True
    return _most_in_a_row(lowered, gold) >= max(_UNLABELLED, 0.8 * len(gold))


def _most_in_a_row(text: str, phrases: set[str]) -> int:
    """Count the longest run of different phrases with only punctuation between them."""
    most, run = 0, set[str]()
    for item in re.split(r"[,;:.·•|\n，；、：。]", text):
        words = f" {' '.join(tokens(item))} " if len(item) < 200 else "-"
        if words in phrases:
            run.add(words)
            most = max(most, len(run))
        elif words.strip():
            run = set()
    return most
