"""A benchmark's table as text, Markdown, LaTeX or CSV."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from kpcorpus.dataset.error_analysis import is_best_of
from kpcorpus.tables.writing import csv_cell
from kpcorpus.train.benchmark import layout
from kpcorpus.train.benchmark.cells import BenchmarkCell, BenchmarkResult
from kpcorpus.train.benchmark.layout import Column, Figure, Table
from kpcorpus.train.scoring.metrics import explanation, score_label
from kpcorpus.train.scoring.protocols import Headline
from kpcorpus.train.scoring.scores import Intervals, Scores, mean_of
from kpcorpus.train.scoring.significance import LEVEL

_SEEN, _WORSE, _CEILING = "†", "↓", "gold (ceiling)"
_NONE, _BLANK = Figure("–"), Figure("")
_CSV_COLUMNS = """model data kind metric mean deviation runs signature
    low high p_value seen_in_training unseen_mean ceiling"""


def as_text(result: BenchmarkResult) -> str:
    lines = (line for table in _tables(result) for line in layout.text_lines(table))
    return "\n".join([*lines, *_footnotes(result), ""])


def as_markdown(result: BenchmarkResult) -> str:
    lines = (line for table in _tables(result) for line in layout.markdown_lines(table))
    return "\n".join([*lines, *(f"- {layout.markdown_text(n)}" for n in _footnotes(result)), ""])


def as_latex(result: BenchmarkResult) -> str:
    notes = [r"Needs \usepackage{booktabs}. Intervals that do not fit are in table.csv."]
    comments = "".join(f"% {' '.join(note.split())}\n" for note in notes + _footnotes(result))
    pages = (page for table in _tables(result) for page in layout.latex_pages(table))
    return comments + "\n\\par\\bigskip\\noindent\n".join(pages) + "\n"


def as_csv(result: BenchmarkResult) -> str:
    """Write a line for each figure, in percent. Groups come last, and add three columns."""
    lines, group_lines = [], []
    for cell, (kind, metric) in product(result.cells, result.metrics):
        names = {"model": csv_cell(cell.model), "data": csv_cell(cell.data)}
        names |= {"kind": kind, "metric": metric, "signature": result.signatures[cell.data]}
        shared = {**names, "runs": len(cell.predictions)}
        scores = {"mean": cell.scores, "deviation": cell.deviations}
        optional = scores | {
            "unseen_mean": cell.unseen_scores,
            "ceiling": result.ceilings.get(cell.data),
        }
        figures = {name: own[kind][metric] for name, own in optional.items() if own}
        if cell.intervals:
            figures["low"], figures["high"] = cell.intervals[kind][metric]
        p_value = cell.p_values.get(f"{kind}:{metric}")
        lines.append(
            shared
            | {name: f"{100 * figure:.2f}" for name, figure in figures.items()}
            | {"p_value": p_value and f"{p_value:.4f}", "seen_in_training": cell.seen_in_training}
            | {"rows": cell.documents}
        )
        group_lines += [
            shared
            | {"mean": f"{100 * group.scores[kind][metric]:.2f}", "rows": group.documents}
            | {"by": csv_cell(column), "group": csv_cell(label)}
            for column, groups in cell.by.items()
            for label, group in groups.items()
        ]
    columns = _CSV_COLUMNS.split() + ["by", "group", "rows"] * bool(group_lines)
    writer = csv.DictWriter(
        text := io.StringIO(), columns, extrasaction="ignore", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(lines + group_lines)
    return text.getvalue()


FORMATS: dict[str, tuple[str, Callable[[BenchmarkResult], str]]] = {
    "text": (".txt", as_text),
    "markdown": (".md", as_markdown),
    "latex": (".tex", as_latex),
    "csv": (".csv", as_csv),
}


def _tables(result: BenchmarkResult) -> Iterator[Table]:
    """Give the table of models by test sets, and then each test set's groups by models."""
    yield _main_table(result)
    for test in result.signatures:
        cells = [cell for cell in result.cells if cell.data == test]
        for column in cells[0].by if cells else ():
            yield _group_table(cells, column, result.metrics)


