"""A table of figures as text, Markdown or LaTeX. Columns that do not fit a page go below."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil
from typing import NamedTuple

from kpcorpus.text.latex import latex_text

# In characters. LaTeX's is what the class `article` holds in \footnotesize.
TEXT_WIDTH, LATEX_WIDTH = 100, 78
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


@dataclass(frozen=True)
class Table:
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
                yield replace(self, columns=panel)
                panel = []
            panel = [*panel, *group]
        yield replace(self, columns=panel)

    def lines(self, name: Callable[[str], str], figure: Callable[[Figure], str]) -> list[list[str]]:
        across = zip(*(column.figures for column in self.columns), strict=True)
        return [[name(n), *map(figure, own)] for n, own in zip(self.names, across, strict=True)]


def text_lines(table: Table) -> Iterator[str]:
    yield from filter(None, [table.title])
    for panel in table.panels(TEXT_WIDTH):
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


def markdown_lines(table: Table) -> Iterator[str]:
    yield from (markdown_text(table.title), "") if table.title else ()
    for panel in table.panels(TEXT_WIDTH):
        labels = (f"{column.group} {column.label}".strip() for column in panel.columns)
        head, *body = (
            f"| {' | '.join(cells)} |"
            for cells in (
                map(markdown_text, [panel.corner, *labels]),
                *panel.lines(markdown_text, lambda figure: figure.written("**{}**")),
            )
        )
        yield from (head, "|---|" + "--:|" * len(panel.columns), *body, "")


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def latex_pages(table: Table) -> Iterator[str]:
    """Give a `tabular` for each page of a table, without intervals if they make it too wide."""
    if len(list(table.panels(LATEX_WIDTH))) > 1:
        bare = [
            column._replace(figures=[figure._replace(interval="") for figure in column.figures])
            for column in table.columns
        ]
        table = replace(table, columns=bare)
    panels = list(table.panels(LATEX_WIDTH))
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
