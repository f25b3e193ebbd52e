"""Whose terms a list of subjects holds: the authors', an indexer's, or a run of each.

A small network scores each place at which the list could be cut, by the signs of the runs on both
sides and the habits of the source. benchmarks/train_judge.py learns its weights from true labels.
"""

import math
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import accumulate, compress, islice, pairwise, product, takewhile
from operator import not_
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kpcorpus.builders.cleaning.classifications import is_medline_indexing
from kpcorpus.builders.cleaning.habits.labels import FIRST, IN_TEXT, MIN_SOURCE_RECORDS
from kpcorpus.builders.cleaning.habits.traits import Finding, Habits, Kind, Tallies, Tally, Trait
from kpcorpus.builders.cleaning.own_text import OwnText, has_words, searchable
from kpcorpus.config.habits import Habit
from kpcorpus.dataset.languages import Scores

RULE, DOUBT_RULE = "index_term", "unsure_cut"
EVERY_LIST = "*"  # the trait that `index_terms = false` refuses

_LIKELY, _NEARLY_SURE = 0.55, 0.93  # to remove a term where more speaks for it, and elsewhere
_DOUBT = 0.25  # a probability further than this from 0 and 1 is not sure
_MIN_TERMS = 4  # fewer show nothing, unless they are in capitals
_STEM = 5  # letters
_IN_ORDER, _SAME_CASE = 2, 3  # the signs at whose lack a run breaks
_HEAD, _TAIL = slice(3), slice(-3, None)
# What is averaged over a source's lists: which terms, and the place of their sign.
_MEASURES = {
    "of first terms are in the text": (_HEAD, 0),
    "of first terms' words are in the title": (_HEAD, 1),
    "of last terms are in the text": (_TAIL, 0),
    "of terms are in order": (slice(1, None), _IN_ORDER),
    "of first terms are in capitals": (_HEAD, 7),
}
_RECURRING, _LONG = "of first terms recur", "of lists are long"
_SUSPECT = "of lists have a run in order or in capitals"
_PROFILE = *_MEASURES, _RECURRING, _LONG, _SUSPECT
_LONG_TERMS = 8
_MIN_SUSPECT, _MIN_RECURRING = 25, 75  # percent, for a source to be suspected of indexing
_USUAL_USE = 80  # the first two measures add up to more for authors, and to less for indexers
_MOSTLY = 70  # percent, for all of its lists to be


class Terms(NamedTuple):
    texts: Sequence[str]
    own: OwnText
    is_mixed: bool = False  # its export is known to join both kinds


def _has_capitals(terms: Sequence[str]) -> bool:
    """Whether a third of the terms, and at least two, are words in capitals."""
    return 3 * sum(term.isupper() and _shape(term)[2][0] for term in terms) >= max(len(terms), 6)


def in_runs(terms: Sequence[str]) -> list[int]:
    """The order in which to judge the terms. Where many in capitals are scattered, they go last."""
    closing = len(list(takewhile(str.isupper, reversed(terms))))
    is_scattered = 2 * closing < sum(map(str.isupper, terms)) and _has_capitals(terms)
    return sorted(range(len(terms)), key=lambda at: is_scattered and terms[at].isupper())


def has_suspect_run(terms: Sequence[str], own: OwnText) -> bool:
    """Whether terms that the text hardly uses are in capitals, or in alphabetical order."""
    capitals = {term for term in terms if term.isupper() and _shape(term)[2][0]}
    runs: list[Collection[str]] = [capitals] if len(capitals) >= min(len(terms), 2) else []
    folded = list(map(str.lower, terms))
    breaks = [at for at in range(1, len(terms)) if folded[at] <= folded[at - 1]]
    spans = pairwise([0, *breaks, len(terms)])
    runs += (terms[start:end] for start, end in spans if end - start >= _MIN_TERMS)
    return any(2 * sum(map(own.uses, run)) <= len(run) for run in runs)


@lru_cache(maxsize=2**14)
def _shape(term: str) -> tuple[str, list[str], tuple[float, ...]]:
    """The term in lower case, the stems of its words, and its own signs, with its case first."""
    folded, words = searchable(term), term.replace("-", " ").split() or [term]
    in_capitals = term.isupper() and sum(map(str.isalpha, term)) > _STEM
    is_phrase = len(words) > 1 and not term.isupper() and term[0].isupper()
    is_titled = is_phrase and words[-1][0].isupper()
    case = in_capitals, term[0].islower(), is_titled, is_phrase and not is_titled
    others = term.isupper(), min(len(words), 5) / 4, ", " in term, "(" in term, term.isascii()
    return folded, [word[:_STEM].lower() for word in words], (*case, *others, folded[-1] == "s")


