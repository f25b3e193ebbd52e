"""The report's charts as figures for a paper: vector PDFs, a column wide, legible in grey."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

from kpcorpus.builders.sharing.profile import Bar, Profile, funnel, histogram
from kpcorpus.text.latex import code_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WIDTH = 7.7 / 2.54  # inches: a column of ACL's style
_LINE, _MARGINS, _COLUMNS_HEIGHT = 0.16, 0.6, 1.6  # inches
_AXIS_CHARACTERS, _NAME_CHARACTERS, _MOST_LABELS = 45, 40, 12  # that fit side by side
_LANGUAGES_SHOWN = 5
_DARK, _PALE = "#1f4e79", "#9dbfdd"
_CLASSES = {"Present": _DARK, "Reordered": "#5b8fbf", "Mixed": "#b5d0e8", "Unseen": "#ececec"}
_FONTS = ("STIXGeneral", "DejaVu Sans")  # both come with matplotlib, and the first goes with Times
_STYLE: dict[str, Any] = {
    "font.family": _FONTS,
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "text.parse_math": False,  # a name may hold a `$`
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}


Drawing = Callable[["Figure", Sequence[Profile]], None]


def as_pdf(draw: Drawing, data: Sequence[Profile]) -> bytes | None:
    """Draw a figure, as the same bytes for the same data. None if the data has nothing for it."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]):  # whatever the user's own matplotlibrc says
        figure = Figure(layout="constrained")
        draw(figure, data)
        if not figure.axes:
            return None
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()


def _funnel(figure: Figure, data: Sequence[Profile]) -> None:
    built = [(one.name, stats) for one in data if (stats := one.stats)]
    heights = [(name, _MARGINS + _LINE * (len(stats.dropped) + 2)) for name, stats in built]
    for axes, (_, stats) in zip(_panels(figure, heights, data), built, strict=True):
        first, last = Bar("records", stats.records), Bar("documents", stats.documents)
        labels, values, starts = zip(first, *funnel(stats), last, strict=True)
        colours = [_DARK, *[_PALE] * (len(values) - 2), _DARK]
        axes.barh(range(len(values)), values, 0.75, starts, color=colours, ec=_DARK, lw=0.3)
        _name_bars(axes, [label.replace("_", " ") for label in labels], stats.records, "records")
        counts = axes.secondary_yaxis("right")
        counts.set_ticks(range(len(values)), [f"{value:,}" for value in values])
        counts.tick_params(length=0)
        counts.spines["right"].set_visible(False)


def _prmu(figure: Figure, data: Sequence[Profile]) -> None:
    groups = [_classes_by_language(one) for one in data]
    heights = [
        (one.name, _MARGINS + _LINE * len(own)) for one, own in zip(data, groups, strict=True)
    ]
    for axes, own in zip(_panels(figure, heights, data), groups, strict=True):
        starts = [0.0] * len(own)
        for name, colour in _CLASSES.items():
            shares = [100 * classes[name[0]] / classes.total() for classes in own.values()]
            bars = axes.barh(range(len(own)), shares, 0.8, starts, color=colour, label=name)
            labels = [f"{share:.0f}" if share >= 5 else "" for share in shares]
            ink = "white" if colour == _DARK else "black"
            axes.bar_label(bars, labels, label_type="center", color=ink, fontsize=7)
            starts = [start + share for start, share in zip(starts, shares, strict=True)]
        _name_bars(axes, list(own), 100, "keyphrases")
    figure.set_figheight(figure.get_figheight() + _LINE)
    keys = figure.axes[0].containers
    spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.2, "borderpad": 0}
    figure.legend(handles=keys, loc="outside upper center", ncols=4, frameon=False, **spacing)


def _classes_by_language(profile: Profile) -> dict[str, Counter[str]]:
    """Give the PRMU counts of the largest languages and of all rows, by the label of each bar."""
    largest = profile.ranked_languages[:_LANGUAGES_SHOWN]
    groups = {f"{c} ({profile.languages[c].rows:,})": profile.languages[c].prmu for c in largest}
    if len(profile.languages) > 1:
        every = (one.prmu for one in profile.languages.values())
        groups[f"all ({profile.rows:,})"] = sum(every, Counter())
    return {name: classes for name, classes in groups.items() if classes.total()}


