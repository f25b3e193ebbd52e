"""The statistics of an audit: how many rows to draw from where, and what their marks show."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, sqrt
from statistics import fmean
from typing import Literal

from kpcorpus.dataset.corrections import BuiltRow, Opinion, Problem, Verdict
from kpcorpus.dataset.sheet import SheetLine
from kpcorpus.dataset.stats import Checked, Estimate

Stratum = tuple[str, str]  # such as a source and a language

_NAMED = 5  # lines in a warning


@dataclass
class Judged:
    """A row, and whether it is right."""

    stratum: Stratum
    votes: dict[str, bool] = field(default_factory=dict)  # by checker
    settled_as: bool | None = None  # in a sheet of disagreements

    @property
    def is_disputed(self) -> bool:
        return self.settled_as is None and len(set(self.votes.values())) > 1

    @property
    def rightness(self) -> float:
        """1 or 0 if the row was settled, or else the share of its checkers who found it right."""
        return fmean(self.votes.values()) if self.settled_as is None else self.settled_as


@dataclass
class Audit:
    """What the checkers' sheets say together."""

    verdicts: list[tuple[str, SheetLine, Verdict]]  # each after its sheet and line

    @cached_property
    def rows(self) -> dict[BuiltRow, Judged]:
        """The rows that a checker has judged."""
        return {row: one for row, one in self._judged.items() if one.votes.keys() & self._checkers}

    def checked(self, others: Counter[Stratum]) -> Checked:
        """Reckon the audit's figures. `others` has each stratum's rows that are not in `rows`."""
        sizes = others + Counter(one.stratum for one in self.rows.values())
        return checked([*self.rows.values()], self._checkers, sizes)

    @property
    def disagreements(self) -> dict[BuiltRow, list[tuple[str, Opinion]]]:
        """The unsettled rows that are marked or corrected in several ways, with who says what."""
        clashes = (v.opinion for *_, v in self.verdicts if v.problem == Problem.TWICE)
        unsettled = {row for row, one in self._judged.items() if one.is_disputed}
        unsettled.update(one.row for one in clashes if one)
        found = defaultdict(list)
        for name, one in self._opinions:
            if one.row in unsettled:
                found[one.row].append((name, one))
        return found

    def warnings(self, sheets: Collection[str], excluded: Collection[str]) -> Iterator[str]:
        """Warn of sheets and lines that are not used, but not for the `excluded` documents."""
        for sheet in sheets:
            if all(sheet != name for name, _, _ in self.verdicts):
                yield f"`corrections` names {sheet}, which has no line about a row."
        for sheet, original in self._copies.items():
            yield (
                f"{sheet} has the same marked lines as {original}, so both count as one checker's. "
                "If another person filled it, add a column `checker` with their name."
            )
        by_problem = defaultdict(list)
        for sheet, line, verdict in self.verdicts:
            if verdict.problem and line.document not in excluded:
                about = ": ".join(filter(None, (line.cells["id"], verdict.detail)))
                by_problem[verdict.problem].append(f"{sheet}, {line.place} ({about})")
        for problem in sorted(by_problem):
            yield f"Lines of `corrections` {problem}: {first_of(by_problem[problem])}."
        if disputed := self.disagreements:
            yield (
                f"The sheets in `corrections` disagree on {len(disputed):,} of their rows. Get a "
                "sheet to settle those with: kpcorpus inspect DIR --disagreements --out FILE.xlsx"
            )

    @cached_property
    def _checkers(self) -> list[str]:
        """Those who marked rows. One who only edits chose the rows, and so drew no sample."""
        marking = (
            n for n, one in self._opinions if one.line.mark is not None and not one.line.settles
        )
        return list(dict.fromkeys(marking))

    @cached_property
    def _copies(self) -> dict[str, str]:
        """The original of each sheet that repeats one, and would so pass for full agreement."""
        lines, first = defaultdict(set), dict[frozenset[tuple[str, ...]], str]()
        for sheet, line, _ in self.verdicts:
            if line.mark is not None:
                lines[sheet].add(tuple(line.cells.values()))
        originals = {sheet: first.setdefault(frozenset(own), sheet) for sheet, own in lines.items()}
        return {sheet: original for sheet, original in originals.items() if sheet != original}

    @cached_property
    def _opinions(self) -> list[tuple[str, Opinion]]:
        """Each opinion after its checker: the sheet's last name under `checker`, or the sheet."""
        names, found = dict(self._copies), []
        for sheet, line, verdict in self.verdicts:
            names[sheet] = line.cells["checker"].casefold() or names.get(sheet, sheet)
            if verdict.opinion:
                found.append((names[sheet], verdict.opinion))
        return found

    @cached_property
    def _judged(self) -> dict[BuiltRow, Judged]:
        judged: dict[BuiltRow, Judged] = {}
        for name, (row, is_right, _, line) in self._opinions:
            one = judged.setdefault(row, Judged((row.source, row.text.language)))
            if line.settles:
                one.settled_as = is_right
            else:
                one.votes[name] = is_right
        return judged


def first_of(items: list[str]) -> str:
    more = f"; and {len(items) - _NAMED:,} more" if items[_NAMED:] else ""
    return "; ".join(items[:_NAMED]) + more


def allocate(sizes: Mapping[Stratum, int], wanted: int) -> Counter[Stratum]:
    """Divide a sample among strata: one row each first, and then in proportion to their sizes.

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
    """Pick few strata that between them have every source and language, the largest first."""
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
    """Compute an audit's figures. `sizes` counts each stratum's rows, the judged ones too."""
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
    """Compute Cohen's kappa for two checkers, or Krippendorff's alpha for more, on shared rows.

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
    """Estimate the share of right rows. A judged row stands for an equal part of its stratum."""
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
