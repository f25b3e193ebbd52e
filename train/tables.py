"""A benchmark's result, and its table as text, Markdown, LaTeX or CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from kpcorpus.dataset.error_analysis import is_best_of
from kpcorpus.tables.writing import csv_cell
from kpcorpus.train.layout import (
    Column,
    Figure,
    Sheet,
    latex_tables,
    markdown_lines,
    markdown_text,
    text_lines,
)
from kpcorpus.train.scoring.evaluation import GroupScores, Scores, mean_and_deviation
from kpcorpus.train.scoring.metrics import metric_label
from kpcorpus.train.scoring.significance import LEVEL

_SEEN, _WORSE = "†", "↓"
_NONE, _BLANK = Figure("–"), Figure("")
_CSV_COLUMNS = """model data kind metric mean deviation runs signature
    low high p_value seen_in_training unseen_mean ceiling"""
_CSV_GROUP_COLUMNS = ["by", "group", "rows"]


@dataclass(frozen=True)
class BenchmarkCell:
    """One model on one test set, from 0 to 1."""

    model: str
    data: str
    scores: Scores[float]  # the mean over its runs
    deviations: Scores[float] | None  # the sample standard deviation; None for one run
    predictions: tuple[Path, ...]  # a file for each run
    notes: tuple[str, ...]  # such as a fallback that the model took
    documents: int = 0
    intervals: Scores[tuple[float, float]] | None = None  # at 95%
    # Of the difference from the best of the column, corrected, and by names like `present:f1@10`.
    p_values: dict[str, float] = field(default_factory=dict)
    seen_in_training: int | None = None  # rows; None if it cannot be checked
    unseen_scores: Scores[float] | None = None  # on the other rows, if some were seen
    unseen_intervals: Scores[tuple[float, float]] | None = None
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


def as_text(result: BenchmarkResult) -> str:
    lines = (line for sheet in _sheets(result) for line in text_lines(sheet))
    return _joined([*lines, *_footnotes(result)])


def as_markdown(result: BenchmarkResult) -> str:
    lines = (line for sheet in _sheets(result) for line in markdown_lines(sheet))
    return _joined([*lines, *(f"- {markdown_text(note)}" for note in _footnotes(result))])


def as_latex(result: BenchmarkResult) -> str:
    tables = (table for sheet in _sheets(result) for table in latex_tables(sheet))
    return _joined(
        [
            r"% Needs \usepackage{booktabs}. Intervals that do not fit are in table.csv.",
            *(f"% {' '.join(note.split())}" for note in _footnotes(result)),
            "\n\\par\\bigskip\\noindent\n".join(tables),
        ]
    )


def as_csv(result: BenchmarkResult) -> str:
    """A line for each figure, in percent. Those of groups come last, and add three columns."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    added = _CSV_GROUP_COLUMNS if any(cell.by for cell in result.cells) else []
    writer.writerow([*_CSV_COLUMNS.split(), *added])
    for cell, (kind, metric) in product(result.cells, result.metrics):
        mean, deviation, unseen, ceiling = (
            scores and f"{100 * scores[kind][metric]:.2f}"
            for scores in (
                cell.scores,
                cell.deviations,
                cell.unseen_scores,
                result.ceilings.get(cell.data),
            )
        )
        ends = (
            [f"{100 * end:.2f}" for end in cell.intervals[kind][metric]] if cell.intervals else None
        )
        p_value = cell.p_values.get(f"{kind}:{metric}")
        writer.writerow(
            [
                *(csv_cell(cell.model), csv_cell(cell.data), kind, metric, mean, deviation),
                *(len(cell.predictions), result.signatures[cell.data], *(ends or ("", ""))),
                *(p_value and f"{p_value:.4f}", cell.seen_in_training, unseen, ceiling),
                *(("", "", cell.documents) if added else ()),
            ]
        )
    for cell, (kind, metric) in product(result.cells, result.metrics):
        writer.writerows(
            [
                *(csv_cell(cell.model), csv_cell(cell.data), kind, metric),
                *(f"{100 * group.scores[kind][metric]:.2f}", "", len(cell.predictions)),
                *(result.signatures[cell.data], *[""] * 6),
                *(csv_cell(column), csv_cell(label), group.documents),
            ]
            for column, groups in cell.by.items()
            for label, group in groups.items()
        )
    return text.getvalue()


FORMATS: dict[str, tuple[str, Callable[[BenchmarkResult], str]]] = {
    "text": (".txt", as_text),
    "markdown": (".md", as_markdown),
    "latex": (".tex", as_latex),
    "csv": (".csv", as_csv),
}


def _sheets(result: BenchmarkResult) -> Iterator[Sheet]:
    """The models by test sets, and then each test set's groups by models."""
    yield _main_sheet(result)
    for test in result.signatures:
        cells = [cell for cell in result.cells if cell.data == test]
        for column in cells[0].by if cells else ():
            yield _group_sheet(cells, column, result.metrics)


def _main_sheet(result: BenchmarkResult) -> Sheet:
    """A model that has seen some rows has a second line, for the others."""
    models = list(dict.fromkeys(cell.model for cell in result.cells))
    with_unseen = {cell.model for cell in result.cells if cell.unseen_scores}
    lines = [(m, unseen) for m in models for unseen in (False, True)[: 1 + (m in with_unseen)]]
    names = [f"{model}, unseen rows" if unseen else model for model, unseen in lines]
    columns = []
    for test, (kind, metric) in product(result.signatures, result.metrics):
        cells = {cell.model: cell for cell in result.cells if cell.data == test}
        best = _best_models(list(cells.values()), kind, metric)
        figures = [
            _unseen_figure(cells.get(model), kind, metric)
            if unseen
            else _figure(cells.get(model), kind, metric)._replace(is_best=model in best)
            for model, unseen in lines
        ]
        if result.ceilings:
            figures.append(Figure(_percent(result.ceilings[test][kind][metric])))
        columns.append(Column(test, _label(kind, metric), figures))
    if result.averages:
        columns += (_average_column(result, lines, *figure) for figure in result.metrics)
    return Sheet("Model", names + ["gold (ceiling)"] * bool(result.ceilings), columns)


