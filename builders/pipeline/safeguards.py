"""What keeps a build from failing quietly: errors for no rows and far fewer rows, and warnings."""

import hashlib
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.candidates import FAULT_PREFIX
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write import write_dropped
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import MULTILINGUAL, Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError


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


def limit_shrinking(work: Workspace, allow_shrink: bool | None) -> None:
    corpus = work.corpus
    try:
        before = Dataset.open(corpus.folder).stats
    except UsageError:  # there is none, or it is damaged
        before = None
    if allow_shrink or (allow_shrink is None and _settings_have_changed(corpus)):
        return
    old_rows = before.rows if before else _count_rows(corpus.dataset)
    rows = work.count("SELECT sum(len(languages)) FROM documents")
    fall = (old_rows - rows) / max(old_rows, 1)
    if fall <= corpus.settings.build.max_shrink:
        return
    causes = _causes(work, before) if before else []
    raise KpcorpusError(
        f"The rows would fall by {fall:.0%}, from {old_rows:,} to {rows:,}"
        + (f" ({', '.join(causes)})" if causes else "")
        + f", which is more than `max_shrink` ({corpus.settings.build.max_shrink:.0%}).\n"
        "The old dataset stays. If the fall is right, run again with --allow-shrink."
    )


def remember_settings(corpus: Corpus) -> None:
    _settings_record(corpus).write_bytes(_settings_digest(corpus))


def _count_rows(dataset: Path) -> int:
    shards = (dataset / MULTILINGUAL).glob("*.parquet")
    try:
        return sum(pq.read_metadata(shard).num_rows for shard in shards)
    except pa.ArrowException:
        raise KpcorpusError(
            f"{dataset} is too damaged to tell whether the rows would fall. "
            "To replace it, run again with --allow-shrink."
        ) from None


def _causes(work: Workspace, before: Stats) -> list[str]:
    records = work.count("SELECT count(*) FROM records")
    causes = [f"{before.records - records:,} fewer records"] if records < before.records else []
    for reason, count in work.query(
        "SELECT reason, count(*) FROM records WHERE reason NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    ):
        if (more := count - before.dropped.get(reason, 0)) > 0:
            causes.append(f"{more:,} more {reason}")
    return causes


def _settings_have_changed(corpus: Corpus) -> bool:
    """A missing or damaged record is no evidence that they have."""
    record = _settings_record(corpus)
    digest = record.read_bytes() if record.exists() else b""
    return bool(re.fullmatch(rb"[0-9a-f]{64}", digest)) and digest != _settings_digest(corpus)


def _settings_record(corpus: Corpus) -> Path:
    return corpus.cache / "last-settings.sha256"


def _settings_digest(corpus: Corpus) -> bytes:
    choices = corpus.settings.model_dump_json(include={"recipe", "sources", "build"})
    return hashlib.sha256(choices.encode()).hexdigest().encode()
