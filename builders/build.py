"""`build`: parse each segment, learn the sources' habits, clean, reduce and write the dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders.pipeline import safeguards
from kpcorpus.builders.pipeline.last_build import digest_of_inputs, remember_build, repeated_build
from kpcorpus.builders.pipeline.map.clean import map_segments
from kpcorpus.builders.pipeline.map.learn import learn_habits
from kpcorpus.builders.pipeline.map.parse import parse_segments
from kpcorpus.builders.pipeline.reduce.records import reduce_records
from kpcorpus.builders.pipeline.reduce.withdrawals import came_back
from kpcorpus.builders.pipeline.shrinkage import limit_shrinking, remember_settings
from kpcorpus.builders.pipeline.workers import Workers, start_workers
from kpcorpus.builders.pipeline.workspace import (
    OutOfMemoryError,
    Workspace,
    open_workspace,
    prune_cache,
)
from kpcorpus.builders.pipeline.write.dataset import write_dataset, write_dropped
from kpcorpus.builders.sharing.diff import Changes, compare, no_changes
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.folders import replacing_folder
from kpcorpus.logs import get_logger
from kpcorpus.progress import SILENT, Progress
from kpcorpus.records import Reason

_log = get_logger(__name__)

_CHANGES_LISTED = 10
# In megabytes, so that memory hardly grows with the corpus. Trying again costs only the reduce.
_MEMORY_LIMITS = (400, 4_000)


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
    as None, it is accepted only as far as edits of the settings since the last build explain it.
    """
    corpus = Corpus.open(folder)
    with corpus.lock("build"), start_workers(workers, scheduler, progress) as pool:
        inputs = digest_of_inputs(corpus)
        if last := repeated_build(corpus, inputs):
            _log.info("Nothing has changed since the last build.")
            stats = Dataset.open(corpus.dataset).stats
            return BuildResult(corpus.dataset, stats, no_changes(stats.documents), last.warnings)
        result = _within_memory(corpus, workers, lambda work: _build(work, pool, allow_shrink))
        if Reason.INTERNAL_ERROR not in result.stats.dropped:  # every build logs those again
            remember_build(corpus, inputs, result.warnings)
        return result


def _within_memory(
    corpus: Corpus, threads: int | None, job: Callable[[Workspace], BuildResult]
) -> BuildResult:
    for megabytes in _MEMORY_LIMITS:
        try:
            with open_workspace(corpus, threads, megabytes) as work:
                return job(work)
        except OutOfMemoryError:
            _log.info("The reduce needs more than %d MB, and begins again.", megabytes)
    with open_workspace(corpus, threads) as work:
        return job(work)


def _build(work: Workspace, pool: Workers, allow_shrink: bool | None) -> BuildResult:
    corpus = work.corpus
    parsed = parse_segments(work, pool)
    learn_habits(work)
    mapped = map_segments(work, parsed, pool)
    prune_cache(work, {segment.digest for segment in (*parsed.values(), *mapped.values())})
    credentials = reduce_records(work, mapped)
    safeguards.log_internal_errors(work)
    safeguards.require_rows(work, credentials)
    limit_shrinking(work, allow_shrink)
    with replacing_folder(corpus.dataset) as draft:
        stats = write_dataset(work, mapped, credentials, pool, draft)
        changes = compare(work.database, corpus.dataset, draft, listed=_CHANGES_LISTED)
    write_dropped(work, credentials)
    remember_settings(corpus)
    warnings = (*safeguards.warnings(work, stats), *came_back(work))
    return BuildResult(corpus.dataset, stats, changes, warnings)
