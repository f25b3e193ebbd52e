"""Learning a made-up source's habits in memory, which is much quicker than a build."""

from collections import Counter, defaultdict

from kpcorpus.builders.cleaning import CLEANERS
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


class LearnedSource:
    def __init__(self, records, recipe="theses"):
        self.records, self.recipe = records, recipe_named(recipe)
        self.tallies = self._tallies()
        self.findings = {}
        for habit, tally in learn(self.tallies):
            self.findings.setdefault(trait_fingerprint(KINDS[habit], tally.text), (habit, tally))

    def found(self, habit):
        return {tally.text for its, tally in self.findings.values() if its == habit}

    def clean(self, record):
        """The record need not be one of those that were learned from."""
        own = self._traits(record).keys() & self.findings.keys()
        habits = Habits({trait: self.findings[trait][0] for trait in own})
        return CLEANERS[self.recipe.name](record, None, habits)

    def _traits(self, record):
        traits = traits_of(record, self.recipe, None)
        return {trait_fingerprint(trait.kind, trait.text): trait for trait in traits}

    def _tallies(self):
        uses, tallies = defaultdict(list), {kind: Tallies() for kind in Kind}
        for traits in map(self._traits, self.records):
            for fingerprint, trait in traits.items():
                uses[fingerprint].append(trait)
            for kind in {trait.kind for trait in traits.values()}:
                tallies[kind].records += 1
        for traits in uses.values():
            own, signs = tallies[traits[0].kind], Counter(trait.signs for trait in traits)
            if len(traits) >= MIN_RECORDS:
                own.recurring.append(Tally(traits[0].text, signs))
            else:
                own.rare.by_signs += signs
        return tallies
