"""What keeps a build from failing quietly: an error for no rows, and warnings."""

from kpcorpus.builders.pipeline.mapping.readings import FAULT_PREFIX
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.writing.dropped import write_dropped
from kpcorpus.errors import KpcorpusError


class NoRowsError(KpcorpusError):
    """Every record was dropped."""


def require_rows(work: Workspace) -> None:
    if work.count("SELECT count(*) FROM documents"):
        return
    explanation = " ".join(_sources_without_rows(work))
    if work.corpus.dataset.exists():
        raise NoRowsError(f"{explanation} The old dataset stays.")
    write_dropped(work)
    raise NoRowsError(f"{explanation} Each record is listed in {work.corpus.dropped}.")


def warnings(work: Workspace) -> tuple[str, ...]:
    found = _sources_without_rows(work)
    found += [
        f"`exclude_documents` names {document!r}, but no record has that `document`."
        for (document,) in work.query(
            "SELECT * FROM withdrawn ANTI JOIN records USING (document) ORDER BY document"
        )
    ]
    if faults := work.count(f"SELECT count(*) FROM records WHERE detail ^@ '{FAULT_PREFIX}'"):
        found.append(
            f"{faults:,} records met a fault in kpcorpus and count as unreadable. "
            f"Please report it, with their `detail` from {work.corpus.dropped}."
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
