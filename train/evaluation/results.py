"""What an evaluation gives. Every score and share runs from 0 to 1."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from kpcorpus.train.evaluation.protocols import KINDS

Value = TypeVar("Value")


@dataclass(frozen=True)
class Scores(Generic[Value]):
    """By metric: `precision`, `recall` and `f1` at `5`, `10`, `M` and `O` (`f1@10`), and `map`."""

    all: dict[str, Value]
    present: dict[str, Value]
    absent: dict[str, Value]

    def __getitem__(self, kind: str) -> dict[str, Value]:
        return {"all": self.all, "present": self.present, "absent": self.absent}[kind]


@dataclass(frozen=True)
class LanguageScores:
    documents: int
    scores: Scores[float]


@dataclass(frozen=True)
class ClassRecall:
    keyphrases: int  # gold keyphrases of the class
    recall: float | None  # the share that any prediction matches; None if there are none


@dataclass(frozen=True)
class Comparison:
    """A paired bootstrap test against other predictions for the same documents."""

    scores: Scores[float]  # of the other predictions
    differences: Scores[float]  # positive where the other predictions are worse
    intervals: Scores[tuple[float, float]]  # of the differences, at 95%
    p_values: Scores[float]  # two-sided


@dataclass(frozen=True)
class Evaluation:
    signature: str  # scores compare only if their signatures are equal
    protocol: str
    documents: int
    scores: Scores[float]
    intervals: Scores[tuple[float, float]]  # at 95%
    prmu: dict[str, ClassRecall]
    languages: dict[str, LanguageScores]
    predictions_per_document: float  # distinct ones, on average
    absent_share: float  # of those predictions
    against: Comparison | None = None


def mean_and_deviation(runs: Sequence[Scores[float]]) -> tuple[Scores[float], Scores[float] | None]:
    """Over several runs. One run has no sample standard deviation."""

    def over(statistic: Callable[[list[float]], float]) -> Scores[float]:
        return Scores(
            *(
                {name: statistic([run[kind][name] for run in runs]) for name in runs[0][kind]}
                for kind in KINDS
            )
        )

    return over(statistics.fmean), over(statistics.stdev) if len(runs) > 1 else None
