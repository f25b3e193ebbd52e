"""From a record to its traits, and from the tallies of those to a source's habits."""

import re
from collections.abc import Iterator, Mapping

from kpcorpus.builders.cleaning.documents import Phrase
from kpcorpus.builders.cleaning.habits import (
    disguised_lists,
    index_terms,
    labels,
    margins,
    notes,
    schemes,
    separators,
)
from kpcorpus.builders.cleaning.habits.traits import NO_HABITS, Finding, Kind, Tallies, Trait
from kpcorpus.builders.cleaning.keyphrases import (
    is_authors_alone,
    is_mixed,
    marked_keywords,
    plain_subjects,
    unpack,
    without_codes,
)
from kpcorpus.builders.cleaning.news import topics_of
from kpcorpus.builders.cleaning.own_text import OwnText
from kpcorpus.builders.cleaning.plain_text import normalise
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.sources import Source
from kpcorpus.records import Record

_MIN_TEXT_CHARACTERS = 25
_REPOSITORY = re.compile(r"oai:([\w.-]{1,100}):")


def group_of(record: Record, recipe: Recipe, source: Source | None) -> str:
    """Name the publisher, database or repository whose habits a record follows in its source."""
    if recipe.genre == "news":
        return record.publisher or ""
    if recipe.follows_paper or not source or source.kind != "files":
        return ""
    repository = _REPOSITORY.match(record.identifier or "")
    return record.database or (repository[1].lower() if repository else "")


def shows_habits(record: Record) -> bool:
    """True if habits are learned from a record. A database's format marks each field's role."""
    return not record.database or is_mixed(record)


def traits_of(record: Record, recipe: Recipe, separator: str | None) -> Iterator[Trait]:
    if not recipe.learns_habits or not shows_habits(record):
        return
    if record.database:
        own = OwnText(*([text.value for text in of] for of in (record.titles, record.descriptions)))
        terms = [term for subject in record.subjects if (term := normalise(subject.value))]
        yield from index_terms.traits(terms, own)
        return
    texts = [normalise(text.value) for text in record.descriptions if text.role != "note"]
    for text in texts:
        yield from margins.traits(text, record if recipe.genre != "news" else None)
    if recipe.genre != "news":
        yield from notes.traits(texts, record)
    # Without a text, every subject would seem foreign to it.
    if not record.subjects or not any(len(text) >= _MIN_TEXT_CHARACTERS for text in texts):
        return
    own = OwnText([title.value for title in record.titles], texts)
    if recipe.genre == "news":
        tags = [Phrase(normalise(subject.value), None) for subject in record.subjects]
        yield from labels.traits(tags, own, topics_of(record), by_name=False)
    else:
        yield from _subject_traits(record, own, separator)


def _subject_traits(record: Record, own: OwnText, separator: str | None) -> Iterator[Trait]:
    """Give the traits of a record's subjects, once the general rules have split them."""
    fields = plain_subjects(record.subjects, changes=[])
    yield from schemes.traits(fields, own)
    fields = without_codes(schemes.apply(fields, own, NO_HABITS, changes=[]), own, changes=[])
    readings = [fields]
    if separator is None:
        yield from separators.traits(fields, own)
        yield from disguised_lists.traits(record.subjects, own)
        readings += separators.other_readings(fields, own)
    keywords = marked_keywords(record.subjects)
    for reading in readings:
        phrases = unpack(reading, own, separator, NO_HABITS, [], keywords)
        yield from labels.traits(phrases, own, keywords)
    if not is_authors_alone(record):
        yield from index_terms.traits([text for text, _ in phrases], own)


def learn(tallies: Mapping[Kind, Tallies]) -> Iterator[Finding]:
    """Find the habits of one group of records. Of two findings on a trait, the first counts."""
    subjects = tallies[Kind.SUBJECT]
    yield from schemes.learn(tallies[Kind.SCHEME], subjects)
    yield from separators.learn(tallies[Kind.SEPARATOR], subjects)
    yield from disguised_lists.learn(tallies[Kind.SEPARATOR], tallies[Kind.PLACE])
    yield from (found := list(labels.learn(subjects, tallies[Kind.PLACE])))
    yield from index_terms.learn(tallies[Kind.LIST], [finding.tally.text for finding in found])
    yield from margins.learn(tallies[Kind.OPENING], tallies[Kind.CLOSING], tallies[Kind.LABEL])
    yield from notes.learn(tallies[Kind.NOTE])
