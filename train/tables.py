"""A benchmark's result, and its table as text, Markdown, LaTeX or CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from kpcorpus.dataset.sheet import cell as inert_cell
from kpcorpus.train.scoring.evaluation import Scores
from kpcorpus.train.scoring.metrics import metric_label
from kpcorpus.train.scoring.significance import LEVEL

_SEEN, _WORSE = "†", "↓"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}
_LATEX |= {"[": "{[}", "*": "{*}"}  # which the end of the line before would take for its option
_LATEX |= {"†": r"$^\dagger$", "↓": r"$^\downarrow$", "–": "--"}
_CSV_COLUMNS = """model data kind metric mean deviation runs signature
    low high p_value seen_in_training unseen_mean ceiling"""
_MARKDOWN = re.compile(r"[\\`*_|<>\[\]]")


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


@dataclass(frozen=True)
class BenchmarkResult:
    metrics: tuple[tuple[str, str], ...]  # those in the table, such as ("present", "f1@10")
    signatures: dict[str, str]  # by test set
    cells: tuple[BenchmarkCell, ...]
    seen_in_training: int | None = None  # rows that any model has seen; None if none can be checked
    ceilings: dict[str, Scores[float]] = field(default_factory=dict)  # the gold's own, by test set


def as_text(result: BenchmarkResult) -> str:
    names = [
        name if n == 0 else "" for name in result.signatures for n in range(len(result.metrics))
    ]
    rows = [["", *names], ["Model", *_labels(result) * len(result.signatures)], *_body(result)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join([model.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for model, *cells in rows
    )
    return _joined([*lines, "", *_footnotes(result)])


def as_markdown(result: BenchmarkResult) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", text)

    header = [
        "Model",
        *(f"{name} {each}" for name in result.signatures for each in _labels(result)),
    ]
    head, *body = (f"| {' | '.join(map(escaped, row))} |" for row in (header, *_body(result)))
    rule = "|---|" + "--:|" * (len(header) - 1)
    return _joined([head, rule, *body, "", *(f"- {escaped(n)}" for n in _footnotes(result))])


def as_latex(result: BenchmarkResult) -> str:
    def escaped(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    span, sets = len(result.metrics), len(result.signatures)
    names = (rf"\multicolumn{{{span}}}{{c}}{{{escaped(name)}}}" for name in result.signatures)
    return _joined(
        [
            r"% Needs \usepackage{booktabs}.",
            *(f"% {note}" for note in _footnotes(result)),
            rf"\begin{{tabular}}{{l{'r' * span * sets}}}",
            r"\toprule",
            line(["", *names]),
            line(["Model", *_labels(result) * sets]),
            r"\midrule",
            *(line(map(escaped, row)) for row in _body(result)),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )


def as_csv(result: BenchmarkResult) -> str:
    """A line for each figure, in percent."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS.split())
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
                *(inert_cell(cell.model), inert_cell(cell.data), kind, metric, mean, deviation),
                *(len(cell.predictions), result.signatures[cell.data], *(ends or ("", ""))),
                *(p_value and f"{p_value:.4f}", cell.seen_in_training, unseen, ceiling),
            ]
        )
    return text.getvalue()


FORMATS: dict[str, tuple[str, Callable[[BenchmarkResult], str]]] = {
    "text": (".txt", as_text),
    "markdown": (".md", as_markdown),
    "latex": (".tex", as_latex),
    "csv": (".csv", as_csv),
}


def _labels(result: BenchmarkResult) -> list[str]:
    return [f"{kind} {metric_label(metric)}" for kind, metric in result.metrics]


def _body(result: BenchmarkResult) -> list[list[str]]:
    """A model that has seen some rows has a second line, for the others."""
    cells = {(cell.model, cell.data): cell for cell in result.cells}
    lines = []
    for model in dict.fromkeys(cell.model for cell in result.cells):
        own = [cells.get((model, test)) for test in result.signatures]
        places = list(product(own, result.metrics))
        lines.append([model, *(_figure(cell, *metric) if cell else "–" for cell, metric in places)])
        if any(cell and cell.unseen_scores for cell in own):
            unseen = (_unseen_figure(cell, *metric) for cell, metric in places)
            lines.append([f"{model}, unseen rows", *unseen])
    if gold := list(product(result.ceilings.values(), result.metrics)):
        lines.append(["gold (ceiling)", *(f"{100 * own[kind][m]:.1f}" for own, (kind, m) in gold)])
    return lines


def _figure(cell: BenchmarkCell, kind: str, metric: str) -> str:
    deviation = f" ± {100 * cell.deviations[kind][metric]:.1f}" if cell.deviations else ""
    marks = _SEEN * bool(cell.seen_in_training) + _WORSE * _is_worse(cell, f"{kind}:{metric}")
    mean = f"{100 * cell.scores[kind][metric]:.1f}"
    return mean + marks + deviation + _interval(cell.intervals, kind, metric)


def _unseen_figure(cell: BenchmarkCell | None, kind: str, metric: str) -> str:
    if not (cell and cell.unseen_scores):
        return ""
    mean = f"{100 * cell.unseen_scores[kind][metric]:.1f}"
    return mean + _interval(cell.unseen_intervals, kind, metric)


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
