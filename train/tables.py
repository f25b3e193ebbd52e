"""A benchmark's result, and its table as text, Markdown, LaTeX or CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.train.scoring.evaluation import Scores
from kpcorpus.train.scoring.metrics import metric_label

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}
_LATEX |= {"[": "{[}", "*": "{*}"}  # which the end of the line before would take for its option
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


@dataclass(frozen=True)
class BenchmarkResult:
    metrics: tuple[tuple[str, str], ...]  # those in the table, such as ("present", "f1@10")
    signatures: dict[str, str]  # by test set
    cells: tuple[BenchmarkCell, ...]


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
    writer.writerow(["model", "data", "kind", "metric", "mean", "deviation", "runs", "signature"])
    for cell in result.cells:
        # A spreadsheet would run a name that starts like a formula.
        names = [re.sub(r"^[=+\-@]", r"'\g<0>", name) for name in (cell.model, cell.data)]
        for kind, metric in result.metrics:
            mean = f"{100 * cell.scores[kind][metric]:.2f}"
            deviation = f"{100 * cell.deviations[kind][metric]:.2f}" if cell.deviations else ""
            runs, signature = len(cell.predictions), result.signatures[cell.data]
            writer.writerow([*names, kind, metric, mean, deviation, runs, signature])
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
    rows: dict[str, list[str]] = {}
    for cell in result.cells:
        row = rows.setdefault(cell.model, [cell.model])
        row += (_figure(cell, kind, metric) for kind, metric in result.metrics)
    return list(rows.values())


def _figure(cell: BenchmarkCell, kind: str, metric: str) -> str:
    deviation = f" ± {100 * cell.deviations[kind][metric]:.1f}" if cell.deviations else ""
    return f"{100 * cell.scores[kind][metric]:.1f}{deviation}"


def _footnotes(result: BenchmarkResult) -> list[str]:
    notes: dict[str, dict[str, None]] = {}
    for cell in result.cells:
        for note in cell.notes:
            notes.setdefault(note, {})[cell.model] = None
    return [
        *(f"{', '.join(models)}: {note}" for note, models in notes.items()),
        *(f"{name}: {signature}" for name, signature in result.signatures.items()),
    ]


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
