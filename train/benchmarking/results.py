"""What a benchmark gives."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.train.evaluation.results import Scores


@dataclass(frozen=True)
class BenchmarkCell:
    """One model on one test set, from 0 to 1."""

    model: str
    data: str
    scores: Scores[float]  # the mean over its runs
    deviations: Scores[float] | None  # the sample standard deviation; None for one run
    predictions: tuple[Path, ...]  # a file for each run
    notes: tuple[str, ...]  # such as a fallback that the model took


@dataclass(frozen=True)
class BenchmarkResult:
    metrics: tuple[tuple[str, str], ...]  # those in the table, such as ("present", "f1@10")
    signatures: dict[str, str]  # by test set
    cells: tuple[BenchmarkCell, ...]
