"""`report`: one page that shows a dataset to a person, or tables and figures for a paper."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from kpcorpus import __version__
from kpcorpus.builders.sharing import charts, latex
from kpcorpus.builders.sharing.glossary import glossary
from kpcorpus.builders.sharing.occurrences import prmu_classes
from kpcorpus.builders.sharing.profile import Item, Profile, Sample, Subject, profile_of
from kpcorpus.builders.sharing.source_views import source_views
from kpcorpus.config.habits import MEANINGS
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import read_drops
from kpcorpus.dataset.spans import occurrences
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import check_output, replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.characters import RIGHT_TO_LEFT

_ROW_BYTES, _DROP_BYTES = 3_500_000, 400_000

SAMPLED_DROPS, DROPS_PER_REASON = 500, 50
_RIGHT_TO_LEFT = regex.compile(RIGHT_TO_LEFT)
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")

REPORT_FILE = "report.html"
FORMATS = ("html", "latex")


class Page(NamedTuple):
    html: str
    rows: int
    drops: int


@dataclass(frozen=True)
class ReportResult:
    path: Path  # the page, or the folder of the tables and figures
    rows: int  # that the charts describe
    sampled_rows: int  # that the page shows
    sampled_drops: int


@dataclass(frozen=True)
class LatexResult(ReportResult):
    files: tuple[Path, ...]


def report(
    data: str | Path | Sequence[str | Path],
    *,
    out: str | Path | None = None,
    format: str = "html",
    predictions: Mapping[str, str | Path] | None = None,
    config: str | None = None,
    split: str | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
) -> ReportResult:
    """Describe DATA in one HTML page that needs no network, or in LaTeX tables and PDF figures.

    The page is `out`, by default report.html in DATA's folder or, for a file or a Hub id, in the
    current one. For the `format` "latex", `out` is a folder, by default latex/ in the same place,
    and several DATA may be compared. Both cover every split of one config, or `split` alone.
    `language` is for rows that state none. `predictions` has a file for each system's name.
    """
    given = [data] if isinstance(data, str | Path) else list(data)
    predictions = predictions or {}
    inputs = [*given, *predictions.values()]
    if format not in FORMATS:
        raise unknown_choice("format", format, FORMATS)
    if not given or (given[1:] and format != "latex"):
        raise UsageError("A page describes one DATA. To compare several, give --format latex.")
    subject, *_ = subjects = [Subject.of(one, config, split) for one in given]
    if format == "latex":
        folder = Path(out or subject.folder / latex.LATEX_FOLDER)
        latex.check_folder(folder, inputs)
        profiles = [profile_of(one, language, progress) for one in subjects]
        written = latex.write_latex(folder, subjects, profiles, predictions, progress)
        return LatexResult(folder, sum(one.rows for one in profiles), 0, 0, written)
    path = Path(out or subject.folder)
    if path.is_dir() or not path.suffix:
        path /= REPORT_FILE
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The report is a web page: end --out in .html, not in {path.suffix}.")
    check_output(path, "report", inputs)
    profile = profile_of(subject, language, progress)
    page = lay_out(subject, profile)
    with replacing_output(path, "report") as draft:
        draft.write_bytes(page.html.encode(errors="replace"))
    return ReportResult(path, profile.rows, page.rows, page.drops)


def lay_out(subject: Subject, profile: Profile) -> Page:
    environment = _environment()
    row, drop = (environment.get_template(f"{name}.html.j2").render for name in ("row", "drop"))
    rows = _fitting(profile.sample, row, _ROW_BYTES)
    drops = _fitting(sample_drops(subject.corpus), drop, _DROP_BYTES)
    script = _asset("report.js")
    html = environment.get_template("report.html.j2").render(
        subject=subject,
        stats=subject.stats,
        sources=subject.stats and source_views(subject.stats, subject.corpus),
        profile=profile,
        rows=rows,
        drops=drops,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    return Page(html, len(rows), len(drops))


def _fitting(sample: Sample[Item], render: Callable[..., str], budget: int) -> list[Markup]:
    fitting = []
    for rank, item in sample.by_priority():
        html = render(item=item)
        budget -= len(html.encode())
        if budget < 0:
            break
        fitting.append((rank, Markup(html)))
    return [html for _, html in sorted(fitting, key=itemgetter(0))]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "charts": charts,
        "glossary": glossary(),
        "habit_meanings": MEANINGS,
        "zip": zip,
    }
    environment.tests["web_address"] = is_web_address
    environment.filters |= {
        "n": "{:,}".format,
        "tenths": "{:,.1f}".format,
        "percent_of": lambda part, whole: 100 * part / whole if whole else 0,
        "pieces": pieces,
        "direction": direction,
        "prmu": prmu_classes,
        "with_code": with_code,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text("utf-8"))


def sample_drops(corpus: Corpus | None) -> Sample[dict[str, Any]]:
    sample: Sample[dict[str, Any]] = Sample(SAMPLED_DROPS, DROPS_PER_REASON)
    for number, drop in enumerate(read_drops(corpus.dropped) if corpus else ()):
        # `document` alone repeats among duplicates.
        sample.offer(drop, f"{number} {drop['document']}", drop["reason"])
    return sample


def pieces(text: str, example: Example) -> Iterator[tuple[str, bool]]:
    """The text in order, with whether each piece is one of the example's keyphrases."""
    place = 0
    for start, end in occurrences(text, example):
        yield text[place:start], False
        yield text[start:end], True
        place = end
    yield text[place:], False


def with_code(message: str) -> Markup:
    """A message of ours, with what it has in backticks set as code."""
    return Markup(regex.sub(r"`(.*?)`", r"<code>\1</code>", str(escape(message))))


def direction(text: str) -> str:
    """That of most letters. A browser would go by the first, which may be a Latin name's."""
    right_to_left = len(_RIGHT_TO_LEFT.findall(text))
    return "rtl" if right_to_left and right_to_left > len(_LEFT_TO_RIGHT.findall(text)) else "ltr"


def is_web_address(url: str | None) -> bool:
    """Any other link, such as `javascript:`, could do more than open a page."""
    return bool(url and url.lower().startswith(("http://", "https://")))
