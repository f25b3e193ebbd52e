"""Test scores over the runs of several seeds."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kpcorpus.train.evaluation.protocols import KINDS
from kpcorpus.train.evaluation.results import Scores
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
    return tuple(
        MeanScores(
            data=tests[0].data.name,
            split=tests[0].data.split,
            protocol=tests[0].protocol,
            signature=tests[0].signature,
            scores=_over(tests, statistics.fmean),
            deviations=_over(tests, statistics.stdev) if len(tests) > 1 else None,
        )
        for tests in zip(*(run.tests for run in runs), strict=True)
    )


def _over(tests: Sequence[Scored], statistic: Callable[[list[float]], float]) -> Scores[float]:
    def of_kind(kind: str) -> dict[str, float]:
        metrics = tests[0].scores[kind]
        return {name: statistic([test.scores[kind][name] for test in tests]) for name in metrics}

    return Scores(*map(of_kind, KINDS))