def _signs(terms: Sequence[str], own: OwnText) -> Iterator[tuple[float, ...]]:
    text, title, shapes = own.searched, searchable(" ".join(own.titles)), list(map(_shape, terms))
    keys = ["".join(stems).rstrip("s") for _, stems, _ in shapes]
    last, seen = {key: at for at, key in enumerate(keys)}, set()
    before, case_before = "", shapes[0][2][:2]
    for at, (folded, stems, shape) in enumerate(shapes):
        used = sum([stem in text for stem in stems]) / len(stems)
        yield (
            used == 1 and has_words(text, folded),
            used and sum([stem in title for stem in stems]) / len(stems),
            *(folded > before, shape[:2] == case_before, used),
            *(keys[at] in seen, last[keys[at]] > at, *shape),
        )
        before, case_before = folded, shape[:2]
        seen.add(keys[at])


def traits(terms: Sequence[str], own: OwnText) -> Iterator[Trait]:
    """The signs of each are a percentage."""
    is_suspect = bool(terms) and has_suspect_run(terms, own)
    if len(terms) >= _MIN_TERMS or (is_suspect and len(terms) > 1):
        signs = list(_signs(terms, own))
        for measure, (part, sign) in _MEASURES.items():
            yield Trait(Kind.LIST, measure, round(100 * fmean([row[sign] for row in signs[part]])))
        yield Trait(Kind.LIST, _SUSPECT, 100 * is_suspect)
        yield Trait(Kind.LIST, _LONG, 100 * (len(terms) >= _LONG_TERMS))


def learn(lists: Tallies, subjects: Tallies) -> Iterator[Finding]:
    if lists.records < MIN_SOURCE_RECORDS:
        return
    shares = {tally.text: fmean(tally.by_signs.elements()) for tally in lists.recurring}
    recurring = sum(tally.count(FIRST) for tally in subjects.recurring)
    shares[_RECURRING] = 100 * recurring / max(recurring + subjects.rare.count(FIRST), 1)
    if shares[_SUSPECT] < _MIN_SUSPECT and shares[_RECURRING] < _MIN_RECURRING:
        return
    for measure, share in shares.items():
        text = f"{round(share / 10) * 10}% {measure}"
        yield Finding(Habit.SUBJECT_LISTS, Tally(text, lists.recurring[0].by_signs))
    for tally in subjects.recurring:
        if tally.share(IN_TEXT) < 0.5 and tally.records >= lists.records / 100:
            yield Finding(Habit.INDEX_TERMS, tally)


def profile(habits: Habits) -> dict[str, int]:
    """A suspected source's percentage for each measure. Any other source has none."""
    tenths = product(_PROFILE, range(0, 101, 10)) if Habit.SUBJECT_LISTS in habits.sorts else ()
    found = {name: n for name, n in tenths if habits.has(Habit.SUBJECT_LISTS, f"{n}% {name}")}
    return found if len(found) == len(_PROFILE) else {}


