"""Whose terms a list of subjects holds: the authors', an indexer's, or a run of each.

A small network scores each place at which the list could be cut, by the signs of the runs on both
sides. benchmarks/train_judge.py learns its weights from true labels. One list is often ambiguous,
so the scores are weighed by its source's `Profile`, which habits/index_terms.py learns.
"""

import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import compress, pairwise, product, takewhile
from operator import not_
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kpcorpus.builders.cleaning.classifications import is_medline_indexing
from kpcorpus.builders.cleaning.habits.traits import Habits
from kpcorpus.builders.cleaning.own_text import OwnText, has_words, searchable
from kpcorpus.config.habits import Habit
from kpcorpus.dataset.languages import Scores

RULE, DOUBT_RULE = "index_term", "unsure_cut"
EVERY_LIST = "*"  # the trait that `index_terms = false` refuses

# The kinds of list, and their percentages in a source that shows none.
KINDS = [f"of lists {kind}" for kind in ("are the authors' alone", "are an indexer's alone",
         "end with an indexer's terms", "begin with an indexer's terms")]  # fmt: skip
_USUAL, _WHEN_MIXED = (100, 1, 8, 1), (20, 30, 50, 0)
_RAREST = 1  # percent: no kind and no style is ruled out
_INDEXER_FIRST = 0.02  # a factor, since an indexer's second vocabulary can look like authors' terms
CASES = [f"of terms in {case} come late" for case in ("capitals", "lower case", "title case",
         "sentence case", "initials", "one word")]  # fmt: skip
_CAPITALS, _LOWER_CASE, _TITLE_CASE, _SENTENCE_CASE = range(4)
ANY_CASE = "of terms come late"
# The styles of a list, and their percentages among authors' lists in four databases.
STYLES = {f"of indexed lists {style}": usual for style, usual in {
    "are short": 70, "are in alphabetical order": 60, "have a common term": 15,
    "are mostly in their texts": 55, "are in capitals": 10, "are in lower case": 35,
    "are in title case": 10}.items()}  # fmt: skip
_SHORT = 5  # terms
_MAX_STYLE_ODDS = 3  # since a source's authors may have its indexer's style
STEP = 5  # percent
_LIKELY, _SURE = 0.55, 0.75
_MIN_RUN = 4  # fewer terms are often in order by chance
_STEM = 5  # letters
_IN_ORDER, _SAME_CASE, _IS_NEW = range(3)  # the signs at whose lack a run breaks


class SubjectList(NamedTuple):
    texts: Sequence[str]
    own: OwnText
    is_mixed: bool = False  # its export is known to join both kinds


class Use(NamedTuple):
    """A term, and how its record's own text uses it."""

    term: str
    is_in_text: bool
    in_text: float  # the share of its words
    in_title: float


class Profile(NamedTuple):
    """What is known of a source that is suspected of indexing. Any other has no percentages."""

    percentages: dict[str, int]
    is_common: Callable[[str], bool]  # whether a term recurs as an indexer's do

    @classmethod
    def of(cls, habits: Habits) -> Self:
        names = [*KINDS, *CASES, ANY_CASE, *STYLES] * (Habit.SUBJECT_LISTS in habits.sorts)
        steps = product(names, range(0, 101, STEP))
        found = {name: n for name, n in steps if habits.has(Habit.SUBJECT_LISTS, f"{n}% {name}")}
        sorts = Habit.INDEX_TERMS, Habit.CLASSIFICATIONS, Habit.SITE_LABELS
        return cls(found, lambda term: bool(found) and any(habits.has(s, term) for s in sorts))


@lru_cache(maxsize=2**14)
def _shape(term: str) -> tuple[str, list[str], int, tuple[float, ...]]:
    """Give the term in lower case, its words' stems, its place in `CASES`, and its own signs."""
    folded, words = searchable(term), term.replace("-", " ").split() or [term]
    in_capitals = term.isupper() and sum(map(str.isalpha, term)) > _STEM
    is_phrase = len(words) > 1 and not term.isupper() and term[0].isupper()
    is_titled = is_phrase and words[-1][0].isupper()
    case = in_capitals, term[0].islower(), is_titled, is_phrase and not is_titled, term.isupper()
    has_acronym = not in_capitals and any(word[1:2].isupper() for word in words)
    others = min(len(words), 5) / 4, ", " in term, "(" in term, term.isascii(), folded[-1] == "s"
    stems = [word[:_STEM].lower() for word in words]
    return folded, stems, (*case, True).index(True), (*case, has_acronym, *others)


