"""What keeps a build from failing quietly: an error if there are no rows, and warnings."""

from collections.abc import Iterator

from kpcorpus.builders.pipeline.corrections import correction_warnings
from kpcorpus.builders.pipeline.exported import export_warnings
from kpcorpus.builders.pipeline.filters import filter_warnings
from kpcorpus.builders.pipeline.site_labels import unmatched_entries
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write import write_dropped
from kpcorpus.builders.sharing.cautions import license_warning, likely_cause, low_yield
from kpcorpus.config.sources import Source
from kpcorpus.credentials import Credentials, redacted
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason

_log = get_logger(__name__)

_SOURCES_NAMED = 10


class NoRowsError(KpcorpusError):
    """Every record was dropped."""


def log_internal_errors(work: Workspace) -> None:
    """From the indexes, so that it does not matter where or when a segment was mapped."""
    for traceback, count, document in work.query(
        """SELECT traceback, count(*), arg_min(document, id) FROM records
           JOIN mapped USING (segment, position, ordinal) WHERE traceback NOT NULL
           GROUP BY traceback ORDER BY min(id)"""
    ):
        _log.error("An internal error cost %d records, first %s:\n%s", count, document, traceback)


def require_rows(work: Workspace, credentials: Credentials) -> None:
    if work.count("SELECT count(*) FROM documents"):
        return
    explanation = " ".join([*_first_few(_sources_without_rows(work)), *filter_warnings(work)])
    if work.corpus.dataset.exists():
        raise NoRowsError(f"{explanation} The old dataset stays.")
    write_dropped(work, credentials)
    raise NoRowsError(f"{explanation} Each record is listed in {work.corpus.dropped}.")


def warnings(work: Workspace, stats: Stats) -> tuple[str, ...]:
    found = [
        *_first_few([*_sources_without_rows(work), *_sources_with_few_rows(stats)]),
        *export_warnings(work),
        *unmatched_entries(work),
        *filter_warnings(work),
        *correction_warnings(work),
        *license_warning(stats, work.corpus.settings.dataset.license),
    ]
    found += [
        f"`exclude_documents` names {redacted(document)!r}, but no record has that `document`."
        for (document,) in work.query(
            """FROM withdrawn EXCEPT SELECT document FROM records
               EXCEPT SELECT stored_name FROM records ORDER BY 1"""
        )
    ]
    if lost := work.count(f"SELECT count(*) FROM records WHERE reason = '{Reason.INTERNAL_ERROR}'"):
        found.append(
            f"{lost:,} records are dropped as `internal_error`, for a fault in kpcorpus or a "
            "plugin. Please report it, with the tracebacks that `kpcorpus -v build` shows."
        )
    return tuple(found)


def _sources_without_rows(work: Workspace) -> list[str]:
    with_rows = {source for (source,) in work.query("SELECT DISTINCT source FROM documents")}
    return [
        f"The source {source.name!r} gives no rows: {_why_no_rows(work, source)}"
        for source in work.corpus.settings.sources
        if source.name not in with_rows
    ]


def _why_no_rows(work: Workspace, source: Source) -> str:
    reasons = list(
        work.query(
            """SELECT reason, count(*), arg_min(detail, id) FROM records WHERE source = $source
               GROUP BY reason ORDER BY 2 DESC, 1""",
            source=source.name,
        )
    )
    if not reasons:
        return "nothing has been crawled from it."
    described = [f"{count:,} {reason} (first: {detail})" for reason, count, detail in reasons]
    return f"{', '.join(described)}. {likely_cause(reasons[0][0], source.kind)}".strip()


def _sources_with_few_rows(stats: Stats) -> Iterator[str]:
    for name, source in stats.sources.items():
        if source.documents and (cause := low_yield(source)):
            yield (
                f"The source {name!r} gives only {source.documents:,} documents from "
                f"{source.records:,} records: {cause}"
            )


def _first_few(of_sources: list[str]) -> list[str]:
    for line in of_sources[_SOURCES_NAMED:]:
        _log.info("%s", line)
    more = len(of_sources) - _SOURCES_NAMED
    rest = f"{more:,} more sources give few rows or none. `kpcorpus -v build` names them all."
    return [*of_sources[:_SOURCES_NAMED], *[rest] * (more > 0)]
