"""Subjects that a site adds to its records."""

from collections.abc import Iterator

from kpcorpus.builders.cleaning.habits.traits import Finding, Kind, Tallies, Trait
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.config.habits import Habit
from kpcorpus.records import Record

MIN_SOURCE_RECORDS = 20


def traits(record: Record) -> Iterator[Trait]:
    if not record.database:
        yield from (Trait(Kind.SUBJECT, normalise(subject.value)) for subject in record.subjects)


def learn(subjects: Tallies) -> Iterator[Finding]:
    for tally in subjects.recurring:
        if subjects.records >= MIN_SOURCE_RECORDS and 2 * tally.records > subjects.records:
            yield Finding(Habit.SITE_LABELS, tally)
