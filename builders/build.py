"""`build`: plan what becomes of each record, check the plan, and write the dataset."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kpcorpus.builders.pipeline.cache import prune_cache
from kpcorpus.builders.pipeline.checks import Inputs, LastBuild, limit_shrinking, require_rows
from kpcorpus.builders.pipeline.corrections import unread_sheet_warnings
from kpcorpus.builders.pipeline.erase import erase_withdrawn_captures, erasing_from_dataset
from kpcorpus.builders.pipeline.plan import in_workspace, make_plan, read_store
from kpcorpus.builders.pipeline.warnings import log_internal_errors, warnings_of
from kpcorpus.builders.pipeline.workers import start_workers
from kpcorpus.builders.pipeline.workspace import Workspace, remove_other_workspaces
from kpcorpus.builders.pipeline.write import write_dataset, write_dropped
from kpcorpus.builders.sharing.diff import Changes, compare, no_changes
from kpcorpus.builders.sharing.readiness import inputs_digest
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_folder
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Reason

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

    The work goes to `workers` processes (by default, one for each core), or to the Dask
    `scheduler` at that address. The bytes are the same either way.

    If there would be no rows, or the rows would fall by more than `max_shrink`, the old dataset
    stays and `KpcorpusError` says why. `allow_shrink` says whether such a fall is accepted. Left
    as None, it is accepted if an edit of `[build]` is all that has changed since the last build.
    """
    corpus = Corpus.open(folder)
    with (
        corpus.lock("build"),
        start_workers(workers, scheduler, progress) as pool,
        erasing_from_dataset(corpus, progress),
    ):
        try:
            result = in_workspace(corpus, pool, partial(_build, allow_shrink, may_erase=True))
        except _ErasedError:
            result = in_workspace(corpus, pool, partial(_build, allow_shrink, may_erase=False))
    # Not among the warnings that a build stores, since such a sheet is none of its inputs.
    return replace(result, warnings=(*result.warnings, *unread_sheet_warnings(corpus)))


class _ErasedError(Exception):
    """Withdrawn captures have been erased, so the plan must be made again."""


def _build(allow_shrink: bool | None, work: Workspace, *, may_erase: bool) -> BuildResult:
    corpus = work.corpus
    remove_other_workspaces(work)
    store = read_store(work, writing=True)
    inputs, last = Inputs.of(work, store), LastBuild.read(corpus)
    if last and last.still_stands(corpus, inputs):
        _log.info("Nothing has changed since the last build.")
        stats = Dataset.open(corpus.dataset).stats
        return BuildResult(corpus.dataset, stats, no_changes(stats.documents), last.warnings)

    # Before the plan reads the sheets, so that an edit during the build leaves the dataset stale.
    built_from = inputs_digest(corpus)
    plan = make_plan(work, store)
    if may_erase and erase_withdrawn_captures(plan):
        raise _ErasedError
    prune_cache(corpus, plan.cached)
    log_internal_errors(work)
    require_rows(work)
    if not (
        allow_shrink or (allow_shrink is None and last and last.differs_only_in_filters(inputs))
    ):
        limit_shrinking(work)

    plan.remember()
    with replacing_folder(corpus.dataset) as draft:
        stats = write_dataset(plan, draft, built_from)
        changes = compare(work.database, corpus.dataset, draft, listed=_CHANGES_LISTED)
    write_dropped(work)
    warnings = warnings_of(plan, stats)
    LastBuild.write(corpus, inputs, warnings, is_final=Reason.INTERNAL_ERROR not in stats.dropped)
    return BuildResult(corpus.dataset, stats, changes, warnings)