def case_of(term: str) -> int:
    return _shape(term)[2]


def _is_in_capitals(term: str) -> bool:
    return term.isupper() and case_of(term) == _CAPITALS


def in_runs(terms: Sequence[str]) -> list[int]:
    """Order the terms for judging. Where many in capitals are scattered, they go last."""
    closing = len(list(takewhile(str.isupper, reversed(terms))))
    is_scattered = 2 * closing < sum(map(str.isupper, terms))
    is_scattered &= 3 * sum(map(_is_in_capitals, terms)) >= max(len(terms), 6)
    return sorted(range(len(terms)), key=lambda at: is_scattered and terms[at].isupper())


def has_suspect_run(terms: Sequence[str], own: OwnText) -> bool:
    """Tell whether terms that the text hardly uses are in capitals, or in alphabetical order."""
    capitals = set(filter(_is_in_capitals, terms))
    runs: list[Collection[str]] = [capitals] if len(capitals) >= min(len(terms), 2) else []
    folded = list(map(str.lower, terms))
    breaks = [at for at in range(1, len(terms)) if folded[at] <= folded[at - 1]]
    spans = pairwise([0, *breaks, len(terms)])
    runs += (terms[start:end] for start, end in spans if end - start >= _MIN_RUN)
    return any(2 * sum(map(own.uses, run)) <= len(run) for run in runs)


def uses(terms: Sequence[str], own: OwnText) -> list[Use]:
    text, title, found = own.searched, searchable(" ".join(own.titles)), []
    for term in terms:
        folded, stems, *_ = _shape(term)
        in_text = sum([stem in text for stem in stems]) / len(stems)
        in_title = in_text and sum([stem in title for stem in stems]) / len(stems)
        found.append(Use(term, in_text == 1 and has_words(text, folded), in_text, in_title))
    return found


def _signs(terms: Sequence[Use], profile: Profile) -> Iterator[tuple[float, ...]]:
    shapes, late = [_shape(use.term) for use in terms], profile.percentages
    keys = ["".join(stems).rstrip("s") for _, stems, *_ in shapes]
    last, seen = {key: at for at, key in enumerate(keys)}, set()
    before, case_before = "", min(shapes[0][2], 2)
    for at, (folded, _, case, own) in enumerate(shapes):
        order = folded > before, min(case, 2) == case_before
        repeats = keys[at] not in seen, last[keys[at]] > at
        lateness = (late.get(CASES[case], 0) - late.get(ANY_CASE, 0)) / 25
        yield *order, *repeats, lateness, profile.is_common(terms[at].term), *terms[at][1:], *own
        before, case_before = folded, min(case, 2)
        seen.add(keys[at])


