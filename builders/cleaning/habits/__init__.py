"""A source's habits: what is a label, a separator or boilerplate there, by all of its records.

Each module holds one kind of habit: the traits that a record shows of it, what their tallies must
be for a finding, and the edit that follows from one. Counting is left to the pipeline.
"""

from collections.abc import Iterator, Mapping

from kpcorpus.builders.cleaning.habits import labels
from kpcorpus.builders.cleaning.habits.traits import Finding, Kind, Tallies, Trait
from kpcorpus.config.recipes import Recipe
from kpcorpus.records import Record


def group_of(record: Record, recipe: Recipe) -> str:
    """Whose habits the record follows within its source: a news source has many publishers."""
    return (record.publisher or "") if recipe.genre == "news" else ""


def traits_of(record: Record, recipe: Recipe) -> list[Trait]:
    if not recipe.learns_habits:
        return []
    return list(labels.traits(record))


def learn(tallies: Mapping[Kind, Tallies]) -> Iterator[Finding]:
    """The habits of one group of records. Of two findings on a trait, the first counts."""
    yield from labels.learn(tallies[Kind.SUBJECT])
