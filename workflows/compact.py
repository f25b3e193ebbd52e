"""`compact`: shrink the raw store without changing what a build makes of it."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.builders.pipeline import Plan, with_plan
from kpcorpus.builders.pipeline.checks import limit_shrinking
from kpcorpus.corpus import Corpus
from kpcorpus.errors import KpcorpusError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.upkeep import compact_segments, repair_undamaged
from kpcorpus.wording import command_line
from kpcorpus.workflows.withdraw import finish_withdrawal


@dataclass(frozen=True)
class CompactResult:
    """The size of `raw/` before and after. A segment is one of its files."""

    captures_dropped: int
    segments_before: int
    segments_after: int
    bytes_before: int
    bytes_after: int


def compact(folder: str | Path, *, progress: Progress = SILENT) -> CompactResult:
    """Delete the old versions of records from `raw/`, and merge its small files.

    No text changes split. Nothing is changed if a file is damaged, or if a fall in rows waits for
    --allow-shrink. It is safe to kill.
    """
    corpus = Corpus.open(folder)
    finish_withdrawal(corpus.folder, progress)
    with corpus.lock("compact"), open_ledger(corpus.raw, writing=True) as ledger:
        repair_undamaged(ledger)
        before = ledger.segments()
        may_compact = with_plan(corpus, _may_compact, progress, writing=True)
        dropped = compact_segments(ledger, progress) if may_compact else 0
        after = ledger.segments()
    return CompactResult(
        captures_dropped=dropped,
        segments_before=len(before),
        segments_after=len(after),
        bytes_before=sum(segment.length for segment in before),
        bytes_after=sum(segment.length for segment in after),
    )


def _may_compact(plan: Plan) -> bool:
    """Enter in the register what has been crawled, unless the next build would refuse it."""
    work = plan.work
    try:
        limit_shrinking(work)
    except KpcorpusError:
        work.workers.progress.note(
            "Nothing is compacted, since the dataset has many rows that the sources no longer "
            f"give. First see to that with: {command_line('build', work.corpus.folder)}"
        )
        return False
    plan.remember()
    return True
