"""A benchmark's cells: scores with and without the rows seen in training, and their comparison."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kpcorpus.progress import SILENT
from kpcorpus.train.scoring.documents import ScoredDocuments
from kpcorpus.train.scoring.evaluation import (
    GroupScores,
    Scores,
    intervals_of,
    mean_and_deviation,
    scores_of,
)
from kpcorpus.train.scoring.groups import Groups
from kpcorpus.train.scoring.metrics import ALL_METRICS, METRICS, Table
from kpcorpus.train.scoring.protocols import KINDS, Protocol
from kpcorpus.train.scoring.semantic import PhraseVectors
from kpcorpus.train.scoring.significance import corrected_p_values
from kpcorpus.train.systems import Output, TestSet
from kpcorpus.train.tables import BenchmarkCell, BenchmarkResult

_NOT_AT_M = [place for place, name in enumerate(METRICS) if not name.endswith("@M")]

Shown = tuple[tuple[str, str], ...]  # kinds of keyphrase, each with a metric


@dataclass(frozen=True)
class ScoredCell:
    cell: BenchmarkCell
    documents: Table  # the mean over its runs
    seen: NDArray[np.bool]  # by any of them


def score_cell(
    row: str,
    test: TestSet,
    outputs: Sequence[Output],
    groups: Mapping[str, Groups],
    protocol: Protocol,
    vectors: PhraseVectors | None,
) -> ScoredCell:
    examples = test.rows.data.examples
    runs = []
    for output in outputs:
        rankings = [output.predictions[example.id] for example in examples]
        cut = (
            [r[:n] for r, n in zip(rankings, output.lengths, strict=True)]
            if output.lengths
            else rankings
        )
        runs.append(ScoredDocuments.of(examples, cut, protocol, vectors, SILENT).table)
        if output.lengths:  # the scores at 5 or 10 still take the whole ranking
            whole = ScoredDocuments.of(examples, rankings, protocol, None, SILENT).table
            runs[-1][..., _NOT_AT_M] = whole[..., _NOT_AT_M]
    documents = np.mean(runs, axis=0)
    seen_ids = {identifier for output in outputs for identifier in output.seen.ids or ()}
    seen = np.array([example.id in seen_ids for example in examples])
    is_known = bool(seen_ids) or all(output.seen.ids is not None for output in outputs)
    notes = (note for output in outputs for note in (*output.notes, output.seen.doubt) if note)

    def mean_on(rows: Sequence[int] | NDArray[np.bool]) -> Scores[float]:
        return mean_and_deviation([scores_of(run[rows], protocol) for run in runs])[0]

    cell = BenchmarkCell(
        row,
        test.name,
        *mean_and_deviation([scores_of(run, protocol) for run in runs]),
        predictions=tuple(output.file for output in outputs),
        notes=tuple(dict.fromkeys(notes)),
        documents=len(examples),
        intervals=intervals_of(documents, protocol),
        seen_in_training=len(seen_ids) if is_known else None,
        by={
            column: {label: GroupScores(len(rows), mean_on(rows)) for label, rows in own.items()}
            for column, own in groups.items()
        },
    )
    if seen.any() and not seen.all():
        intervals = intervals_of(documents[~seen], protocol)
        cell = replace(cell, unseen_scores=mean_on(~seen), unseen_intervals=intervals)
    return ScoredCell(cell, documents, seen)


def ceiling(test: TestSet, protocol: Protocol, vectors: PhraseVectors | None) -> Scores[float]:
    """The gold's own scores. They are below 1 where a row lacks a kind, or has not k keyphrases."""
    examples = test.rows.data.examples
    gold = [example.keyphrases for example in examples]
    return scores_of(ScoredDocuments.of(examples, gold, protocol, vectors, SILENT).table, protocol)


def tabulate(
    scored: Sequence[ScoredCell], signatures: dict[str, str], shown: Shown, protocol: Protocol
) -> BenchmarkResult:
    seen = {test: _seen_by_any(scored, test) for test in signatures}
    is_known = any(each.cell.seen_in_training is not None for each in scored)
    count = sum(int(rows.sum()) for rows in seen.values()) if is_known else None
    cells = _with_p_values(scored, seen, shown, protocol)
    by_model = defaultdict(list)
    for cell in cells:
        by_model[cell.model].append(cell.scores)
    averages = {
        model: mean_and_deviation(own)[0]
        for model, own in by_model.items()
        if len(own) == len(signatures) > 1
    }
    return BenchmarkResult(shown, signatures, cells, count, averages=averages)


def _seen_by_any(scored: Sequence[ScoredCell], test: str) -> NDArray[np.bool]:
    return np.asarray(np.any([each.seen for each in scored if each.cell.data == test], axis=0))


def _with_p_values(
    scored: Sequence[ScoredCell],
    seen: Mapping[str, NDArray[np.bool]],
    shown: Shown,
    protocol: Protocol,
) -> tuple[BenchmarkCell, ...]:
    """Each figure is compared with the best of its column, on the rows that no model has seen."""
    tests: dict[str, dict[str, Table]] = {}
    for each in scored:
        if (fair := ~seen[each.cell.data]).any():
            tests.setdefault(each.cell.data, {})[each.cell.model] = each.documents[fair]
    places = [KINDS.index(kind) for kind, _ in shown], [ALL_METRICS.index(m) for _, m in shown]
    by_pair = corrected_p_values(tests, places, protocol)

    found: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for test, systems in tests.items():
        means = {row: scores_of(documents, protocol) for row, documents in systems.items()}
        for place, (kind, metric) in enumerate(shown):
            best = max(means, key=lambda row: means[row][kind][metric])
            for row in means.keys() - {best}:
                p_values = by_pair[test, frozenset((row, best))]
                found[row, test][f"{kind}:{metric}"] = float(p_values[place])
    return tuple(replace(s.cell, p_values=found[s.cell.model, s.cell.data]) for s in scored)