def _main_table(result: BenchmarkResult) -> Table:
    """Lay out a line for each model, and a second for its unseen rows if it has seen others."""
    lines = [
        (model, is_unseen)
        for model in dict.fromkeys(cell.model for cell in result.cells)
        for is_unseen in (False, True)
        if not is_unseen or any(c.unseen_scores for c in result.cells if c.model == model)
    ]
    columns: list[Column] = []

    def add_column(group: str, figures: dict[tuple[str, bool], Figure], *sets: str) -> None:
        column = [figures.get(line, _BLANK if line[1] else _NONE) for line in lines]
        if result.ceilings:
            column.append(_figure(mean_of([result.ceilings[s] for s in sets]), None, kind, metric))
        columns.append(Column(group, score_label(kind, metric), column))

    for test, (kind, metric) in product(result.signatures, result.metrics):
        cells = [cell for cell in result.cells if cell.data == test]
        add_column(test, _cell_figures(cells, kind, metric), test)
    for kind, metric in result.metrics if result.averages else ():
        averages = {model: own[kind][metric] for model, own in result.averages.items()}
        compared = _compared(averages, result.cells)
        add_column("Average", {(m, False): compared[m] for m in compared}, *result.signatures)
    names = [f"{model}, unseen rows" if is_unseen else model for model, is_unseen in lines]
    return Table("Model", names + [_CEILING] * bool(result.ceilings), columns)


def _cell_figures(
    cells: Sequence[BenchmarkCell], kind: str, metric: str
) -> dict[tuple[str, bool], Figure]:
    """Give one column's figures, by model and by whether they are for its unseen rows alone."""
    p_values = {cell.model: cell.p_values.get(f"{kind}:{metric}") for cell in cells}
    figures, scores = {}, [cell.scores[kind][metric] for cell in cells]
    for cell, score in zip(cells, scores, strict=True):
        is_best = is_best_of(score, scores)
        if any(each.seen_in_training for each in cells):  # the best on unseen rows has no p-value
            is_best = p_values[cell.model] is None and any(p_values.values())
        marks = _SEEN * bool(cell.seen_in_training) + _WORSE * ((p_values[cell.model] or 1) < LEVEL)
        if cell.deviations:
            marks += f" ± {100 * cell.deviations[kind][metric]:.1f}"
        figure = _figure(cell.scores, cell.intervals, kind, metric)
        figures[cell.model, False] = figure._replace(marks=marks, is_best=is_best)
        if unseen := cell.unseen_scores:
            figures[cell.model, True] = _figure(unseen, cell.unseen_intervals, kind, metric)
    return figures


def _figure(scores: Scores[float], intervals: Intervals | None, kind: str, metric: str) -> Figure:
    ends = "–".join(f"{100 * end:.1f}" for end in intervals[kind][metric]) if intervals else ""
    return Figure(f"{100 * scores[kind][metric]:.1f}", interval=ends and f" ({ends})")


def _group_table(cells: Sequence[BenchmarkCell], column: str, metrics: Headline) -> Table:
    """Lay out a test set's groups as lines, since they may be many, and the models as columns."""
    groups, columns = cells[0].by[column], list[Column]()
    for kind, metric in metrics:
        lines = [
            _compared({c.model: c.by[column][label].scores[kind][metric] for c in cells}, cells)
            for label in groups
        ]
        heading = score_label(kind, metric)
        columns += (Column(heading, c.model, [line[c.model] for line in lines]) for c in cells)
    names = [f"{label} ({group.documents:,})" for label, group in groups.items()]
    return Table(f"{column} (rows)", names, columns, title=f"{cells[0].data}, by {column}")


def _compared(scores: dict[str, float], cells: Sequence[BenchmarkCell]) -> dict[str, Figure]:
    """Give each model's score as a figure. None is the best if any has seen rows in training."""
    inflated = {cell.model for cell in cells if cell.seen_in_training}
    return {
        model: Figure(
            f"{100 * score:.1f}",
            _SEEN * (model in inflated),
            is_best=inflated.isdisjoint(scores) and is_best_of(score, scores.values()),
        )
        for model, score in scores.items()
    }


def _footnotes(result: BenchmarkResult) -> list[str]:
    notes = ["In brackets: the 95% interval."] * any(cell.intervals for cell in result.cells)
    notes += explanation(result.metrics)
    if result.ceilings:
        notes.append(
            f"{_CEILING}: the score of the test set's own keyphrases, taken as predictions."
        )
    if any(cell.p_values for cell in result.cells):
        rows = ", on the rows that no model has seen" if result.seen_in_training else ""
        notes.append(
            f"{_WORSE} Below the best of its column{rows}: p < {LEVEL} in a paired test, "
            "corrected for all comparisons in the table."
        )
    if result.averages:
        notes.append("Average: the mean over the test sets, whatever their sizes.")
    models_by_note: dict[str, dict[str, None]] = {}
    for cell in result.cells:
        if cell.seen_in_training:
            notes.append(
                f"{_SEEN} {cell.model} has seen {cell.seen_in_training:,} of the "
                f"{cell.documents:,} rows of {cell.data} in training, which inflates this score."
            )
        for note in cell.notes:
            models_by_note.setdefault(note, {})[cell.model] = None
    notes += (f"{', '.join(models)}: {note}" for note, models in models_by_note.items())
    return notes + [f"{name}: {signature}" for name, signature in result.signatures.items()]
