"""What keeps a build from failing quietly: an error if there are no rows, and warnings."""

from kpcorpus.builders.pipeline.site_labels import unmatched_entries
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write import write_dropped
from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason

_log = get_logger(__name__)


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


def require_rows(work: Workspace) -> None:
    if work.count("SELECT count(*) FROM documents"):
        return
    explanation = " ".join(_sources_without_rows(work))
    if work.corpus.dataset.exists():
        raise NoRowsError(f"{explanation} The old dataset stays.")
    write_dropped(work)
    raise NoRowsError(f"{explanation} Each record is listed in {work.corpus.dropped}.")


def warnings(work: Workspace) -> tuple[str, ...]:
    found = [*_sources_without_rows(work), *unmatched_entries(work)]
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
        f"The source {source.name!r} gives no rows: {_why_no_rows(work, source.name)}."
        for source in work.corpus.settings.sources
        if source.name not in with_rows
    ]


def _why_no_rows(work: Workspace, source: str) -> str:
    reasons = work.query(
        """SELECT reason, count(*), arg_min(detail, id) FROM records WHERE source = $source
           GROUP BY reason ORDER BY 2 DESC, 1""",
        source=source,
    )
    described = [f"{count:,} {reason} (first: {detail})" for reason, count, detail in reasons]
    return ", ".join(described) or "nothing has been crawled from it"
