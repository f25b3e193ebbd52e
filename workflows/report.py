"""`report --predictions`: `train` scores the systems' errors, and `builders` shows them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from kpcorpus.builders.sharing.report import Report, ReportResult
from kpcorpus.progress import SILENT, Progress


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
    """Describe DATA as `kpcorpus.builders.report` does, and show the errors of `predictions`.

    `predictions` maps each system's name to its file. The files are for the first DATA's
    `split`, by default `test`, or for the sample of it that `predict` draws under a `limit`.
    """
    files = predictions or {}
    planned = Report(data, out, format, config, split, files.values())
    errors = None
    if files:
        from kpcorpus.train.scoring.errors import analyse_errors

        errors = analyse_errors(
            planned.profiles[0].data,
            files,
            config=config,
            split=split or "test",
            language=language,
            progress=progress,
        )
    return planned.write(language, errors, progress)