def _columns(
    bars_of: Callable[[Profile], list[Bar]],
    across: str,
    counted: str,
    figure: Figure,
    data: Sequence[Profile],
) -> None:
    drawn = [(one.name, bars) for one in data if (bars := bars_of(one))]
    heights = [(name, _COLUMNS_HEIGHT) for name, _ in drawn]
    for axes, (_, bars) in zip(_panels(figure, heights, data), drawn, strict=True):
        total = sum(bar.value for bar in bars)
        shares = [100 * bar.value / total for bar in bars]
        columns = axes.bar(range(len(bars)), shares, color=_DARK)
        if len(bars) <= _MOST_LABELS:  # a long tail is too low to be read from the axis
            values = ["<0.1" if 0 < share < 0.05 else f"{share:.1f}" for share in shares]
            axes.bar_label(columns, values, padding=1, fontsize=7)
            axes.margins(y=0.12)
        _name_columns(axes, [bar.label for bar in bars])
        axes.set(xlabel=across, ylabel=f"% of {counted}")


def _name_columns(axes: Axes, names: list[str]) -> None:
    """Label as many columns as have room, and always the two ends, which may be wider ranges."""
    last, step = len(names) - 1, ceil(len(names) / _MOST_LABELS)
    places = [*range(0, last - step + 1, step), last]
    shown = [names[place] for place in places]
    is_crowded = len(shown) * (max(map(len, shown)) + 1) > _AXIS_CHARACTERS
    axes.set_xticks(places, shown)
    if is_crowded:
        axes.set_xticklabels(shown, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.7, last + 0.7)


def _panels(
    figure: Figure, heights: list[tuple[str, float]], data: Sequence[Profile]
) -> Iterator[Axes]:
    """Stack a panel for each name and height, with the name as its title if DATA are several."""
    if not heights:
        return
    inches = [height + _LINE * (len(data) > 1) for _, height in heights]
    figure.set_size_inches(_WIDTH, sum(inches))
    ratios = [height - _MARGINS * 0.7 for _, height in heights]
    grid = figure.add_gridspec(len(heights), height_ratios=ratios)
    for place, (name, _) in enumerate(heights):
        axes = figure.add_subplot(grid[place])
        if len(data) > 1:
            # Over the axes' right end, a long name runs on above the labels at their left.
            axes.set_title(_printable(name), loc="right", fontweight="bold")
        yield axes


def _name_bars(axes: Axes, names: list[str], whole: int, counted: str) -> None:
    """Label horizontal bars, and mark the other axis in percent of `whole`."""
    percents = range(0, 101, 25)
    axes.set_xticks([whole * percent / 100 for percent in percents], map(str, percents))
    axes.set(xlim=(0, whole), xlabel=f"% of {counted}")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _printable(name: str) -> str:
    """Cut a name to a column's width, with a number for each character that the fonts lack."""
    from matplotlib.font_manager import FontProperties, findfont, get_font

    fonts = [
        get_font(findfont(FontProperties(family=[family], weight="bold"))) for family in _FONTS
    ]
    text = "".join(
        letter if any(font.get_char_index(ord(letter)) for font in fonts) else code_point(letter)
        for letter in " ".join(name.split())
    )
    return text if len(text) <= _NAME_CHARACTERS else f"{text[: _NAME_CHARACTERS - 1]}…"


FIGURES: dict[str, Drawing] = {
    "funnel.pdf": _funnel,
    "prmu.pdf": _prmu,
    "keyphrases-per-row.pdf": partial(
        _columns, lambda one: histogram(one.keyphrase_counts), "Keyphrases in a row", "rows"
    ),
    "assignments-per-keyphrase.pdf": partial(
        _columns, Profile.assignment_bars, "Rows that have it", "keyphrases"
    ),
    "years.pdf": partial(_columns, lambda one: histogram(one.years), "Year", "dated rows"),
}
