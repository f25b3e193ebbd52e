"""A benchmark's table as text, Markdown, LaTeX or CSV. Columns that do not fit a page go below."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, product, starmap
from math import ceil
from typing import NamedTuple

from kpcorpus.dataset.error_analysis import is_best_of
from kpcorpus.tables.writing import csv_cell
from kpcorpus.text.latex import latex_text
from kpcorpus.train.benchmark.cells import BenchmarkCell, BenchmarkResult
from kpcorpus.train.scoring.protocols import Metric, explanation
from kpcorpus.train.scoring.scores import Intervals, Scores, mean_of
from kpcorpus.wording import counted

_LEVEL = 0.05  # the p-value below which a figure is marked as worse than the best
_SEEN, _WORSE, _CEILING = "†", "↓", "gold (ceiling)"
_CSV_COLUMNS = """model data kind metric mean deviation runs signature
    low high p_value seen_in_training unseen_mean ceiling"""
# In characters. LaTeX's is what the class `article` holds in \footnotesize.
_TEXT_WIDTH, _LATEX_WIDTH = 100, 78
_LATEX_LINES = 48  # of one `tabular`, which cannot be broken over pages
_LONGEST_NAME = 36  # that is made room for: a run's path would leave none for its figures
_GAP = 2
_MARKDOWN = re.compile(r"[\\`*_|<>\[\]]")
_SIGNS = {"±": r"$\pm$", "†": r"$^\dagger$", "↓": r"$^\downarrow$", "–": "--"}


class Figure(NamedTuple):
    value: str
    marks: str = ""  # such as a dagger, and the deviation
    interval: str = ""
    is_best: bool = False

    def written(self, bold: str = "{}") -> str:
        return (bold if self.is_best else "{}").format(self.value) + self.marks + self.interval


class Column(NamedTuple):
    group: str  # the heading that it shares with its neighbours
    label: str
    figures: Sequence[Figure]

    @property
    def width(self) -> int:
        return max(len(self.label), *(len(figure.written()) for figure in self.figures))


class Table(NamedTuple):
    """Figures under headings, before they are written in any format."""

    corner: str  # the heading over the lines' names
    names: Sequence[str]  # of its lines
    columns: Sequence[Column]
    title: str = ""

    def panels(self, width: int) -> Iterator["Table"]:
        """Divide the columns among tables that fit `width`, keeping a group whole if it fits."""
        room = width - min(max(map(len, [self.corner, *self.names])), _LONGEST_NAME)
        panel: list[Column] = []
        for group in (part for whole in _groups(self.columns) for part in _divided(whole, room)):
            if panel and _width(panel) + _width(group) > room:
                yield self._replace(columns=panel)
                panel = []
            panel = [*panel, *group]
        yield self._replace(columns=panel)

    def lines(self, name: Callable[[str], str], figure: Callable[[Figure], str]) -> list[list[str]]:
        across = zip(*(column.figures for column in self.columns), strict=True)
        return [[name(n), *map(figure, own)] for n, own in zip(self.names, across, strict=True)]


def as_text(result: BenchmarkResult) -> str:
    lines = [line for table in _tables(result) for line in _text_lines(table)]
    return "\n".join([*lines, *_footnotes(result), ""])


def as_markdown(result: BenchmarkResult) -> str:
    lines = [line for table in _tables(result) for line in _markdown_lines(table)]
    return "\n".join([*lines, *(f"- {_markdown(note)}" for note in _footnotes(result)), ""])


def as_latex(result: BenchmarkResult) -> str:
    notes = [r"Needs \usepackage{booktabs}. Intervals that do not fit are in table.csv."]
    comments = "".join(f"% {' '.join(note.split())}\n" for note in notes + _footnotes(result))
    pages = (page for table in _tables(result) for page in _latex_pages(table))
    return comments + "\n\\par\\bigskip\\noindent\n".join(pages) + "\n"


def as_csv(result: BenchmarkResult) -> str:
    """Write a line for each figure, in percent. Groups come last, and add three columns."""
    lines, group_lines = [], []
    for cell, metric in product(result.cells, starmap(Metric, result.metrics)):
        names = {
            "model": csv_cell(cell.model),
            "data": csv_cell(cell.data),
            "kind": metric.kind,
            "metric": metric.name,
            "runs": len(cell.predictions),
            "signature": result.signatures[cell.data],
        }
        scores = {
            "mean": cell.scores,
            "deviation": cell.deviations,
            "unseen_mean": cell.unseen_scores,
            "ceiling": result.ceilings.get(cell.data),
        }
        shares = {name: metric.of(own) for name, own in scores.items() if own}
        if cell.intervals:
            shares["low"], shares["high"] = metric.of(cell.intervals)
        line = names | {name: f"{100 * share:.2f}" for name, share in shares.items()}
        if p_value := cell.p_values.get(str(metric)):
            line["p_value"] = f"{p_value:.4f}"
        lines.append(line | {"seen_in_training": cell.seen_in_training, "rows": cell.documents})
        for column, groups in cell.by.items():
            for label, group in groups.items():
                which = {"by": csv_cell(column), "group": csv_cell(label), "rows": group.documents}
                group_lines.append(names | which | {"mean": f"{100 * metric.of(group.scores):.2f}"})
    text, columns = (
        io.StringIO(),
        _CSV_COLUMNS.split() + ["by", "group", "rows"] * bool(group_lines),
    )
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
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
    metrics = list(starmap(Metric, result.metrics))
    yield _main_table(result, metrics)
    for test in result.signatures:
        cells = [cell for cell in result.cells if cell.data == test]
        for column in cells[0].by if cells else ():
            yield _group_table(cells, column, metrics)


def _main_table(result: BenchmarkResult, metrics: Sequence[Metric]) -> Table:
    """Lay out a line for each model, and a second for its unseen rows if it has seen others."""
    models = dict.fromkeys(cell.model for cell in result.cells)
    partly_seen = {cell.model for cell in result.cells if cell.unseen_scores}
    lines = [
        (m, unseen) for m in models for unseen in (False, True) if m in partly_seen or not unseen
    ]

    def column(
        heading: str, tests: Sequence[str], metric: Metric, known: dict[tuple[str, bool], Figure]
    ) -> Column:
        figures = [known.get((m, unseen), Figure("" if unseen else "–")) for m, unseen in lines]
        if result.ceilings:
            figures.append(_figure(metric, mean_of([result.ceilings[test] for test in tests])))
        return Column(heading, metric.label, figures)

    columns = [
        column(
            test, [test], metric, _cell_figures([c for c in result.cells if c.data == test], metric)
        )
        for test, metric in product(result.signatures, metrics)
    ]
    for metric in metrics if result.averages else ():
        averages = _compared(metric, result.averages, result.cells)
        known = {(model, False): figure for model, figure in averages.items()}
        columns.append(column("Average", list(result.signatures), metric, known))
    names = [f"{model}, unseen rows" if unseen else model for model, unseen in lines]
    return Table("Model", names + [_CEILING] * bool(result.ceilings), columns)


def _cell_figures(cells: Sequence[BenchmarkCell], metric: Metric) -> dict[tuple[str, bool], Figure]:
    """Give one column's figures, by model and by whether they are for its unseen rows alone."""
    figures, scores = {}, [metric.of(cell.scores) for cell in cells]
    p_values = [cell.p_values.get(str(metric)) for cell in cells]
    for cell, score, p_value in zip(cells, scores, p_values, strict=True):
        is_best = is_best_of(score, scores)
        if any(each.seen_in_training for each in cells):  # the best on unseen rows has no p-value
            is_best = p_value is None and any(p_values)
        marks = _SEEN * bool(cell.seen_in_training) + _WORSE * ((p_value or 1) < _LEVEL)
        if cell.deviations:
            marks += f" ± {_figure(metric, cell.deviations).value}"
        figure = _figure(metric, cell.scores, cell.intervals)
        figures[cell.model, False] = figure._replace(marks=marks, is_best=is_best)
        if cell.unseen_scores:
            figures[cell.model, True] = _figure(metric, cell.unseen_scores, cell.unseen_intervals)
    return figures


