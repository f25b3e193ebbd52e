"""`inspect DIR DOCUMENT`: a record's raw fields, each change to them, and the rows they gave."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import duckdb

from kpcorpus.builders.cleaning import overruling_setting
from kpcorpus.builders.cleaning.documents import Change, Cleaned
from kpcorpus.builders.cleaning.habits.learning import group_of
from kpcorpus.builders.pipeline import Plan, with_plan
from kpcorpus.builders.pipeline.corrections import text_of
from kpcorpus.builders.pipeline.learn import distinct_traits
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import redacted
from kpcorpus.dataset.sheet import RowText
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Drop, Reason, Record
from kpcorpus.workflows.lookup import find_document


@dataclass(frozen=True)
class InspectedRow:
    language: str
    title: str
    abstract: str
    keyphrases: tuple[str, ...]
    removed: str | None  # why it is not in the dataset


@dataclass(frozen=True)
class InspectedHabit:
    habit: str  # its name in stats.json and in the settings
    value: str
    records: int  # of the source, that show it


@dataclass(frozen=True)
class Inspection:
    """`abstracts` and `keyphrases` are as cleaned. `rows` are all of them, as corrected."""

    document: str
    locator: str
    url: str | None
    split: str | None  # None if it is dropped
    dropped: Drop | None
    record: Record | None  # None if nothing could be read
    changes: tuple[Change, ...]
    abstracts: tuple[str, ...]
    keyphrases: tuple[str, ...]  # also those in a language that has no abstract
    rows: tuple[InspectedRow, ...]
    habits: tuple[InspectedHabit, ...] = ()  # those of its source that the record shows
    overruled_by: dict[str, str] = field(default_factory=dict)  # a setting, by a change's rule


def inspect_document(
    folder: str | Path, document: str, *, progress: Progress = SILENT
) -> Inspection:
    """Follow one document through the build, with the settings as they are now.

    `document` is its name, a row's id, its key alone, its URL, DOI or OAI identifier. It may be
    one that was dropped. The dataset is neither needed nor changed.
    """
    corpus = Corpus.open(folder)
    follow = partial(with_plan, corpus, partial(_inspect, typed=document), progress)
    try:  # without the lock, so that it neither waits for a crawl nor stops a scheduled run
        return follow()
    except UsageError:
        raise
    except (KpcorpusError, OSError, duckdb.Error):  # `compact` or `build` removed a file
        with corpus.lock("inspect"):
            return follow()


def _inspect(plan: Plan, typed: str) -> Inspection:
    work = plan.work
    name = find_document(work, typed, plan.credentials)
    query = """SELECT document, source, locator, url, split, reason, detail, slot FROM records
               WHERE name = $name ORDER BY reason NOT NULL, slot NOT IN (SELECT slot FROM rows),
                   id"""
    if not (found := next(work.query(query, name=name), None)):
        raise UsageError(f"{redacted(name)} was a document once, but has been deleted or renamed.")
    document, source, locator, url, split, reason, detail, slot = found
    record, cleaned = (None, Cleaned((), ())) if slot is None else _clean_again(plan, source, slot)
    built = list(map(text_of, cleaned.rows))
    candidate = plan.rows.candidates([slot]).get(slot) if built else None
    rows = list(map(text_of, candidate.rows)) if candidate else built
    removed = [own or reason for own in candidate.reasons] if candidate else [reason] * len(rows)
    return Inspection(
        document=document,
        locator=locator,
        url=url,
        split=None if reason else split,
        dropped=Drop(Reason(reason), detail) if reason else None,
        record=record,
        changes=(*cleaned.changes, *chain.from_iterable(map(_corrections, built, rows))),
        abstracts=tuple(row.abstract for row in built),
        keyphrases=cleaned.keyphrases,
        rows=tuple(InspectedRow(*row, why) for row, why in zip(rows, removed, strict=True)),
        habits=_habits_shown(plan, source, record) if record else (),
        overruled_by={
            change.rule: setting
            for change in cleaned.changes
            if (setting := overruling_setting(change.rule))
        },
    )


def _clean_again(plan: Plan, source: str, slot: int) -> tuple[Record | None, Cleaned]:
    """Parse and clean a record again, since the cache has neither its fields nor the changes."""
    places = list(
        plan.work.query("SELECT position, ordinal FROM parsed WHERE slot = $slot", slot=slot)
    )
    [parsed] = plan.segments[slot >> 32].records(plan.credentials, places)
    [(_, cleaned)] = plan.cleaners[source].clean([parsed])
    return parsed.record, cleaned


def _habits_shown(plan: Plan, source: str, record: Record) -> tuple[InspectedHabit, ...]:
    habits, recipe = plan.habits[source], plan.work.recipe
    lesson = habits.lessons.get(group_of(record, recipe, habits.source))
    traits = distinct_traits(record, recipe, habits.source)
    found = (
        (finding for trait, finding in lesson.findings.items() if trait in traits) if lesson else ()
    )
    shown = sorted((one.habit.value, one.text, one.records) for one in found if one.habit)
    return tuple(InspectedHabit(*cells) for cells in shown)


def _corrections(built: RowText, row: RowText) -> Iterator[Change]:
    if row.title != built.title:
        yield Change("title", "corrections", built.title, (row.title,))
    if row.abstract != built.abstract:
        yield Change("abstract", "corrections", built.abstract, (row.abstract,))
    if row.keyphrases != built.keyphrases:
        yield Change("keyphrase", "corrections", " | ".join(built.keyphrases), row.keyphrases)
