"""The steps of a build, in order."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders.card import dataset_card
from kpcorpus.builders.changes import Changes, compare
from kpcorpus.builders.pipeline import safeguards, shrinking
from kpcorpus.builders.pipeline.mapping.segments import map_segments, prune_cache
from kpcorpus.builders.pipeline.reducing.selection import select
from kpcorpus.builders.pipeline.workers import start_workers
from kpcorpus.builders.pipeline.workspace import open_workspace
from kpcorpus.builders.pipeline.writing.dropped import write_dropped
from kpcorpus.builders.pipeline.writing.release import write_release
from kpcorpus.builders.pipeline.writing.shards import write_shards
from kpcorpus.builders.pipeline.writing.stats import write_stats
from kpcorpus.corpus import Corpus
from kpcorpus.dataset import CARD_FILE
from kpcorpus.folders import replacing_folder
from kpcorpus.progress import SILENT, Progress
from kpcorpus.stats import Stats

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
    as None, it is accepted only if the settings have changed since the last build.
    """
    corpus = Corpus.open(folder)
    with (
        corpus.lock("build"),
        start_workers(workers, scheduler, progress) as pool,
        open_workspace(corpus, threads=workers) as work,
    ):
        mapped = map_segments(work, pool)
        prune_cache(work, mapped)
        select(work, mapped)
        safeguards.require_rows(work)
        shrinking.limit_shrinking(work, allow_shrink)
        with replacing_folder(corpus.dataset) as draft:
            shards = write_shards(work, mapped, pool, draft)
            write_release(work, shards, draft)
            stats = write_stats(work, mapped, shards, draft)
            (draft / CARD_FILE).write_bytes(dataset_card(stats, corpus.settings).encode())
            changes = compare(work.database, corpus.dataset, draft, listed=_CHANGES_LISTED)
        write_dropped(work)
        shrinking.remember_settings(corpus)
        return BuildResult(corpus.dataset, stats, changes, safeguards.warnings(work))
