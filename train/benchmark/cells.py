"""A benchmark's cells: scores with and without the rows seen in training, and their comparison."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.benchmark.systems import Output, TestSet
from kpcorpus.train.scoring.groups import groups_of
from kpcorpus.train.scoring.metrics import (
    ALL_METRICS,
    METRICS,
    Floats,
    PhraseVectors,
    corpus_scores,
)
from kpcorpus.train.scoring.protocols import KINDS, Metric, Protocol
from kpcorpus.train.scoring.scores import (
    GroupScores,
    Intervals,
    Scores,
    ScoreTable,
    deviation_of,
    mean_of,
    score_rankings,
)

_DRAWS, _DRAWS_AT_ONCE, _ROUNDING = 2000, 100, 1e-9
_NOT_AT_M = [place for place, name in enumerate(METRICS) if not name.endswith("@M")]


@dataclass(frozen=True)
class BenchmarkCell:
    """The scores of one model on one test set, from 0 to 1."""

    model: str
    data: str
    scores: Scores[float]  # the mean over its runs
    deviations: Scores[float] | None  # the sample standard deviation; None for one run
    predictions: tuple[Path, ...]  # a file for each run
    notes: tuple[str, ...]  # such as a fallback that the model took
    documents: int = 0
    intervals: Intervals | None = None
    # Of the difference from the best of the column, corrected, and by names like `present:f1@10`.
    p_values: dict[str, float] = field(default_factory=dict)
    seen_in_training: int | None = None  # rows; None if it cannot be checked
    unseen_scores: Scores[float] | None = None  # on the other rows, if some were seen
    unseen_intervals: Intervals | None = None
    by: dict[str, dict[str, GroupScores]] = field(default_factory=dict)  # by column, then value


@dataclass(frozen=True)
class BenchmarkResult:
    metrics: tuple[tuple[str, str], ...]  # those in the table, such as ("present", "f1@10")
    signatures: dict[str, str]  # by test set
    cells: tuple[BenchmarkCell, ...]
    seen_in_training: int | None = None  # rows that any model has seen; None if none can be checked
    ceilings: dict[str, Scores[float]] = field(default_factory=dict)  # the gold's own, by test set
    # By model: the mean over the test sets, if they are several and it has a score on each.
    averages: dict[str, Scores[float]] = field(default_factory=dict)


class Scoreboard:
    """Scores the cells one at a time, and compares them once all are in."""

    def __init__(
        self, protocol: Protocol, vectors: PhraseVectors | None, by: Sequence[str]
    ) -> None:
        self._protocol, self._vectors, self._columns = protocol, vectors, by
        self._cells: dict[tuple[str, str], BenchmarkCell] = {}  # by model and test set
        self._documents: dict[str, dict[str, Floats]] = defaultdict(dict)  # by test set and model
        self._seen: dict[str, NDArray[np.bool]] = {}  # by test set, the rows that any model saw

    def add(self, model: str, test: TestSet, outputs: Sequence[Output]) -> None:
        """Score the cell of a model and a test set, as the mean of its runs' outputs."""
        examples = test.data.examples
        runs = [self._score(test, output) for output in outputs]
        mean = ScoreTable(np.mean([run.values for run in runs], axis=0), self._protocol)
        seen_ids = {identifier for output in outputs for identifier in output.seen.ids or ()}
        seen = np.array([example.id in seen_ids for example in examples])
        is_checked = bool(seen_ids) or all(output.seen.ids is not None for output in outputs)
        is_partly_seen = seen.any() and not seen.all()
        notes = (note for output in outputs for note in (*output.notes, output.seen.doubt) if note)

        def mean_on(rows: Sequence[int] | NDArray[np.bool]) -> Scores[float]:
            return mean_of([run[rows].scores() for run in runs])

        groups = {column: groups_of(examples, column) for column in self._columns}
        self._documents[test.name][model] = mean.values
        self._seen[test.name] = seen | self._seen.get(test.name, False)
        self._cells[model, test.name] = BenchmarkCell(
            model=model,
            data=test.name,
            scores=mean_of([run.scores() for run in runs]),
            deviations=deviation_of([run.scores() for run in runs]),
            predictions=tuple(output.file for output in outputs),
            notes=tuple(dict.fromkeys(notes)),
            documents=len(examples),
            intervals=mean.intervals(),
            seen_in_training=len(seen_ids) if is_checked else None,
            unseen_scores=mean_on(~seen) if is_partly_seen else None,
            unseen_intervals=mean[~seen].intervals() if is_partly_seen else None,
            by={
                column: {name: GroupScores(len(rows), mean_on(rows)) for name, rows in own.items()}
                for column, own in groups.items()
            },
        )

    def result(self, tests: Mapping[str, TestSet], shown: Sequence[Metric]) -> BenchmarkResult:
        self._add_p_values(shown)
        signatures, ceilings = {}, {}
        for name, test in tests.items():
            # Even the gold scores below 1 where a row lacks a kind, or has fewer keyphrases than k.
            gold = [example.keyphrases for example in test.data.examples]
            table = score_rankings(test.data.examples, gold, self._protocol, self._vectors)
            signatures[name] = table.signature(test.data.examples, test.data.subset)
            ceilings[name] = table.scores()
        cells, by_model = tuple(self._cells.values()), defaultdict(list)
        for cell in cells:
            by_model[cell.model].append(cell.scores)
        averages = {m: mean_of(own) for m, own in by_model.items() if len(own) == len(tests) > 1}
        is_checked = any(cell.seen_in_training is not None for cell in cells)
        seen = sum(int(rows.sum()) for rows in self._seen.values()) if is_checked else None
        return BenchmarkResult(tuple(shown), signatures, cells, seen, ceilings, averages)

    def _score(self, test: TestSet, output: Output) -> ScoreTable:
        examples = test.data.examples
        rankings = [output.predictions[example.id] for example in examples]
        if not output.lengths:
            return score_rankings(examples, rankings, self._protocol, self._vectors)
        cut = [ranking[:length] for ranking, length in zip(rankings, output.lengths, strict=True)]
        table = score_rankings(examples, cut, self._protocol, self._vectors)
        whole = score_rankings(examples, rankings, self._protocol)  # for the scores at 5 or 10
        table.values[..., _NOT_AT_M] = whole.values[..., _NOT_AT_M]
        return table

    def _add_p_values(self, shown: Sequence[Metric]) -> None:
        """Compare each figure with the best of its column, on the rows that no model has seen."""
        unseen = {
            test: {model: own[~seen] for model, own in self._documents[test].items()}
            for test, seen in self._seen.items()
            if not seen.all()
        }
        places = [KINDS.index(kind) for kind, _ in shown], [ALL_METRICS.index(m) for _, m in shown]
        by_pair = corrected_p_values(unseen, places, self._protocol)
        for test, systems in unseen.items():
            means = {
                model: ScoreTable(systems[model], self._protocol).scores() for model in systems
            }
            for place, metric in enumerate(shown):
                best = max(means, key=lambda model: metric.of(means[model]))
                for model in means.keys() - {best}:
                    p_value = by_pair[test, frozenset((model, best))][place]
                    self._cells[model, test].p_values[str(metric)] = float(p_value)