def features(lists: Sequence[Sequence[Use]], profile: Profile) -> Scores:
    """Give each term a row, in sixteenths, so that no sum depends on the batch or the machine."""
    signs = np.rint(16 * np.array([row for own in lists for row in _signs(own, profile)], float))
    totals = np.vstack([np.zeros(signs.shape[1]), signs.cumsum(axis=0)])
    at = np.arange(len(signs))
    opens_list = np.isin(at, np.cumsum([0, *map(len, lists)]))

    def runs(opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bounds, run = np.append(np.flatnonzero(opens), len(at)), opens.cumsum() - 1
        return bounds[run], bounds[run + 1]

    first, last = runs(opens_list)
    before = np.maximum(at - 1, first)
    spans = [(first, at), (at, last), (before, at), (at, np.minimum(at + 3, last))]
    columns, counts = [signs], [at - first, last - at]
    for sign in _IN_ORDER, _SAME_CASE, _IS_NEW:
        start, end = runs(opens_list | (signs[:, sign] == 0))
        columns.append(np.minimum(16 * (at - first) - (totals[at] - totals[first])[:, sign], 32))
        counts += end - at, at - start[before], last - end
        spans.append((at, end))
    columns += [(totals[b] - totals[a]) // np.maximum(b - a, 1)[:, None] for a, b in spans]
    columns += [np.floor(8 * np.sqrt(count.clip(max=25))) for count in counts]
    columns += [16 * (at - first <= count) for count in (0, 1, 2)]
    columns.append(np.tile([16 * bool(profile.percentages), 16], (len(at), 1)))
    return np.asarray(np.column_stack(columns) / 16)


@cache
def weights() -> tuple[Scores, Scores]:
    """Give the two layers, with a row for each unit."""
    layers = tomllib.loads(files(__package__).joinpath("judge.toml").read_text("utf-8"))
    return np.array(layers["hidden"]) / 256, np.array(layers["output"]) / 256


def likelihoods(lists: Sequence[Sequence[Use]], profile: Profile) -> list[Scores]:
    """Give, against no cut, the odds that an indexer's run starts at a term, or ends before it."""
    hidden, output = weights()
    # The operator @ would start a thread on every core, and keep them all spinning.
    units = np.einsum("tf,uf->tu", features(lists, profile), hidden).clip(min=0)
    odds = np.exp(np.einsum("tu,ou->to", units, output).clip(max=200))
    starts = np.cumsum([0, *map(len, lists)])
    odds[:, 1] *= _INDEXER_FIRST
    odds[starts[:-1], 1] = 0
    return np.split(odds, starts[1:-1])


def styles_of(lists: Sequence[Sequence[Use]], profile: Profile) -> NDArray[np.bool]:
    """Give each list a row that says which of the `STYLES` it has."""
    rows = []
    for own in lists:
        terms = [use.term for use in own]
        cases = Counter(map(case_of, terms))
        breaks = sum(a >= b for a, b in pairwise(map(str.lower, terms)))
        rows.append(
            (
                len(terms) <= _SHORT,
                4 * breaks < max(len(terms) - 1, 1),
                any(map(profile.is_common, terms)),
                2 * sum(use.is_in_text for use in own) > len(terms),
                all(map(str.isupper, terms)),
                2 * cases[_LOWER_CASE] >= len(terms),
                cases[_TITLE_CASE] > cases[_LOWER_CASE] + cases[_SENTENCE_CASE],
            )
        )
    return np.array(rows, bool).reshape(-1, len(STYLES))


def style_odds(styles: NDArray[np.bool], percentages: Mapping[str, int]) -> Scores:
    """Give the odds, by its styles alone, that each list has an indexer's terms.

    The styles go together, so that their product would be too sure without the root.
    """
    usual = np.array(list(STYLES.values()))
    own = np.clip([percentages.get(*one) for one in STYLES.items()], _RAREST, 100 - _RAREST)
    odds = np.where(styles, own / usual, (100 - own) / (100 - usual)).prod(axis=1)
    return np.asarray(np.sqrt(odds).clip(max=_MAX_STYLE_ODDS))


def chances(lists: Sequence[SubjectList], profile: Profile) -> Iterator[Scores]:
    """Give each term of each list the probability that an indexer gave it."""
    shares = [max(profile.percentages[kind], _RAREST) for kind in KINDS if profile.percentages]
    used = [uses(texts, own) for texts, own, _ in lists]
    by_style = style_odds(styles_of(used, profile), profile.percentages)
    for terms, odds, fit in zip(lists, likelihoods(used, profile), by_style, strict=True):
        authors, indexed, *joined = shares or (_WHEN_MIXED if terms.is_mixed else _USUAL)
        odds[0] *= indexed
        odds[1:] *= joined
        starts, ends = odds.cumsum(axis=0).T
        yield (starts + ends[-1] - ends) / (authors / fit + starts[-1] + ends[-1])


def verdicts(lists: Sequence[SubjectList], habits: Habits) -> Iterator[list[str | None]]:
    """Give each term of each list the rule that removes it, if any. Most lists give no cause."""
    profile = Profile.of(habits)
    judged = [
        bool(profile.percentages) or is_mixed or has_suspect_run(texts, own)
        for texts, own, is_mixed in lists
    ]
    found = chances(list(compress(lists, judged)), profile)
    for (texts, _, is_mixed), is_judged in zip(lists, judged, strict=True):
        own = next(found).tolist() if is_judged else [0.0] * len(texts)
        if is_mixed and any(1 - _SURE < chance < _SURE for chance in own):
            yield [DOUBT_RULE] * len(texts)
            continue
        is_index = [chance > _LIKELY for chance in own]
        if is_medline_indexing(compress(texts, map(not_, is_index))):
            lower = sum(map(str.islower, texts)) > 1  # MeSH is capitalised
            is_index = [
                a or not (lower and b.islower()) for a, b in zip(is_index, texts, strict=True)
            ]
        yield [RULE if is_removed else None for is_removed in is_index]