def _average_column(
    result: BenchmarkResult, lines: Sequence[tuple[str, bool]], kind: str, metric: str
) -> Column:
    inflated = {cell.model for cell in result.cells if cell.seen_in_training}
    scores = {model: own[kind][metric] for model, own in result.averages.items()}
    by_model = dict(zip(scores, _compared(scores, inflated), strict=True))
    figures = [_BLANK if unseen else by_model.get(model, _NONE) for model, unseen in lines]
    if result.ceilings:
        ceiling, _ = mean_and_deviation(list(result.ceilings.values()))
        figures.append(Figure(_percent(ceiling[kind][metric])))
    return Column("Average", _label(kind, metric), figures)


def _group_sheet(
    cells: Sequence[BenchmarkCell], column: str, metrics: Sequence[tuple[str, str]]
) -> Sheet:
    """The groups are the lines, since they may be many."""
    groups, inflated = cells[0].by[column], {c.model for c in cells if c.seen_in_training}
    columns: list[Column] = []
    for kind, metric in metrics:
        lines = (
            _compared({c.model: c.by[column][label].scores[kind][metric] for c in cells}, inflated)
            for label in groups
        )
        columns += (
            Column(_label(kind, metric), cell.model, figures)
            for cell, figures in zip(cells, zip(*lines, strict=True), strict=True)
        )
    names = [f"{label} ({group.documents:,})" for label, group in groups.items()]
    return Sheet(f"{column} (rows)", names, columns, title=f"{cells[0].data}, by {column}")


def _compared(scores: dict[str, float], inflated: set[str]) -> list[Figure]:
    """A figure for each model. None is the best if one includes rows seen in training."""
    is_fair = inflated.isdisjoint(scores)
    return [
        Figure(
            _percent(score),
            _SEEN * (model in inflated),
            is_best=is_fair and is_best_of(score, scores.values()),
        )
        for model, score in scores.items()
    ]


def _best_models(cells: Sequence[BenchmarkCell], kind: str, metric: str) -> set[str]:
    """Where a model has seen some rows, the best on the others: the one that has no p-value."""
    if any(cell.seen_in_training for cell in cells):
        uncompared = {cell.model for cell in cells if f"{kind}:{metric}" not in cell.p_values}
        return uncompared if len(uncompared) < len(cells) else set()
    scores = {cell.model: cell.scores[kind][metric] for cell in cells}
    return {model for model, score in scores.items() if is_best_of(score, scores.values())}


def _label(kind: str, metric: str) -> str:
    return f"{kind} {metric_label(metric)}"


def _percent(score: float) -> str:
    return f"{100 * score:.1f}"


def _figure(cell: BenchmarkCell | None, kind: str, metric: str) -> Figure:
    if not cell:
        return _NONE
    deviation = f" ± {_percent(cell.deviations[kind][metric])}" if cell.deviations else ""
    marks = _SEEN * bool(cell.seen_in_training) + _WORSE * _is_worse(cell, f"{kind}:{metric}")
    mean = _percent(cell.scores[kind][metric])
    return Figure(mean, marks + deviation, _interval(cell.intervals, kind, metric))


def _unseen_figure(cell: BenchmarkCell | None, kind: str, metric: str) -> Figure:
    if not (cell and cell.unseen_scores):
        return _BLANK
    mean = _percent(cell.unseen_scores[kind][metric])
    return Figure(mean, interval=_interval(cell.unseen_intervals, kind, metric))


def _interval(intervals: Scores[tuple[float, float]] | None, kind: str, metric: str) -> str:
    if not intervals:
        return ""
    low, high = intervals[kind][metric]
    return f" ({100 * low:.1f}–{100 * high:.1f})"


def _is_worse(cell: BenchmarkCell, figure: str) -> bool:
    return cell.p_values.get(figure, 1) < LEVEL


def _footnotes(result: BenchmarkResult) -> list[str]:
    notes: dict[str, dict[str, None]] = {}
    for cell in result.cells:
        for note in cell.notes:
            notes.setdefault(note, {})[cell.model] = None
    legend = ["In brackets: the 95% interval."] * any(cell.intervals for cell in result.cells)
    if any(cell.p_values for cell in result.cells):
        rows = ", on the rows that no model has seen" if result.seen_in_training else ""
        legend.append(
            f"{_WORSE} Below the best of its column{rows}: p < {LEVEL} in a paired test, "
            "corrected for all comparisons in the table."
        )
    if result.averages:
        legend.append("Average: the mean over the test sets, whatever their sizes.")
    return [
        *legend,
        *(
            f"{_SEEN} {cell.model} has seen {cell.seen_in_training:,} of the {cell.documents:,} "
            f"rows of {cell.data} in training, which inflates this score."
            for cell in result.cells
            if cell.seen_in_training
        ),
        *(f"{', '.join(models)}: {note}" for note, models in notes.items()),
        *(f"{name}: {signature}" for name, signature in result.signatures.items()),
    ]


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
