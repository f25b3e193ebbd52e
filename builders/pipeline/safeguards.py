"""What keeps a build from failing quietly: an error if there are no rows, and warnings."""

from kpcorpus.builders.pipeline.reduce.corrections import correction_warnings
from kpcorpus.builders.pipeline.reduce.exported import export_warnings
from kpcorpus.builders.pipeline.reduce.filters import filter_warnings
from kpcorpus.builders.pipeline.reduce.site_labels import unmatched_entries
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write.dataset import write_dropped
from kpcorpus.builders.pipeline.yields import yield_warnings
from kpcorpus.builders.sharing.cautions import license_warning
from kpcorpus.credentials import Credentials, redacted
from kpcorpus.dataset.stats import Stats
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


def require_rows(work: Workspace, credentials: Credentials) -> None:
    if work.count("SELECT count(*) FROM documents"):
        return
    explanation = " ".join([*yield_warnings(work, {}), *filter_warnings(work)])
    if work.corpus.dataset.exists():
        raise NoRowsError(f"{explanation} The old dataset stays.")
    write_dropped(work, credentials)
    raise NoRowsError(f"{explanation} Each record is listed in {work.corpus.dropped}.")


def warnings(work: Workspace, stats: Stats) -> tuple[str, ...]:
    found = [
        *yield_warnings(work, stats.sources),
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
