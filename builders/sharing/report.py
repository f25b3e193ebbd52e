"""`report`: one page that shows a dataset to a person, or tables and figures for a paper."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kpcorpus import __version__
from kpcorpus.builders.sharing.figures import FIGURES, as_pdf
from kpcorpus.builders.sharing.glossary import template_environment
from kpcorpus.builders.sharing.page import lay_out
from kpcorpus.builders.sharing.profile import Profile
from kpcorpus.corpus import check_output, check_place
from kpcorpus.dataset.error_analysis import ErrorAnalysis, is_best_of
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.latex import latex_text

REPORT_FILE, LATEX_FOLDER, ERRORS_FILE = "report.html", "latex", "errors.tex"
_LATEX_FILES = ("statistics.tex", "audit.tex", ERRORS_FILE, *FIGURES, "report.tex")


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
        path, rows = self._path, sum(profile.rows for profile in self.profiles)
        if not self._is_latex:
            page = lay_out(self.profiles[0], errors)
            _write(path, page.html.encode(errors="replace"))
            return ReportResult(path, rows, page.rows, page.drops)
        files = _latex_files(self.profiles, errors)
        for name in _LATEX_FILES:
            if name in files:
                _write(path / name, files[name])
            else:  # an earlier version would pass for this data's
                remove_output(path / name, "report")
        return LatexResult(path, rows, 0, 0, tuple(path / name for name in files))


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


def _latex_files(profiles: list[Profile], errors: ErrorAnalysis | None) -> dict[str, bytes]:
    """Make each table and figure that the data has something for, and a document with them all."""
    environment = template_environment().overlay(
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
    return files | figures | {"report.tex": render("report.tex")}


def _write(path: Path, content: bytes) -> None:
    with replacing_output(path, "report") as draft:
        draft.write_bytes(content)
