"""`inspect DIR DOCUMENT`: a record's raw fields, each change to them, and the rows they gave."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import duckdb

from kpcorpus.builders.cleaning.documents import Change, Cleaned
from kpcorpus.builders.pipeline.cache import Parsed
from kpcorpus.builders.pipeline.lookup import find_document
from kpcorpus.builders.pipeline.map.candidates import Outcome, clean_record
from kpcorpus.builders.pipeline.map.clean import map_segments, plan_mapping
from kpcorpus.builders.pipeline.map.learn import learn_habits
from kpcorpus.builders.pipeline.map.parse import parse_segments
from kpcorpus.builders.pipeline.reduce.corrections import corrected_text, corrections_by_document
from kpcorpus.builders.pipeline.reduce.records import reduce_records
from kpcorpus.builders.pipeline.reduce.site_labels import labels_by_source
from kpcorpus.builders.pipeline.workers import start_workers
from kpcorpus.builders.pipeline.workspace import Workspace, open_workspace
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import Credentials, redacted
from kpcorpus.dataset.corrections import RowText
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Drop, Reason, Record
from kpcorpus.text.fingerprints import label_fingerprint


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


def inspect_document(
    folder: str | Path, document: str, *, progress: Progress = SILENT
) -> Inspection:
    """Follow one document through the build, with the settings as they are now.

    `document` is its name, a row's id, its key alone, its URL, DOI or OAI identifier. It may be
    one that was dropped. The dataset is neither needed nor changed.
    """
    corpus = Corpus.open(folder)
    try:  # without the lock, so that it neither waits for a crawl nor stops a scheduled run
        return _inspect(corpus, document, progress)
    except UsageError:
        raise
    except (KpcorpusError, OSError, duckdb.Error):  # `compact` or `build` may have removed a file
        with corpus.lock("inspect"):
            return _inspect(corpus, document, progress)


def _inspect(corpus: Corpus, name: str, progress: Progress) -> Inspection:
    with open_workspace(corpus) as work:
        with start_workers(None, None, progress) as workers:
            parsed = parse_segments(work, workers)
            learn_habits(work)
            mapped = map_segments(work, parsed, workers)
        record = _find(work, name, reduce_records(work, mapped))
        [(document, source, locator, url, split, reason, detail, *place)] = work.query(
            """SELECT document, source, locator, url, split, reason, detail,
                   segment, position, ordinal
               FROM records WHERE id = $id""",
            id=record,
        )
        outcome, habits = (
            (Outcome(locator), ()) if None in place else _map_again(work, parsed, *place)
        )
        labels = labels_by_source(work)[source]
        query = "SELECT language, reason FROM candidate_rows WHERE id = $id AND reason NOT NULL"
        removed = dict(work.query(query, id=record))
        corrections = corrections_by_document(work, "records").get(document, ())

    def without_labels(keyphrases: Iterable[str]) -> tuple[str, ...]:
        return tuple(text for text in keyphrases if label_fingerprint(text) not in labels)

    cleaned = outcome.cleaned or Cleaned((), ())
    kept = without_labels(cleaned.keyphrases)
    site_labels = (text for text in cleaned.keyphrases if text not in kept)
    built = [
        RowText(
            row.language, row.title, row.abstract, without_labels(k.text for k in row.keyphrases)
        )
        for row in cleaned.rows
    ]
    rows = [corrected_text(row, corrections) for row in built]
    return Inspection(
        document=document,
        locator=locator,
        url=url,
        split=None if reason else split,
        dropped=Drop(Reason(reason), detail) if reason else None,
        record=outcome.record,
        changes=(
            *cleaned.changes,
            *(Change("keyphrase", "site_label", text) for text in site_labels),
            *chain.from_iterable(map(_corrections, built, rows)),
        ),
        abstracts=tuple(row.abstract for row in cleaned.rows),
        keyphrases=kept,
        rows=tuple(InspectedRow(*row, removed.get(row.language, reason)) for row in rows),
        habits=habits,
    )


def _corrections(built: RowText, row: RowText) -> Iterator[Change]:
    if row.title != built.title:
        yield Change("title", "corrections", built.title, (row.title,))
    if row.abstract != built.abstract:
        yield Change("abstract", "corrections", built.abstract, (row.abstract,))
    if row.keyphrases != built.keyphrases:
        yield Change("keyphrase", "corrections", " | ".join(built.keyphrases), row.keyphrases)


def _find(work: Workspace, typed: str, credentials: Credentials) -> int:
    """The id of the record that the name means: of several for one document, the one that stays."""
    name = find_document(work, typed, credentials)
    for (record,) in work.query(
        """SELECT id FROM records WHERE stored_name = $name
           ORDER BY reason NOT NULL, start IS NULL, id""",
        name=name,
    ):
        return int(record)
    raise UsageError(f"{redacted(name)} was a document once, but has been deleted or renamed.")


def _map_again(
    work: Workspace, parsed: Parsed, segment: int, *place: int
) -> tuple[Outcome, tuple[InspectedHabit, ...]]:
    [task] = plan_mapping(work, {segment: parsed[segment]})
    record = next(
        each for each in parsed[segment].records() if (each.position, each.ordinal) == place
    )
    habits = task.habits_of(record)
    shown = work.query(
        """SELECT habit, text, records FROM habits
           WHERE source = $source AND publisher = $publisher AND habit NOT NULL
               AND trait IN (SELECT unnest($traits::UBIGINT[])) ORDER BY ALL""",
        source=record.source,
        publisher=record.publisher,
        traits=list(habits.found),
    )
    outcome = clean_record(
        task.outcome_of(record), task.recipe, task.sources[record.source], habits
    )
    return outcome, tuple(InspectedHabit(*cells) for cells in shown)
