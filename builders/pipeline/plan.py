"""The plan of a build: what becomes of each record. `build`, `inspect` and `withdraw` share it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kpcorpus.builders.parsers.opt_outs import Sites
from kpcorpus.builders.pipeline import duplicates
from kpcorpus.builders.pipeline.clean import Cleaner, clean_segments, make_cleaners
from kpcorpus.builders.pipeline.copies import Copies
from kpcorpus.builders.pipeline.corrections import (
    Corrections,
    correct_rows,
    drop_rejected_documents,
)
from kpcorpus.builders.pipeline.filters import filter_documents
from kpcorpus.builders.pipeline.identity import identify, list_records
from kpcorpus.builders.pipeline.learn import SourceHabits, learn_habits, save_habits
from kpcorpus.builders.pipeline.parse import ParsedSegment, parse_segments
from kpcorpus.builders.pipeline.removals import drop_removed, mark_removals
from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.splits import assign_splits, remove_rows_of_other_splits
from kpcorpus.builders.pipeline.suggestions import erase_cached_model, remove_suggestions
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import OutOfMemoryError, Workspace, open_workspace
from kpcorpus.config.sources import Source
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.schema import REGISTER_FILE, RELEASE_FOLDER
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.migrate import discard_history, migrating
from kpcorpus.store.recovery import recovered
from kpcorpus.store.register import catch_up, load_register, save_register
from kpcorpus.store.segments import Segment
from kpcorpus.store.site_files import SiteFiles, stored_site_files

_log = get_logger(__name__)

Result = TypeVar("Result")

# In megabytes, so that memory hardly grows with the corpus. A second try finds the cache full.
_MEMORY_LIMITS = (400, 4_000)


@dataclass(frozen=True)
class Store:
    """What the ledger says at one moment, beside the tables `entries` and `withdrawals`."""

    segments: list[Segment]
    sources: dict[str, Source]  # also those that have left the settings, as they were crawled
    sites: dict[str, Sites]  # by source, the files in which its sites opt out


@dataclass(frozen=True)
class Plan:
    """With the workspace's tables, in which each record has a split or a reason for its drop."""

    work: Workspace
    segments: dict[int, ParsedSegment]
    credentials: Credentials
    habits: dict[str, SourceHabits]
    cleaners: dict[str, Cleaner]
    rows: Rows
    corrections: Corrections
    cached: list[Path]  # the files of the cache that it was made from
    with_suggestions: frozenset[int]  # the slots of records that came back with some

    def remember(self) -> None:
        """Store what was decided, so that no later build decides otherwise. It needs the lock."""
        save_register(self.work.database, self.work.corpus.raw)
        save_habits(self.work.corpus.raw, self.habits)
        discard_history(self.work.corpus.raw)
        erase_cached_model(self.work.corpus)


def make_plan(work: Workspace, store: Store) -> Plan:
    """It writes to the cache alone."""
    segments = parse_segments(work, store.segments, store.sources)
    _open_register(work)
    with migrating(work.database, work.corpus):
        credentials = identify(work)
    habits = learn_habits(work, segments, credentials)
    cleaners = make_cleaners(work, habits, store.sites)
    rows, cleaned = clean_segments(work, segments, cleaners, credentials)
    list_records(work)
    copies = Copies(work, rows)
    returned = remove_suggestions(work, rows)
    duplicates.drop_repeated_names(work)
    # Splits come before the curator's choices, which must move no text.
    assign_splits(work)
    mark_removals(work)
    corrections = correct_rows(work, rows)
    filter_documents(work)
    if not work.release:
        remove_rows_of_other_splits(work, rows)
        duplicates.drop_duplicates(work, rows, copies)
    drop_rejected_documents(work, corrections)
    drop_removed(work)
    duplicates.remove_leaked_rows(work, rows, copies)
    cached = [file.path for file in (*(s.index for s in segments.values()), *cleaned, copies.file)]
    return Plan(work, segments, credentials, habits, cleaners, rows, corrections, cached, returned)


def read_store(work: Workspace, *, writing: bool) -> Store:
    """Fill `entries` and `withdrawals`. Only with the lock may it be `writing`, and so upgrade."""
    with open_ledger(work.corpus.raw, writing=writing) as found, recovered(found) as ledger:
        ledger.database.execute("BEGIN")  # one view of it, since `inspect` holds no lock
        columns = ", ".join(work.database.table("entries").columns)
        work.insert("entries", ledger.database.execute(f"SELECT {columns} FROM entries"))
        names = work.database.table("withdrawals").columns
        work.insert(
            "withdrawals", ([getattr(w, n) for n in names] for w in ledger.withdrawals.lines)
        )
        sources = {source.name: source for source in work.settings.sources}
        sites = {name: _opt_outs(stored_site_files(ledger, name)) for name in sources}
        for (name,) in work.query(
            "SELECT DISTINCT source FROM entries ANTI JOIN sources USING (source)"
        ):
            sources[name] = ledger.source_as_crawled(name)
        return Store([segment for segment in ledger.segments() if segment.length], sources, sites)


def in_workspace(corpus: Corpus, workers: Workers, job: Callable[[Workspace], Result]) -> Result:
    """Do a job in as little memory as it can be done in."""
    for megabytes in _MEMORY_LIMITS:
        try:
            with open_workspace(corpus, workers, megabytes) as work:
                return job(work)
        except OutOfMemoryError:
            _log.info("The build needs more than %d MB, and begins again.", megabytes)
    with open_workspace(corpus, workers) as work:
        return job(work)


def _open_register(work: Workspace) -> None:
    load_register(work.database, work.corpus.raw)
    released = work.corpus.dataset / RELEASE_FOLDER / REGISTER_FILE
    if released.exists() and catch_up(work.database, released, overrules=False):
        work.workers.progress.note(
            f"Splits and withdrawals are restored from {work.corpus.dataset}."
        )


def _opt_outs(sites: Sites) -> Sites:
    """Without the time of reading, which would change the cache's digests daily."""
    found = {site: SiteFiles(files.robots, files.reservations) for site, files in sites.items()}
    return {site: files for site, files in found.items() if files != SiteFiles()}
