"""The terms of learning: a record's traits, their tallies over a source, and what they show."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from fnmatch import translate
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from kpcorpus.builders.cleaning.own_text import searchable
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.config.habits import Habit
from kpcorpus.records import Record
from kpcorpus.text.characters import caseless
from kpcorpus.text.fingerprints import fingerprint

MIN_RECORDS = 3  # for a trait to recur
_NUMBER = re.compile(r"[0-9]+")


class Kind(IntEnum):
    SCHEME = 0
    PLACE = 1
    SUBJECT = 2
    SEPARATOR = 3
    OPENING = 4
    CLOSING = 5
    LABEL = 6
    NOTE = 7
    LIST = 8


_PROSE = frozenset({Kind.OPENING, Kind.CLOSING, Kind.NOTE})
KINDS = {
    Habit.KEYWORD_SCHEMES: Kind.SCHEME,
    Habit.CLASSIFICATION_SCHEMES: Kind.SCHEME,
    Habit.CLASSIFICATION_PLACES: Kind.PLACE,
    Habit.CLASSIFICATIONS: Kind.SUBJECT,
    Habit.SITE_LABELS: Kind.SUBJECT,
    Habit.SUBJECT_LISTS: Kind.LIST,
    Habit.INDEX_TERMS: Kind.SUBJECT,
    Habit.SEPARATORS: Kind.SEPARATOR,
    Habit.OPENINGS: Kind.OPENING,
    Habit.CLOSINGS: Kind.CLOSING,
    Habit.KEYWORD_LABELS: Kind.LABEL,
    Habit.NOTES: Kind.NOTE,
}


class Trait(NamedTuple):
    """Something in one record that may prove to be a habit of its source."""

    kind: Kind
    text: str
    signs: int = 0  # how it is used there, as bits that the module of its kind defines


@lru_cache(maxsize=2**16)
def trait_fingerprint(kind: Kind, text: str) -> int:
    """Hash a trait, without most of its letter case and, in prose, without its numbers."""
    if kind == Kind.SEPARATOR:
        return fingerprint(f"{kind} {text}")
    folded = searchable(text).replace("\n", " ")
    if kind in _PROSE:
        return fingerprint(f"{kind} {_NUMBER.sub('0', folded)}")
    # An author's "law" is not the site's "Law".
    return fingerprint(
        f"{kind}{'-' if kind == Kind.SUBJECT and text[:1].islower() else ' '}{folded}"
    )


@dataclass(slots=True)
class Tally:
    """How many records have a trait, for each combination of signs."""

    text: str = ""
    by_signs: Counter[int] = field(default_factory=Counter)

    @property
    def records(self) -> int:
        return self.by_signs.total()

    def count(self, signs: int = 0, without: int = 0) -> int:
        looked_at = signs | without
        return sum(count for found, count in self.by_signs.items() if found & looked_at == signs)

    def share(self, signs: int = 0, without: int = 0) -> float:
        return self.count(signs, without) / max(self.records, 1)


@dataclass(slots=True)
class Tallies:
    """The traits of one kind, over all the records of a source or publisher."""

    records: int = 0  # that have any
    recurring: list[Tally] = field(default_factory=list)  # and every list, which the judge reads
    rare: Tally = field(default_factory=Tally)  # all the others as one


class Finding(NamedTuple):
    habit: Habit
    tally: Tally


@dataclass(frozen=True)
class Habits:
    """What a cleaner knows of a record's source. Without any, only the general rules apply."""

    # By a trait's fingerprint. None is a setting's word that it is no habit at all.
    found: Mapping[int, Habit | None] = field(default_factory=dict)
    ignore_patterns: tuple[str, ...] = ()

    @cached_property
    def sorts(self) -> frozenset[Habit | None]:
        """The sorts of habit that the source has at all. No other is worth looking for."""
        return frozenset(self.found.values())

    def has(self, habit: Habit, text: str) -> bool:
        return (
            habit in self.sorts and self.found.get(trait_fingerprint(KINDS[habit], text)) == habit
        )

    def refuses(self, kind: Kind, text: str) -> bool:
        return None in self.sorts and self.found.get(trait_fingerprint(kind, text), True) is None

    def of(self, record: Record) -> "Habits":
        """Give the habits for a record. One from a database follows no learned habit."""
        return self.unlearned() if record.database else self

    def unlearned(self) -> "Habits":
        """Keep only `ignore_patterns`, for fields that nothing is learned from."""
        return Habits(ignore_patterns=self.ignore_patterns) if self.found else self

    def ignores(self, subject: str) -> bool:
        return any(matches(pattern, [subject]) for pattern in self.ignore_patterns)


NO_HABITS = Habits()


def matches(pattern: str, subjects: Sequence[str]) -> bool:
    """True if an entry of `ignore_patterns` fits one of the subjects as a whole."""
    return any(_compiled(pattern).match(caseless(subject)) for subject in subjects)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(translate(caseless(normalise(pattern))))
