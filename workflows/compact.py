"""`compact`: shrink the raw store without changing what a build makes of it."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders.pipeline.map.history import has_unsaved_history, save_history
from kpcorpus.builders.pipeline.map.parse import parse_segments
from kpcorpus.builders.pipeline.workers import start_workers, workers_for
from kpcorpus.builders.pipeline.workspace import open_workspace
from kpcorpus.corpus import Corpus
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import Ledger, open_ledger
from kpcorpus.store.upkeep import compact_segments, repair_undamaged


@dataclass(frozen=True)
class CompactResult:
    """The raw store before and after."""

    captures_dropped: int
    segments_before: int
    segments_after: int
    bytes_before: int
    bytes_after: int


def compact(folder: str | Path, *, progress: Progress = SILENT) -> CompactResult:
    """Drop the superseded and deleted captures of the corpus in `folder`, and merge small segments.

    Fingerprints of their texts stay, so that none changes split. It reads every segment, and
    changes nothing if one is damaged. It is safe to kill.
    """
    corpus = Corpus.open(folder)
    with corpus.lock("compact"), open_ledger(corpus.raw, writing=True) as ledger:
        repair_undamaged(ledger)
        before = ledger.segments()
        _save_history(corpus, ledger, progress)
        dropped = compact_segments(ledger, progress)
        after = ledger.segments()
    return CompactResult(
        captures_dropped=dropped,
        segments_before=len(before),
        segments_after=len(after),
        bytes_before=sum(segment.length for segment in before),
        bytes_after=sum(segment.length for segment in after),
    )


def _save_history(corpus: Corpus, ledger: Ledger, progress: Progress) -> None:
    if has_unsaved_history(ledger):
        with (
            open_workspace(corpus) as work,
            start_workers(workers_for(corpus.raw), None, progress) as workers,
        ):
            parse_segments(work, workers)
            save_history(work, ledger)
