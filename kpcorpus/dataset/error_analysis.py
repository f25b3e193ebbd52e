"""What some systems got right and wrong on one test set: `train` finds it, a report shows it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kpcorpus.dataset.examples import Example

# A wrong prediction has some of a missed keyphrase's words, more than those, or just those.
Nearness = Literal["shorter", "longer", "reordered"]


class JudgedPrediction(NamedTuple):
    text: str
    outcome: Literal["matched", "near", "wrong"]
    gold: str | None  # the keyphrase that it matches, or nearly does


class JudgedGold(NamedTuple):
    text: str
    prmu: str
    found_by: int  # how many systems matched it


class JudgedRow(NamedTuple):
    example: Example
    gold: list[JudgedGold]
    predictions: dict[str, list[JudgedPrediction]]  # by system, best first


class Miss(NamedTuple):
    keyphrase: str
    missed: int  # the rows where it was missed
    rows: int  # the rows that have it


class FalseAlarm(NamedTuple):
    prediction: str
    wrong: int  # the rows where it is wrong
    rows: int  # the rows where it was predicted


class NearMiss(NamedTuple):
    prediction: str
    keyphrase: str
    rows: int


@dataclass(frozen=True)
class SystemErrors:
    name: str
    headline: dict[str, float]  # from 0 to 1, by labels such as "present F1@5"
    matched: int
    missed: int
    wrong: int  # near misses included
    nearness: dict[Nearness, int]
    misses: list[Miss]  # the commonest, as in the next two
    false_alarms: list[FalseAlarm]
    near_misses: list[NearMiss]


class Group(NamedTuple):
    label: str
    size: int
    scores: list[Sequence[float]]  # for each system, one for each of its breakdown's metrics


@dataclass(frozen=True)
class Breakdown:
    """The systems' scores by length, PRMU, language or source."""

    name: str
    unit: str  # of a group's size
    metrics: tuple[str, ...]
    groups: list[Group]


@dataclass(frozen=True)
class ErrorAnalysis:
    split: str | None  # None for a file
    rows: int  # that are scored
    all_rows: int  # of the split or file
    signature: str
    systems: list[SystemErrors]
    breakdowns: list[Breakdown]
    sample: list[JudgedRow]
    with_keyword_list: int  # rows whose text holds its own keyphrases as a list


def is_best_of(score: float, scores: Iterable[float]) -> bool:
    """True if a score is the highest of several, as they are printed: to a tenth of a percent."""
    printed = [round(100 * each, 1) for each in scores]
    return len(printed) > 1 and round(100 * score, 1) == max(printed) > 0
