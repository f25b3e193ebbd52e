"""What a paper has of its data: tables as LaTeX, figures as PDF, and a page that shows them all."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from kpcorpus import __version__
from kpcorpus.builders.sharing.figures import FIGURES, Described, as_pdf
from kpcorpus.builders.sharing.profile import Profile, Subject, statistics_of
from kpcorpus.corpus import check_output, check_place
from kpcorpus.dataset.error_analysis import ErrorAnalysis, is_best_of
from kpcorpus.errors import UsageError
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.progress import Progress
from kpcorpus.text.latex import latex_text

LATEX_FOLDER = "latex"
STATISTICS_FILE, AUDIT_FILE, PREVIEW_FILE = "statistics.tex", "audit.tex", "report.tex"
ERRORS_FILE = "errors.tex"
_FILES = (STATISTICS_FILE, AUDIT_FILE, ERRORS_FILE, *FIGURES, PREVIEW_FILE)


def check_folder(folder: Path, inputs: Sequence[str | Path]) -> None:
    """Refuse a folder in which one of the files would replace the user's."""
    if folder.is_file() or (folder.suffix.lower() in (".tex", ".pdf") and not folder.is_dir()):
        raise UsageError(
            f"--format latex writes several files, so --out is a folder, not {folder}."
        )
    check_place(folder, inputs)
    for name in _FILES:
        check_output(folder / name, "report", inputs)


def write_latex(
    folder: Path,
    subjects: Sequence[Subject],
    profiles: Sequence[Profile],
    errors: ErrorAnalysis | None,
    progress: Progress,
) -> tuple[Path, ...]:
    """Write each file that the data has something for, and delete earlier versions of the rest."""
    data = list(map(Described, _names(subjects), subjects, profiles))
    tables = [(one.name, statistics_of(one.subject, one.profile, progress)) for one in data]
    audits = [(name, s.stats.checked) for name, s, _ in data if s.stats and s.stats.checked]
    files = {STATISTICS_FILE: _render(STATISTICS_FILE, tables=tables)}
    if audits:
        files[AUDIT_FILE] = _render(AUDIT_FILE, audits=audits)
    if errors:
        files[ERRORS_FILE] = _render(ERRORS_FILE, errors=errors)
    files |= {name: pdf for name, draw in FIGURES.items() if (pdf := as_pdf(draw, data))}
    files[PREVIEW_FILE] = _render(PREVIEW_FILE, files=files, data=data, audits=audits)
    for name in _FILES:
        if name in files:
            with replacing_output(folder / name, "report") as draft:
                draft.write_bytes(files[name])
        else:
            remove_output(folder / name, "report")
    return tuple(folder / name for name in files)


def _names(subjects: Sequence[Subject]) -> list[str]:
    """Two of one name, such as `test.jsonl`, are told apart by how they were given."""
    names = [subject.name for subject in subjects]
    return [one.name if names.count(one.name) == 1 else str(one.data) for one in subjects]


def _render(name: str, **values: object) -> bytes:
    """A template writes `<< value >>`, which is escaped, and `<% statement %>`."""
    environment = Environment(
        *("<%", "%>", "<<", ">>", "<#", "#>"),
        loader=PackageLoader(__package__),
        finalize=lambda value: latex_text(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "n": "{:,}".format,
        "tenths": lambda value: "–" if value is None else f"{value:,.1f}",
    }
    environment.tests["best_of"] = is_best_of
    return environment.get_template(f"{name}.j2").render(version=__version__, **values).encode()
