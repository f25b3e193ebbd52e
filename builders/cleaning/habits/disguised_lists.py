"""Lists that pass for one subject: for a heading with its subdivisions, or for wrapped lines.

The general rules would drop the first kind and join the second, so both are read before those.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kpcorpus.builders.cleaning.documents import Change
from kpcorpus.builders.cleaning.habits.traits import (
    MIN_RECORDS,
    Finding,
    Habits,
    Kind,
    Tallies,
    Trait,
)
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.config.habits import Habit
from kpcorpus.records import Subject

_MARKS = {"--": re.compile(r"-{2,}"), "(line break)": re.compile(r"[\n\t]|<br ?/?>")}

# The sign of such a mark in a record, above those that `separators` gives.
_LIST = 8

_MAX_CHARACTERS = 2_000
_MAX_ITEM_CHARACTERS = 50  # text is wrapped at more
_MAX_PARTS_OF_HEADING = 3  # as a rule
_MIN_SHARE = 0.25  # of the records with subjects
_MIN_LISTS = 0.4  # of the records that have the mark


def _marked(subjects: Sequence[Subject]) -> Iterator[tuple[str, Subject, list[str]]]:
    """List each subject that has a mark as no other in its language does, with mark and items."""
    for mark, pattern in _MARKS.items():
        having = [s for s in subjects if s.role != "classification" and pattern.search(s.value)]
        if len(having) > len({subject.language for subject in having}):
            continue
        for subject in having:
            if len(subject.value) <= _MAX_CHARACTERS and ";" not in subject.value:
                items = list(filter(None, map(normalise, pattern.split(subject.value))))
                if len(items) > 1:
                    yield mark, subject, items


def traits(subjects: Sequence[Subject], own: OwnText) -> Iterator[Trait]:
    for mark, _, items in _marked(subjects):
        # A catalogue writes each subdivision with a capital, and few of them are in the text.
        is_unlike_heading = len(items) > _MAX_PARTS_OF_HEADING or items[-1][0].islower()
        is_list = (
            (mark != "--" or is_unlike_heading)
            and max(map(len, items)) <= _MAX_ITEM_CHARACTERS
            and 5 * sum(map(own.uses, items)) >= 2 * len(items)
            and not own.uses(" ".join(items))
        )
        yield Trait(Kind.SEPARATOR, mark, _LIST * is_list)


def learn(separators: Tallies, places: Tallies) -> Iterator[Finding]:
    for tally in separators.recurring:
        is_usual = tally.count(_LIST) >= max(MIN_RECORDS, _MIN_SHARE * places.records)
        if is_usual and tally.share(_LIST) >= _MIN_LISTS:
            yield Finding(Habit.SEPARATORS, tally)


def split(subjects: Sequence[Subject], habits: Habits, changes: list[Change]) -> Sequence[Subject]:
    if Habit.SEPARATORS not in habits.sorts:
        return subjects
    lists = {
        subject: items
        for mark, subject, items in _marked(subjects)
        if habits.has(Habit.SEPARATORS, mark)
    }
    for subject, items in lists.items():
        changes.append(Change("keyphrase", "learned_separator", subject.value, tuple(items)))
    return [replace(s, value=item) for s in subjects for item in lists.get(s, [s.value])]