def features(lists: Sequence[Terms], habits: Habits) -> Scores:
    """A row for each term, in sixteenths, so that no sum depends on the batch or the machine."""
    signs = np.array([row for terms, own, _ in lists for row in _signs(terms, own)], dtype=float)
    recurs = [habits.has(Habit.INDEX_TERMS, term) for terms, *_ in lists for term in terms]
    signs = np.rint(np.column_stack([signs, recurs]) * 16)
    totals = np.vstack([np.zeros(signs.shape[1]), signs.cumsum(axis=0)])
    at, sizes = np.arange(len(signs)), [len(terms) for terms, *_ in lists]
    opens_list = np.isin(at, np.cumsum([0, *sizes]))

    def runs(opens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bounds, run = np.append(np.flatnonzero(opens), len(at)), opens.cumsum() - 1
        return bounds[run], bounds[run + 1]

    first, last = runs(opens_list)
    before = np.maximum(at - 1, first)
    spans = [(first, at), (at, last), (before, at), (at, np.minimum(at + 3, last))]
    columns = [signs]
    for sign in _IN_ORDER, _SAME_CASE:
        start, end = runs(opens_list | (signs[:, sign] == 0))
        breaks = 16 * (at - first) - (totals[at, sign] - totals[first, sign])
        counts = end - at, at - start[before], last - end
        columns += [*(np.floor(8 * np.sqrt(count)) for count in counts), np.minimum(breaks, 32)]
        spans.append((at, end))
    for start, end in spans:
        columns.append((totals[end] - totals[start]) // np.maximum(end - start, 1)[:, None])
    columns += [np.floor(8 * np.sqrt(count)) for count in (at - first, last - at)]
    columns += [16 * (at - first <= count) for count in (0, 1, 2)]
    columns.append(np.repeat([16 * each.is_mixed for each in lists], sizes))
    shares = [share // 5 + 2 for share in profile(habits).values()] or [0] * len(_PROFILE)
    columns.append(np.tile([*shares, 16 * any(shares), 16], (len(at), 1)))
    return np.asarray(np.column_stack(columns) / 16)


@cache
def weights() -> tuple[Scores, Scores]:
    layers = tomllib.loads(files(__package__).joinpath("judge.toml").read_text("utf-8"))
    return np.array(layers["hidden"]).T / 256, np.array(layers["output"]).T / 256


def chances(lists: Sequence[Terms], habits: Habits) -> Iterator[list[float]]:
    """For each term of each list, the probability that an indexer gave it."""
    hidden, output = weights()
    # Against there being none, the odds that an indexer's run starts at a term, or ends before it.
    odds = np.exp(np.minimum(np.maximum(features(lists, habits) @ hidden, 0) @ output, 200))
    rows, shares = iter(odds.tolist()), list(profile(habits).values())
    # A whole source shows best whose its first terms are, and the network trusts that too little.
    prior = math.exp(min((_USUAL_USE - shares[0] - shares[1]) / 10, 2.5)) if shares else 1
    for terms, *_ in lists:
        starts, ends = map(list, zip(*islice(rows, len(terms)), strict=True))
        starts[0] *= prior
        later = [*accumulate(ends[:0:-1], initial=0.0)][::-1]
        total = 1 + sum(starts) + later[0]
        yield [(a + b) / total for a, b in zip(accumulate(starts), later, strict=True)]


def is_judged(terms: Terms, habits: Habits, shares: Mapping[str, int]) -> bool:
    """Whether a list gives cause. Most do not. Less is enough where most of its source's do."""
    if shares and max(shares[_SUSPECT], shares[_RECURRING]) >= _MOSTLY:
        recurring = sum(habits.has(Habit.INDEX_TERMS, text) for text in terms.texts)
        if terms.texts[-1].isupper() or (recurring > 1 and len(terms.texts) >= _MIN_TERMS):
            return True
    return terms.is_mixed or has_suspect_run(terms.texts, terms.own)


def verdicts(lists: Sequence[Terms], habits: Habits) -> Iterator[list[str | None]]:
    """For each term of each list, the rule that removes it, if any."""
    shares = profile(habits)
    judged = [is_judged(terms, habits, shares) for terms in lists]
    all_chances = chances(list(compress(lists, judged)), habits)
    for terms, is_chosen in zip(lists, judged, strict=True):
        texts, is_index = terms.texts, [False] * len(terms.texts)
        if is_chosen:
            found = next(all_chances)
            if terms.is_mixed and any(_DOUBT < chance < 1 - _DOUBT for chance in found):
                yield [DOUBT_RULE] * len(texts)
                continue
            is_index = _index_terms(terms, found, habits)
        # Without a profile the network misses MeSH, and with one it may cut inside its alphabet.
        head = [text.lower() for text in texts[: [*is_index, True].index(True) + 1]]
        is_informed = (shares or terms.is_mixed) and head != sorted(head)
        if is_medline_indexing(compress(texts, map(not_, is_index)) if is_informed else texts):
            lower = sum(map(str.islower, texts)) > 1  # MeSH is capitalised
            is_index = [
                a or not (lower and b.islower()) for a, b in zip(is_index, texts, strict=True)
            ]
        yield [RULE if is_removed else None for is_removed in is_index]


def _index_terms(terms: Terms, found: Sequence[float], habits: Habits) -> list[bool]:
    """A doubtful deletion is worse than none, so a likely one needs a second sign."""
    texts, has_capitals = terms.texts, _has_capitals(terms.texts)
    is_backed = terms.is_mixed or (has_capitals and not texts[0].isupper())
    if Habit.SUBJECT_LISTS in habits.sorts:
        is_backed |= texts[-1].isupper() or any(habits.has(Habit.INDEX_TERMS, t) for t in texts)
    return [
        # No indexer writes some terms in capitals and some not.
        chance > (_LIKELY if is_backed else _NEARLY_SURE) and (text.isupper() or not has_capitals)
        for text, chance in zip(texts, found, strict=True)
    ]