def _figure(metric: Metric, scores: Scores[float], intervals: Intervals | None = None) -> Figure:
    ends = "–".join(f"{100 * end:.1f}" for end in metric.of(intervals)) if intervals else ""
    return Figure(f"{100 * metric.of(scores):.1f}", interval=ends and f" ({ends})")


def _group_table(cells: Sequence[BenchmarkCell], column: str, metrics: Sequence[Metric]) -> Table:
    """Lay out a test set's groups as lines, since they may be many, and the models as columns."""
    groups, columns = cells[0].by[column], list[Column]()
    scores = [{cell.model: cell.by[column][label].scores for cell in cells} for label in groups]
    for metric in metrics:
        lines = [_compared(metric, by_model, cells) for by_model in scores]
        columns += (Column(metric.label, c.model, [line[c.model] for line in lines]) for c in cells)
    names = [f"{label} ({group.documents:,})" for label, group in groups.items()]
    return Table(f"{column} (rows)", names, columns, title=f"{cells[0].data}, by {column}")


def _compared(
    metric: Metric, scores: dict[str, Scores[float]], cells: Sequence[BenchmarkCell]
) -> dict[str, Figure]:
    """Give each model's figure. None counts as the best if any has seen rows in training."""
    inflated = {cell.model for cell in cells if cell.seen_in_training}
    rivals = list(map(metric.of, scores.values())) if inflated.isdisjoint(scores) else []
    return {
        model: _figure(metric, own)._replace(
            marks=_SEEN * (model in inflated), is_best=is_best_of(metric.of(own), rivals)
        )
        for model, own in scores.items()
    }


