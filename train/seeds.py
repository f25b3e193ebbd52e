"""Test scores over the runs of several seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

from kpcorpus.train.evaluation.results import Scores, mean_and_deviation
from kpcorpus.train.runs.record import Run, Scored


@dataclass(frozen=True)
class MeanScores:
    """On one test set, from 0 to 1."""

    data: str
    split: str | None
    protocol: str
    signature: str
    scores: Scores[float]
    deviations: Scores[float] | None  # the sample standard deviation; None for one seed


def mean_scores(runs: Sequence[Run]) -> tuple[MeanScores, ...]:
    return tuple(map(_mean, zip(*(run.tests for run in runs), strict=True)))


def _mean(tests: Sequence[Scored]) -> MeanScores:
    first = tests[0]
    scores, deviations = mean_and_deviation([test.scores for test in tests])
    return MeanScores(
        first.data.name, first.data.split, first.protocol, first.signature, scores, deviations
    )