def corrected_p_values(
    tests: Mapping[str, Mapping[str, Floats]],
    figures: tuple[Sequence[int], Sequence[int]],
    protocol: Protocol,
) -> dict[tuple[str, frozenset[str]], Floats]:
    """Turn documents' scores, by test set and system, into p-values by test set and pair.

    `figures` has the places in `KINDS` and in `METRICS` of the scores to compare. Each pair gets a
    randomisation test, in which every document's two scores are swapped or not by chance. A
    difference is judged against the largest that chance gives anywhere in the table (Westfall and
    Young 1993). Unlike Holm's, that correction never needs a smaller p than the draws can give.
    """
    random, observed, largest = np.random.RandomState(0), {}, np.zeros(_DRAWS)
    for test, systems in tests.items():
        if len(systems) < 2:
            continue
        documents = np.stack(list(systems.values()), axis=1)
        count, means = len(documents), documents.mean(axis=0)
        signed = [means[None]]  # the first draw swaps nothing, and gives the real difference
        for _ in range(_DRAWS // _DRAWS_AT_ONCE):
            signs = random.choice([-1.0, 1.0], size=(_DRAWS_AT_ONCE, count))
            signed.append(np.tensordot(signs / count, documents, axes=1))
        draws = np.concatenate(signed)
        for (one, first), (other, second) in combinations(enumerate(systems), 2):
            middle, half = (means[one] + means[other]) / 2, (draws[:, one] - draws[:, other]) / 2
            ours, theirs = (corpus_scores(middle + sign * half, protocol) for sign in (1, -1))
            real, *by_chance = np.abs((ours - theirs)[:, *figures])
            spread = np.sqrt(np.square(by_chance).mean(axis=0)).clip(min=_ROUNDING)
            observed[test, frozenset((first, second))] = real / spread
            largest = np.maximum(largest, (by_chance / spread).max(axis=1))
    return {
        key: ((largest[:, None] >= sizes - _ROUNDING).sum(axis=0) + 1) / (_DRAWS + 1)
        for key, sizes in observed.items()
    }