def _footnotes(result: BenchmarkResult) -> list[str]:
    notes = ["In brackets: the 95% interval."] * any(cell.intervals for cell in result.cells)
    notes += explanation(list(starmap(Metric, result.metrics)))
    if result.ceilings:
        notes.append(f"{_CEILING}: the score of the gold keyphrases themselves, as predictions.")
    if any(cell.p_values for cell in result.cells):
        rows = ", on the rows that no model has seen" if result.seen_in_training else ""
        notes.append(
            f"{_WORSE} Below the best of its column{rows}: p < {_LEVEL} in a paired test, "
            "corrected for all comparisons in the table."
        )
    if result.averages:
        notes.append("Average: the mean over the test sets, whatever their sizes.")
    models_by_note: dict[str, dict[str, None]] = {}
    for cell in result.cells:
        if cell.seen_in_training:
            notes.append(
                f"{_SEEN} {cell.model} has seen {cell.seen_in_training:,} of the "
                f"{counted(cell.documents, 'row')} of {cell.data} in training, "
                "which inflates this score."
            )
        for note in cell.notes:
            models_by_note.setdefault(note, {})[cell.model] = None
    notes += (f"{', '.join(models)}: {note}" for note, models in models_by_note.items())
    return notes + [f"{name}: {signature}" for name, signature in result.signatures.items()]


def _text_lines(table: Table) -> Iterator[str]:
    yield from filter(None, [table.title])
    for panel in table.panels(_TEXT_WIDTH):
        groups = _groups(panel.columns)
        head = [panel.corner, *(column.label for column in panel.columns)]
        rows = [head, *panel.lines(lambda name: " ".join(name.split()), Figure.written)]
        first = max(len(name) for name, *_ in rows)
        widths = [width for group in groups for width in _widths(group)]
        titles = (" " * _GAP + group[0].group.center(_width(group) - _GAP) for group in groups)
        yield (" " * first + "".join(titles)).rstrip()
        for name, *cells in rows:
            yield (name.ljust(first) + "".join(map(str.rjust, cells, widths))).rstrip()
        yield ""


def _markdown_lines(table: Table) -> Iterator[str]:
    yield from (_markdown(table.title), "") if table.title else ()
    for panel in table.panels(_TEXT_WIDTH):
        labels = (f"{column.group} {column.label}".strip() for column in panel.columns)
        head, *body = (
            f"| {' | '.join(cells)} |"
            for cells in (
                map(_markdown, [panel.corner, *labels]),
                *panel.lines(_markdown, lambda figure: figure.written("**{}**")),
            )
        )
        yield from (head, "|---|" + "--:|" * len(panel.columns), *body, "")


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _latex_pages(table: Table) -> Iterator[str]:
    """Give a `tabular` for each page of a table, without intervals if they make it too wide."""
    if len(list(table.panels(_LATEX_WIDTH))) > 1:
        bare = [
            column._replace(figures=[figure._replace(interval="") for figure in column.figures])
            for column in table.columns
        ]
        table = table._replace(columns=bare)
    panels = list(table.panels(_LATEX_WIDTH))
    count = max(len(panel.columns) for panel in panels)
    pages: list[list[str]] = []
    for block in (block for panel in panels for block in _latex_blocks(panel)):
        if pages and len(pages[-1]) + len(block) <= _LATEX_LINES:
            pages[-1] += [r"\midrule", *block]
        else:
            pages.append(block)
    title = rf"\multicolumn{{{count + 1}}}{{@{{}}l}}{{{latex_text(table.title)}}} \\"
    for page in pages:
        yield "\n".join(
            [
                r"{\footnotesize\setlength{\tabcolsep}{3pt}%",
                rf"\begin{{tabular}}{{@{{}}l{'r' * count}@{{}}}}",
                *[title] * bool(table.title),
                *(r"\toprule", *page, r"\bottomrule"),
                r"\end{tabular}}%",
            ]
        )


def _latex_blocks(panel: Table) -> Iterator[list[str]]:
    """Give a panel's lines of LaTeX in blocks that each fit a page, and each have the headings."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    def figure(one: Figure) -> str:
        return one.written(r"\textbf{{{}}}").translate(str.maketrans(_SIGNS))

    spans = (
        rf"\multicolumn{{{len(group)}}}{{c}}{{{latex_text(group[0].group)}}}"
        for group in _groups(panel.columns)
    )
    labels = map(latex_text, [panel.corner, *(column.label for column in panel.columns)])
    head = [line(["", *spans]), line(labels), r"\midrule"]
    body, step = list(map(line, panel.lines(latex_text, figure))), _LATEX_LINES - len(head)
    return ([*head, *body[start : start + step]] for start in range(0, len(body), step))


def _groups(columns: Sequence[Column]) -> list[list[Column]]:
    return [list(group) for _, group in groupby(columns, lambda column: column.group)]


def _divided(group: list[Column], room: int) -> list[list[Column]]:
    """Divide a group into the fewest equal parts that each fit, or else into single columns."""
    for count in range(1, len(group) + 1):
        size = ceil(len(group) / count)
        parts = [group[start : start + size] for start in range(0, len(group), size)]
        if max(map(_width, parts)) <= room:
            break
    return parts


def _widths(group: Sequence[Column]) -> list[int]:
    """Give each column's width with its gap, widening the first until the heading fits."""
    first, *others = (_GAP + column.width for column in group)
    return [max(first, _GAP + len(group[0].group) - sum(others)), *others]


def _width(columns: Sequence[Column]) -> int:
    return sum(width for group in _groups(columns) for width in _widths(group))
