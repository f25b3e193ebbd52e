"""`report`: one page that shows a dataset to a person, or tables and figures for a paper."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import regex
from jinja2 import Environment
from markupsafe import Markup, escape

from kpcorpus import __version__
from kpcorpus.builders.sharing import glossary
from kpcorpus.builders.sharing.concerns import DropCauses, count_conflicts, source_views
from kpcorpus.builders.sharing.figures import FIGURES, as_pdf
from kpcorpus.builders.sharing.profile import Item, Profile, Sample, funnel, histogram
from kpcorpus.builders.sharing.statistics import prmu_classes
from kpcorpus.config.habits import MEANINGS
from kpcorpus.corpus import check_output, check_place
from kpcorpus.dataset.error_analysis import ErrorAnalysis, is_best_of
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import read_drops
from kpcorpus.dataset.spans import occurrences
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.characters import RIGHT_TO_LEFT
from kpcorpus.text.latex import latex_text

REPORT_FILE, LATEX_FOLDER, ERRORS_FILE = "report.html", "latex", "errors.tex"
_LATEX_FILES = ("statistics.tex", "audit.tex", ERRORS_FILE, *FIGURES, "report.tex")
SAMPLED_DROPS, _DROPS_PER_GROUP = 500, 50
_ROW_BYTES, _DROP_BYTES, _ERROR_BYTES = 3_500_000, 400_000, 1_000_000
_SOURCE_BYTES = 4_000  # about what the view of one of many sources takes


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
    config: str | None = None,
    split: str | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
) -> ReportResult:
    """Describe DATA in one HTML page that needs no network, or in LaTeX tables and PDF figures.

    The page is `out`, by default report.html in DATA's folder or, for a file or a Hub id, in the
    current one. For the `format` "latex", `out` is a folder, by default latex/ in the same place,
    and several DATA may be compared. Both cover every split of one config, or `split` alone.
    `language` is for rows that state none. `kpcorpus.workflows.report` adds systems' errors.
    """
    return Report(data, out, format, config, split).write(language, None, progress)


class Report:
    """A report that is ready to write: its DATA is found, and no user's file is in its way."""

    def __init__(
        self,
        data: str | Path | Sequence[str | Path],
        out: str | Path | None,
        format: str,
        config: str | None,
        split: str | None,
        other_inputs: Iterable[str | Path] = (),
    ) -> None:
        given = [data] if isinstance(data, str | Path) else list(data)
        if format not in (formats := ("html", "latex")):
            raise unknown_choice("format", format, formats)
        self._is_latex = format == "latex"
        if not given or (given[1:] and not self._is_latex):
            raise UsageError("A page describes one DATA. To compare several, give --format latex.")
        self.profiles = [Profile.locate(one, config, split) for one in given]
        names = [profile.name for profile in self.profiles]
        for profile in self.profiles:
            if names.count(profile.name) > 1:  # such as two `test.jsonl`
                profile.name = str(profile.data)
        folder, inputs = self.profiles[0].folder, [*given, *other_inputs]
        if self._is_latex:
            self._path = _checked_folder(Path(out or folder / LATEX_FOLDER), inputs)
        else:
            self._path = _checked_page(Path(out or folder), inputs)

    def write(
        self, language: str | None, errors: ErrorAnalysis | None, progress: Progress
    ) -> ReportResult:
        for profile in self.profiles:
            profile.read(language, progress)
        if self._is_latex:
            return _write_latex(self._path, self.profiles, errors)
        return _write_page(self._path, self.profiles[0], errors)


def _checked_page(path: Path, inputs: list[str | Path]) -> Path:
    if path.is_dir() or not path.suffix:
        path /= REPORT_FILE
    elif path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The report is a web page: end --out in .html, not in {path.suffix}.")
    check_output(path, "report", inputs)
    return path


def _checked_folder(path: Path, inputs: list[str | Path]) -> Path:
    if path.is_file() or (path.suffix.lower() in (".tex", ".pdf") and not path.is_dir()):
        raise UsageError(f"--format latex writes several files, so --out is a folder, not {path}.")
    check_place(path, inputs)
    for name in _LATEX_FILES:
        check_output(path / name, "report", inputs)
    return path


def _write_latex(path: Path, profiles: list[Profile], errors: ErrorAnalysis | None) -> LatexResult:
    """Write each table and figure that the data has something for, and a document of them all."""
    environment = glossary.template_environment().overlay(
        *("<%", "%>", "<<", ">>", "<#", "#>"),  # braces and percent signs are LaTeX's
        finalize=lambda value: latex_text(str(value)),
        keep_trailing_newline=True,
    )
    environment.tests["best_of"] = is_best_of
    audits = [(one.name, one.stats.checked) for one in profiles if one.stats and one.stats.checked]
    figures = {name: pdf for name, draw in FIGURES.items() if (pdf := as_pdf(draw, profiles))}
    values = {"profiles": profiles, "audits": audits, "errors": errors, "figures": figures}

    def render(name: str) -> bytes:
        return environment.get_template(f"{name}.j2").render(values, version=__version__).encode()

    tables = {"statistics.tex": profiles, "audit.tex": audits, ERRORS_FILE: errors}
    files = {name: render(name) for name, content in tables.items() if content}
    files |= figures | {"report.tex": render("report.tex")}
    for name in _LATEX_FILES:
        if name in files:
            _write(path / name, files[name])
        else:  # an earlier version would pass for this data's
            remove_output(path / name, "report")
    rows = sum(profile.rows for profile in profiles)
    return LatexResult(path, rows, 0, 0, tuple(path / name for name in files))


