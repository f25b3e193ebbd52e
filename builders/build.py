"""`build`: plan what becomes of each record, check the plan, and write the dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kpcorpus.builders.pipeline import Plan, checks, make_plan
from kpcorpus.builders.pipeline.ahead import ParsingAhead
from kpcorpus.builders.pipeline.cache import Inputs, LastBuild, prune_cache
from kpcorpus.builders.pipeline.corrections import unread_sheet_warnings
from kpcorpus.builders.pipeline.learn import HABITS_FILE
from kpcorpus.builders.pipeline.parse import read_store
from kpcorpus.builders.pipeline.removals import still_stored, withdrawals_of
from kpcorpus.builders.pipeline.workers import Workers, start_workers
from kpcorpus.builders.pipeline.workspace import Workspace, in_workspace, remove_other_workspaces
from kpcorpus.builders.pipeline.write import write_dataset, write_dropped
from kpcorpus.builders.sharing.diff import Changes, compare, no_changes
from kpcorpus.builders.sharing.readiness import inputs_digest
from kpcorpus.builders.sharing.report import ERRORS_FILE, LATEX_FOLDER, REPORT_FILE, report
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.outputs import remove_dataset, remove_output, replacing_folder
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Reason
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.upkeep import erase_withdrawn, repair_undamaged
from kpcorpus.store.withdrawals import Withdrawals, end_withdrawal, is_withdrawing
from kpcorpus.wording import counted, listed

_log = get_logger(__name__)

_CHANGES_LISTED = 10


@dataclass(frozen=True)
class BuildResult:
    dataset: Path
    stats: Stats
    changes: Changes  # since the last build, naming the first few documents of each kind
    warnings: tuple[str, ...]


def build(
    folder: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    allow_shrink: bool | None = None,
    progress: Progress = SILENT,
) -> BuildResult:
    """Make `dataset/` and `dropped.parquet` from a corpus's raw store and settings.

    The work goes to `workers` processes, or to the Dask `scheduler` at that address. The bytes are
    the same either way. By default each core has a worker, unless the corpus is tiny.

    If there would be no rows, or the rows would fall by more than `max_shrink`, the old dataset
    stays and `KpcorpusError` says why. `allow_shrink` says whether such a fall is accepted. Left
    as None, it is accepted if an edit of `[build]` is all that has changed since the last build.
    """
    corpus = Corpus.open(folder)
    with start_workers(corpus, progress, workers, scheduler) as pool:
        return build_with(pool, corpus, allow_shrink)


def build_with(
    pool: Workers,
    corpus: Corpus,
    allow_shrink: bool | None,
    ahead: ParsingAhead | None = None,
) -> BuildResult:
    job = partial(_build, allow_shrink, ahead)
    with corpus.lock("build"), _erasing_from_dataset(corpus, pool.progress):
        try:
            result = in_workspace(corpus, pool, partial(job, may_erase=True))
        except _ErasedError:
            result = in_workspace(corpus, pool, partial(job, may_erase=False))
    # Not among the warnings that a build stores, since such a sheet is none of its inputs.
    return replace(result, warnings=(*result.warnings, *unread_sheet_warnings(corpus)))


class _ErasedError(Exception):
    """Withdrawn captures have been erased, so the plan must be made again."""


def _build(
    allow_shrink: bool | None,
    ahead: ParsingAhead | None,
    work: Workspace,
    *,
    may_erase: bool,
) -> BuildResult:
    corpus = work.corpus
    remove_other_workspaces(work)
    store = read_store(work, writing=True)
    if ahead:
        ahead.hand_over(work.scratch)
    inputs, last = Inputs.of(work, store.sites), LastBuild.read(corpus)
    if last and last.still_stands(corpus, inputs):
        _log.info("Nothing has changed since the last build.")
        stats = Dataset.open(corpus.dataset).stats
        return BuildResult(corpus.dataset, stats, no_changes(stats.documents), last.warnings)

    # Before the plan reads the sheets, so that an edit during the build leaves the dataset stale.
    built_from = inputs_digest(corpus)
    plan = make_plan(work, store)
    if may_erase and _erase_withdrawn_captures(plan):
        raise _ErasedError
    prune_cache(corpus, plan.cached)
    checks.log_internal_errors(work)
    checks.require_rows(work)
    if not (
        allow_shrink or (allow_shrink is None and last and last.differs_only_in_filters(inputs))
    ):
        checks.limit_shrinking(work)

    plan.remember()
    with replacing_folder(corpus.dataset) as draft:
        stats = write_dataset(plan, draft, built_from)
        changes = compare(work.database, corpus.dataset, draft, listed=_CHANGES_LISTED)
    write_dropped(work)
    warnings = checks.warnings_of(plan, stats)
    LastBuild.write(corpus, inputs, warnings, is_final=Reason.INTERNAL_ERROR not in stats.dropped)
    return BuildResult(corpus.dataset, stats, changes, warnings)


def _erase_withdrawn_captures(plan: Plan) -> bool:
    """Bar what is withdrawn from later crawls, and take it out of raw/. False if there is none."""
    work, raw = plan.work, plan.work.corpus.raw
    stored, is_asked_for = still_stored(work), is_withdrawing(raw)
    if not (stored or is_asked_for):
        return False
    lines = list(withdrawals_of(work, plan.segments, stored))
    plan.remember()  # the traces, by which it is known when it comes again
    (raw / HABITS_FILE).unlink()  # which may quote it
    Withdrawals.read(raw).add(raw, lines)
    with open_ledger(raw, writing=True) as ledger:
        repair_undamaged(ledger)
        erased = erase_withdrawn(ledger, work.workers.progress)
    _log.info("%d segments held something withdrawn.", erased)
    if not is_asked_for:
        names = sorted({plan.credentials.removed_from(w.document) for w in lines})
        came_back = counted(len(names), "withdrawn document has", "withdrawn documents have")
        work.workers.progress.note(f"{came_back} come back, and been erased: {listed(names, 3)}.")
    return True


@contextmanager
def _erasing_from_dataset(corpus: Corpus, progress: Progress) -> Iterator[None]:
    """Surround a build, and end any withdrawal once the dataset and the report lack its text."""
    if not is_withdrawing(corpus.raw):
        yield
        return
    had_report = remove_output(corpus.folder / REPORT_FILE, "report")
    remove_output(corpus.folder / LATEX_FOLDER / ERRORS_FILE, "report")  # which quotes rows
    try:
        yield
    except checks.NoRowsError:
        remove_dataset(corpus.dataset)
        corpus.dropped.unlink(missing_ok=True)
        LastBuild.forget(corpus)  # whose warnings may quote a record
        end_withdrawal(corpus.raw)
        progress.note(f"No document is left, so the dataset in {corpus.dataset} is removed.")
        raise
    except KpcorpusError as error:
        raise type(error)(
            f"A withdrawn document stays in {corpus.dataset} until a build succeeds. {error}"
        ) from error
    end_withdrawal(corpus.raw)
    if had_report:
        report(corpus.folder)
