"""`report`: one page that shows a dataset to a person, or tables and figures for a paper."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from kpcorpus.builders.sharing import latex
from kpcorpus.builders.sharing.page import lay_out
from kpcorpus.builders.sharing.profile import Subject, profile_of
from kpcorpus.corpus import check_output
from kpcorpus.dataset.error_analysis import ErrorAnalysis
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.outputs import replacing_output
from kpcorpus.progress import SILENT, Progress

REPORT_FILE = "report.html"
FORMATS = ("html", "latex")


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
    return Report.planned(data, out, format, config, split).write(language, None, progress)


@dataclass(frozen=True)
class Report:
    """A report whose data has been found, and whose files may be written."""

    subjects: list[Subject]
    format: str
    path: Path

    @classmethod
    def planned(
        cls,
        data: str | Path | Sequence[str | Path],
        out: str | Path | None,
        format: str,
        config: str | None,
        split: str | None,
        other_inputs: Iterable[str | Path] = (),
    ) -> Self:
        given = [data] if isinstance(data, str | Path) else list(data)
        if format not in FORMATS:
            raise unknown_choice("format", format, FORMATS)
        if not given or (given[1:] and format != "latex"):
            raise UsageError("A page describes one DATA. To compare several, give --format latex.")
        subjects = [Subject.of(one, config, split) for one in given]
        if format == "latex":
            path = Path(out or subjects[0].folder / latex.LATEX_FOLDER)
            latex.check_folder(path, [*given, *other_inputs])
        else:
            path = _page_path(Path(out or subjects[0].folder))
            check_output(path, "report", [*given, *other_inputs])
        return cls(subjects, format, path)

    def write(
        self, language: str | None, errors: ErrorAnalysis | None, progress: Progress
    ) -> ReportResult:
        profiles = [profile_of(subject, language, progress) for subject in self.subjects]
        rows = sum(profile.rows for profile in profiles)
        if self.format == "latex":
            files = latex.write_latex(self.path, self.subjects, profiles, errors, progress)
            return LatexResult(self.path, rows, 0, 0, files)
        page = lay_out(self.subjects[0], profiles[0], errors, progress)
        with replacing_output(self.path, "report") as draft:
            draft.write_bytes(page.html.encode(errors="replace"))
        return ReportResult(self.path, rows, page.rows, page.drops)


def _page_path(path: Path) -> Path:
    if path.is_dir() or not path.suffix:
        return path / REPORT_FILE
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The report is a web page: end --out in .html, not in {path.suffix}.")
    return path
