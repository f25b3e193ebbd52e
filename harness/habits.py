"""Made-up sources with habits, and learning those in memory, which is quicker than a build."""

from collections import Counter, defaultdict
from functools import lru_cache

from harness.items import abstract
from harness.theses import clean_one
from kpcorpus.builders.cleaning.habits.learning import learn, traits_of
from kpcorpus.builders.cleaning.habits.traits import (
    KINDS,
    MIN_RECORDS,
    Habits,
    Kind,
    Tallies,
    Tally,
    trait_fingerprint,
)
from kpcorpus.config.recipes import recipe_named
from kpcorpus.records import Record, Subject, Text

_KINDS = ("frozen", "shallow", "muddy", "coastal", "hidden", "ancient", "drained", "flooded",
          "wooded", "salty", "narrow", "remote", "stony")  # fmt: skip
_THINGS = ("ponds", "meadows", "streams", "marshes", "valleys", "springs", "islands", "ditches",
           "lagoons", "pastures", "shores", "canyons", "deltas", "bogs", "lakes", "dunes",
           "caves")  # fmt: skip


def keywords(number):
    """Three that few other records have."""
    places = range(3 * number, 3 * number + 3)
    return [f"{_KINDS[at % len(_KINDS)]} {_THINGS[at % len(_THINGS)]}" for at in places]


def text(number):
    """An abstract that uses two of its keywords."""
    first, second, _ = keywords(number)
    return f"{abstract(number, words=50)[:-1]} in {first} and {second}."


def record(number, subjects=None, descriptions=None, **fields):
    return Record(
        titles=(Text(f"Thesis {number}"),),
        descriptions=tuple(map(Text, descriptions or [text(number)])),
        subjects=tuple(map(Subject, keywords(number) if subjects is None else subjects)),
        **fields,
    )


@lru_cache(maxsize=2**12)
def _traits(record, recipe):
    return list(traits_of(record, recipe_named(recipe), None))


def _tallies(traits_by_record):
    uses, tallies = defaultdict(list), {kind: Tallies() for kind in Kind}
    for traits in traits_by_record:
        distinct = {trait_fingerprint(trait.kind, trait.text): trait for trait in traits}
        for fingerprint, trait in distinct.items():
            uses[fingerprint].append(trait)
        for kind in {trait.kind for trait in traits}:
            tallies[kind].records += 1
    for traits in uses.values():
        own, signs = tallies[traits[0].kind], Counter(trait.signs for trait in traits)
        if len(traits) >= MIN_RECORDS or traits[0].kind == Kind.LIST:
            own.recurring.append(Tally(traits[0].text, signs))
        else:
            own.rare.by_signs.update(signs)
    return tallies


def _findings(tallies):
    findings = {}
    for habit, tally in learn(tallies):
        findings.setdefault(trait_fingerprint(KINDS[habit], tally.text), (habit, tally))
    return findings


def habits_of(traits_by_record):
    findings = _findings(_tallies(traits_by_record))
    return Habits({trait: habit for trait, (habit, _) in findings.items()})


class LearnedSource:
    def __init__(self, records, recipe="theses"):
        self.records, self.recipe = records, recipe
        self.tallies = _tallies(_traits(record, recipe) for record in records)
        self.findings = _findings(self.tallies)
        self.habits = Habits({trait: habit for trait, (habit, _) in self.findings.items()})

    def found(self, habit):
        return {tally.text for its, tally in self.findings.values() if its == habit}

    def clean(self, record):
        """The record need not be one of those that were learned from."""
        return clean_one(record, self.recipe, habits=self.habits)
