"""The statistics of an audit: how many rows to draw from where, and what their marks show."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, sqrt
from statistics import fmean
from typing import Literal

from kpcorpus.dataset.stats import Checked, Estimate

Stratum = tuple[str, str]  # such as a source and a language


@dataclass
class Judged:
    """A row, and whether it is right."""

    stratum: Stratum
    votes: dict[str, bool] = field(default_factory=dict)  # by checker
    ruling: bool | None = None  # from a sheet of disagreements

    @property
    def is_disputed(self) -> bool:
        return self.ruling is None and len(set(self.votes.values())) > 1

    @property
    def rightness(self) -> float:
        """The ruling, or else the share of the checkers who found the row right."""
        return fmean(self.votes.values()) if self.ruling is None else self.ruling


def allocate(sizes: Mapping[Stratum, int], wanted: int) -> Counter[Stratum]:
    """How many rows to draw from each stratum: one first, and then in proportion to its size.

    This is Huntington and Hill's method, so a larger sample holds every smaller one. Where there
    are too few rows to go round, each source and each language comes before each pair of them.
    """
    drawn = Counter(_covering(sizes)[:wanted])

    def claim(stratum: Stratum) -> tuple[float, int, Stratum]:
        has, size = drawn[stratum], sizes[stratum]
        return -size / sqrt(has * (has + 1)) if has else -inf, -size, stratum

    claims = sorted(claim(stratum) for stratum, size in sizes.items() if drawn[stratum] < size)
    for _ in range(min(wanted, sum(sizes.values())) - drawn.total()):
        *_, stratum = heapq.heappop(claims)
        drawn[stratum] += 1
        if drawn[stratum] < sizes[stratum]:
            heapq.heappush(claims, claim(stratum))
    return drawn


def _covering(sizes: Mapping[Stratum, int]) -> list[Stratum]:
    """Few strata that between them have every source and every language, the largest first."""
    largest = sorted(sizes, key=lambda stratum: (-sizes[stratum], stratum))
    chosen, covered = set(), set[tuple[int, str]]()
    for gain in (2, 1):
        for stratum in largest:
            if len(set(enumerate(stratum)) - covered) == gain:
                chosen.add(stratum)
                covered.update(enumerate(stratum))
    return [stratum for stratum in largest if stratum in chosen]


def checked(
    rows: Sequence[Judged], checkers: Sequence[str], sizes: Mapping[Stratum, int]
) -> Checked:
    """What the checkers found. `sizes` has the rows of each stratum, the judged ones included."""
    marks = [{name: row.votes[name] for name in checkers if name in row.votes} for row in rows]
    shared = [own for own in marks if len(own) > 1]
    coefficient, kappa = agreement(shared) if shared else (None, None)
    each = (
        _estimate([(row.stratum, row.votes[name]) for row in rows if name in row.votes], sizes)
        for name in checkers
    )
    return Checked(
        **dict(_estimate([(row.stratum, row.rightness) for row in rows], sizes)),
        checkers=list(each),
        shared=len(shared),
        agreed=sum(len(set(own.values())) == 1 for own in shared),
        coefficient=coefficient,
        kappa=kappa,
        disputed=sum(row.is_disputed for row in rows),
    )


def agreement(
    rows: Sequence[Mapping[str, bool]],
) -> tuple[Literal["cohen", "krippendorff"], float | None]:
    """Cohen's kappa for two checkers, or Krippendorff's alpha for more. Each row has several.

    Neither has a value if all marks are the same, since chance alone would then agree.
    """
    checkers = sorted({name for row in rows for name in row})
    is_defined = len({mark for row in rows for mark in row.values()}) > 1
    if len(checkers) == 2:
        return "cohen", _cohens_kappa(rows, *checkers) if is_defined else None
    return "krippendorff", _krippendorffs_alpha(rows) if is_defined else None


def _cohens_kappa(rows: Sequence[Mapping[str, bool]], first: str, second: str) -> float:
    total, differing = len(rows), sum(row[first] != row[second] for row in rows)
    one, other = (sum(row[name] for row in rows) for name in (first, second))
    return 1 - differing * total / (one * (total - other) + other * (total - one))


def _krippendorffs_alpha(rows: Sequence[Mapping[str, bool]]) -> float:
    from nltk.metrics.agreement import AnnotationTask  # slow to import

    marks = [(name, number, mark) for number, row in enumerate(rows) for name, mark in row.items()]
    return float(AnnotationTask(marks).alpha())


def _estimate(marks: Sequence[tuple[Stratum, float]], sizes: Mapping[Stratum, int]) -> Estimate:
    """Each judged row stands for an equal part of its stratum, however the sample was drawn."""
    judged = Counter(stratum for stratum, _ in marks)
    weights = [sizes[stratum] / judged[stratum] for stratum, _ in marks]
    represented = sum(sizes[stratum] for stratum in judged)
    right = round(sum(mark for _, mark in marks), 2)
    return Estimate(
        rows=len(marks),
        right=int(right) if right == int(right) else right,
        weighted=round(fmean([mark for _, mark in marks], weights), 6),
        effective_rows=round(represented**2 / sum(weight**2 for weight in weights), 2),
        coverage=round(represented / sum(sizes.values()), 6),
    )
