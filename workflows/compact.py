"""`compact`: shrink the raw store without changing what a build makes of it."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.corpus import Corpus
from kpcorpus.progress import SILENT, Progress
from kpcorpus.store.ledger import open_ledger
from kpcorpus.store.recovery import recall, recover
from kpcorpus.store.upkeep import compact_segments, repair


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

    It reads every segment, and changes nothing if one is damaged. It is safe to kill.
    """
    corpus = Corpus.open(folder)
    with corpus.lock("compact"), open_ledger(corpus.raw, writing=True) as ledger:
        recall(ledger)
        recover(ledger)
        before = [segment for segment in ledger.segments() if segment.length]
        for segment in before:
            if not segment.looks_untouched():
                segment.require_intact()
        repair(ledger)
        dropped = compact_segments(ledger, progress)
        after = ledger.segments()
    return CompactResult(
        captures_dropped=dropped,
        segments_before=len(before),
        segments_after=len(after),
        bytes_before=sum(segment.length for segment in before),
        bytes_after=sum(segment.length for segment in after),
    )