def _write(path: Path, content: bytes) -> None:
    with replacing_output(path, "report") as draft:
        draft.write_bytes(content)


def _write_page(path: Path, profile: Profile, errors: ErrorAnalysis | None) -> ReportResult:
    """Write the web page, with as much of each sample as keeps it under 5 MB."""
    stats, corpus, environment = profile.stats, profile.corpus, _page_environment()
    causes, dropped = DropCauses(), Sample[dict[str, Any]](SAMPLED_DROPS, _DROPS_PER_GROUP)
    for number, line in enumerate(read_drops(corpus.dropped) if corpus else ()):
        causes.add(line)
        key = f"{number} {line['document']}"  # a duplicate's name may repeat
        dropped.offer(line, key, line["reason"], f"{line['source']} {line['reason']}")

    row, drop, judged_row = (
        environment.get_template(f"{name}.html.j2").render for name in ("row", "drop", "judged_row")
    )
    taken = _ERROR_BYTES * bool(errors) + _SOURCE_BYTES * len(stats.sources if stats else ())
    rows = _fitting(profile.sample.by_priority(), row, max(_ROW_BYTES - taken, _DROP_BYTES))
    drops = _fitting(dropped.by_priority(), drop, _DROP_BYTES)
    reasons_by_source = defaultdict(set)
    for line, _ in drops:
        reasons_by_source[line["source"]].add(line["reason"])
    script = _asset("report.js")
    html = environment.get_template("report.html.j2").render(
        profile=profile,
        stats=stats,
        sources=stats and source_views(stats, corpus, causes),
        rights=stats and corpus and count_conflicts(stats, corpus),
        errors=errors,
        judged=_fitting(enumerate(errors.sample if errors else ()), judged_row, _ERROR_BYTES),
        rows=[html for _, html in rows],
        drops=[html for _, html in drops],
        row_sources=dict.fromkeys(sorted({one.source for (_, one), _ in rows if one.source})),
        drop_sources=dict(sorted(reasons_by_source.items())),
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    _write(path, html.encode(errors="replace"))
    return ReportResult(path, profile.rows, len(rows), len(drops))


def _fitting(
    ranked: Iterable[tuple[bytes | int, Item]], render: Callable[..., str], budget: int
) -> list[tuple[Item, Markup]]:
    """Render the first items, as many as fit in `budget` bytes, and sort them by rank."""
    fitting = {}
    for rank, item in ranked:
        html = render(item=item)
        budget -= len(html.encode(errors="replace"))
        if budget < 0:
            break
        fitting[rank] = item, Markup(html)
    return [fitting[rank] for rank in sorted(fitting)]


def _page_environment() -> Environment:
    environment = glossary.template_environment().overlay(autoescape=True)
    environment.globals |= {
        "funnel": funnel,
        "histogram": histogram,
        "code_meaning": glossary.code_meaning,
        "license_meaning": glossary.license_meaning,
        "opt_out_meaning": glossary.opt_out_meaning,
        "habit_meanings": MEANINGS,
        "zip": zip,
    }
    environment.tests |= {"best_of": is_best_of, "web_address": _is_web_address}
    environment.filters |= {
        "percent_of": lambda part, whole: 100 * part / whole if whole else 0,
        "pieces": _pieces,
        "direction": _direction,
        "prmu": prmu_classes,
        "with_code": _with_code,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup(resources.files(__package__).joinpath("templates", name).read_text("utf-8"))


def _pieces(text: str, example: Example) -> Iterator[tuple[str, bool]]:
    """Cut a text into pieces, each with whether it is one of the example's keyphrases."""
    place = 0
    for start, end in occurrences(text, example):
        yield text[place:start], False
        yield text[start:end], True
        place = end
    yield text[place:], False


def _with_code(message: str) -> Markup:
    """Escape one of kpcorpus's messages, and set the words in backticks as code."""
    return Markup(regex.sub(r"`(.*?)`", r"<code>\1</code>", str(escape(message))))


def _direction(text: str) -> str:
    """Give the direction of most letters. A browser goes by the first, perhaps a Latin name's."""
    leftward = len(regex.findall(RIGHT_TO_LEFT, text))
    return "rtl" if leftward and leftward > len(regex.findall(r"\p{Bidi_Class=L}", text)) else "ltr"


def _is_web_address(url: str | None) -> bool:
    """Accept only http and https: a link such as `javascript:` could do more than open a page."""
    return bool(url and url.lower().startswith(("http://", "https://")))
