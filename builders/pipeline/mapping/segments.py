"""Choosing the segments to map: those with a current capture and no whole cached result."""

import hashlib
from dataclasses import replace

from kpcorpus.builders.pipeline.mapping.cache import Mapped, MappedSegment, code_version
from kpcorpus.builders.pipeline.mapping.indexing import SegmentTask, map_segment
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace, remove_other_workspaces
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.repair import distrust
from kpcorpus.store.segments import DamagedSegmentError, Segment


def map_segments(work: Workspace, workers: Workers) -> Mapped:
    """Load the ledger into the table `entries`, and see that its segments are mapped."""
    with open_ledger(work.corpus.raw) as ledger:
        _load_entries(work, ledger)
        tasks = _plan(work, ledger)
        try:
            for task in tasks:
                if not task.segment.looks_untouched():
                    task.segment.require_intact()
            pending = _not_cached(tasks, workers)
            pending.sort(key=lambda task: -task.segment.length)
            workers.run("Reading segments", map_segment, pending)
        except DamagedSegmentError:
            for task in tasks:
                distrust(ledger, task.segment)
            raise
    return {task.segment.id: task.output for task in tasks}


def prune_cache(work: Workspace, mapped: Mapped) -> None:
    """Remove the results that this build did not use. Call it under the corpus's lock."""
    remove_other_workspaces(work)
    used = {segment.digest for segment in mapped.values()}
    for path in (work.corpus.cache / "mapped").iterdir():
        if path.stem not in used:
            path.unlink(missing_ok=True)


def _not_cached(tasks: list[SegmentTask], workers: Workers) -> list[SegmentTask]:
    outputs = [task.output for task in tasks]
    whole = workers.run("Checking the cache", MappedSegment.is_whole, outputs, is_light=True)
    return [task for task, is_whole in zip(tasks, whole, strict=True) if not is_whole]


def _load_entries(work: Workspace, ledger: Ledger) -> None:
    work.execute(
        """CREATE TABLE entries (source TEXT, locator TEXT, key TEXT, first_crawl INTEGER,
               segment INTEGER, position BIGINT, reason TEXT, error TEXT)"""
    )
    work.insert(
        "entries",
        (
            (e.source, e.locator, e.key, e.first_crawl, e.segment, e.position, e.reason, e.error)
            for source in work.corpus.settings.sources
            for e in ledger.entries(source.name)
        ),
    )


def _plan(work: Workspace, ledger: Ledger) -> list[SegmentTask]:
    (work.corpus.cache / "mapped").mkdir(exist_ok=True)
    query = "SELECT segment, list(DISTINCT source) FROM entries GROUP BY segment"
    sources = dict(work.query(query))
    return [
        _task(work, segment, sources[segment.id])
        for segment in ledger.segments()
        if segment.id in sources
    ]


def _task(work: Workspace, segment: Segment, names: list[str]) -> SegmentTask:
    sources = work.corpus.settings.sources
    separators = {source.name: source.separator for source in sources if source.name in names}
    inputs = segment.sha256, work.recipe.name, sorted(separators.items()), code_version()
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    return SegmentTask(
        replace(segment, folder=segment.folder.resolve()),
        work.recipe,
        separators,
        code_version(),
        MappedSegment(work.corpus.cache.resolve() / "mapped", digest),
    )
