"""`max_shrink`: what keeps a build from replacing a good dataset with a much smaller one."""

import hashlib
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.corpus import Corpus
from kpcorpus.dataset import MULTILINGUAL, Dataset
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.stats import Stats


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
