"""The plan of a build: what becomes of each record. `make_plan` lists the steps.

Each step is the file of its name, and they share the DuckDB tables of tables.sql. No step deletes
a record: it gives the record a reason for its drop, so that none can be lost uncounted. `build`
goes on to the files checks, write, shards and stats. `inspect`, `suggest`, `withdraw` and `compact`
read the same plan.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kpcorpus.builders.pipeline import corrections, duplicates, removals, splits
from kpcorpus.builders.pipeline.clean import Cleaner, clean_segments, make_cleaners
from kpcorpus.builders.pipeline.copies import Copies
from kpcorpus.builders.pipeline.filters import filter_documents
from kpcorpus.builders.pipeline.identity import identify, list_records, open_register
from kpcorpus.builders.pipeline.learn import SourceHabits, learn_habits, save_habits
from kpcorpus.builders.pipeline.parse import ParsedSegment, Store, parse_segments, read_store
from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.workers import start_workers
from kpcorpus.builders.pipeline.workspace import Workspace, in_workspace
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import Credentials
from kpcorpus.progress import Progress
from kpcorpus.store.migrate import discard_history
from kpcorpus.store.register import save_register
from kpcorpus.store.suggested import erase_cached_model

Result = TypeVar("Result")


@dataclass(frozen=True)
class Plan:
    """What the steps found. In the table `records`, each has a split or a reason for its drop."""

    work: Workspace
    segments: dict[int, ParsedSegment]
    credentials: Credentials
    habits: dict[str, SourceHabits]
    cleaners: dict[str, Cleaner]
    rows: Rows
    corrections: corrections.Corrections
    cached: list[Path]  # the files of the cache that the plan was made from
    with_suggestions: frozenset[int]  # the slots of records that came back with suggestions

    def remember(self) -> None:
        """Store the decisions, so that no later build decides otherwise. Hold the corpus's lock."""
        save_register(self.work.database, self.work.corpus.raw)
        save_habits(self.work.corpus.raw, self.habits)
        discard_history(self.work.corpus.raw)
        erase_cached_model(self.work.corpus)


def make_plan(work: Workspace, store: Store) -> Plan:
    """Decide what becomes of each record. Nothing is written but the cache."""
    with ThreadPoolExecutor(1) as beside:
        opening = beside.submit(open_register, work)
        segments = parse_segments(work, store)
    opening.result()
    credentials = identify(work)
    habits = learn_habits(work, segments, credentials)
    cleaners = make_cleaners(work, habits, store.sites)
    rows, cleaned = clean_segments(work, segments, cleaners, credentials)
    list_records(work)
    copies = Copies(work, rows)
    returned = corrections.remove_suggestions(work, rows)
    duplicates.drop_repeated_names(work)
    splits.assign_splits(work)  # before the curator's choices, which must move no text
    removals.mark_removals(work)
    corrected = corrections.correct_rows(work, rows)
    filter_documents(work)
    if not work.release:
        splits.remove_rows_of_other_splits(work, rows)
        duplicates.drop_duplicates(work, rows, copies)
    corrections.drop_rejected_documents(work, corrected)
    removals.drop_removed(work)
    duplicates.remove_leaked_rows(work, rows, copies)
    cached = [file.path for file in (*(s.index for s in segments.values()), *cleaned, copies.file)]
    return Plan(work, segments, credentials, habits, cleaners, rows, corrected, cached, returned)


def with_plan(
    corpus: Corpus, job: Callable[[Plan], Result], progress: Progress, *, writing: bool = False
) -> Result:
    """Make the corpus's plan and give it to a job. For `writing`, see `read_store`."""
    with start_workers(corpus, progress) as workers:
        return in_workspace(
            corpus, workers, lambda work: job(make_plan(work, read_store(work, writing=writing)))
        )
