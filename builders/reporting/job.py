"""`report`: from DATA to the page."""

from dataclasses import dataclass
from pathlib import Path

from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_file
from kpcorpus.progress import SILENT, Progress

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class ReportResult:
    path: Path
    rows: int  # that the charts describe
    sampled_rows: int  # that the page shows
    sampled_drops: int


def report(
    data: str | Path,
    *,
    out: str | Path | None = None,
    config: str | None = None,
    split: str | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
) -> ReportResult:
    """Describe DATA in one HTML page that needs no network: figures, charts and a sample.

    The page is `out`, by default report.html in DATA's folder or, for a file or a Hub id, in the
    current one. It covers every split of one config, or `split` alone. `language` is for rows
    that state none.
    """
    from kpcorpus.builders.reporting.page import lay_out
    from kpcorpus.builders.reporting.profile import profile_of
    from kpcorpus.builders.reporting.subject import Subject

    subject = Subject.of(data, config, split)
    path = Path(out or subject.folder)
    if path.is_dir() or not path.suffix:
        path /= REPORT_FILE
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"The report is a web page: end --out in .html, not in {path.suffix}.")
    profile = profile_of(subject, language, progress)
    page = lay_out(subject, profile)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(path) as draft:
        draft.write_bytes(page.html.encode(errors="replace"))
    return ReportResult(path, profile.rows, page.rows, page.drops)
