"""`max_shrink`: refusing a fall in rows, unless edits of the settings account for it."""

import glob
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import WebSource
from kpcorpus.config.validation import Table
from kpcorpus.corpus import Corpus
from kpcorpus.credentials import redacted
from kpcorpus.dataset.release import read_list, read_release
from kpcorpus.dataset.schema import MULTILINGUAL, RELEASE_FOLDER, Dataset
from kpcorpus.dataset.stats import Stats
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Reason

_log = get_logger(__name__)

_SETTINGS_FILE = "last-settings.json"
_RANGES = {"ids", "from_", "to"}
_FILTERS = {
    key: f"the filter {key.rstrip('_')}"
    for key in ("languages", "types", "licenses", "from_", "to")
}


class _Snapshot(msgspec.Struct):
    """The settings of a build, without credentials."""

    build: dict[str, Any]  # with the recipe's
    sources: dict[str, dict[str, Any]]


class _Loss(NamedTuple):
    """A document that has fewer rows than it had."""

    source: str
    locator: str
    rows: int
    is_gone: bool
    reason: str | None
    detail: str | None
    is_corrected: bool
    # Each removed row's reason, and its keyphrases without and with labels.
    removed: list[tuple[str, int, int]] | None


def limit_shrinking(work: Workspace, allow_shrink: bool | None) -> None:
    corpus, limit = work.corpus, work.corpus.settings.build.max_shrink
    try:
        before = Dataset.open(corpus.folder).stats
    except UsageError:  # there is none, or it is damaged
        before = None
    if allow_shrink:
        _log.info("max_shrink is lifted on request.")
        return
    old_rows = before.rows if before else _count_rows(corpus.dataset)
    rows = work.count("SELECT sum(len(languages)) FROM documents")
    fall = (old_rows - rows) / max(old_rows, 1)
    if fall <= limit:
        return
    if allow_shrink is None and (lost := _lost_rows_by_edit(work)):
        unexplained = lost.pop(None, 0)
        _log.info("Rows lost to edits: %s. To other causes: %d.", dict(lost) or 0, unexplained)
        if lost and unexplained / old_rows <= limit:
            _log.info("max_shrink is lifted, since edits of the settings explain the fall.")
            return
    _log.info("max_shrink applies: %d rows would become %d.", old_rows, rows)
    causes = _causes(work, before) if before else []
    raise KpcorpusError(
        f"The rows would fall by {fall:.0%}, from {old_rows:,} to {rows:,}"
        + (f" ({', '.join(causes)})" if causes else "")
        + f", which is more than `max_shrink` ({limit:.0%}).\n"
        "The old dataset stays. If the fall is right, run again with --allow-shrink."
    )


def remember_settings(corpus: Corpus) -> None:
    (corpus.cache / _SETTINGS_FILE).write_bytes(msgspec.json.encode(_snapshot(corpus.settings)))


def _snapshot(settings: Settings) -> _Snapshot:
    build = settings.build.model_dump(mode="json") | settings.steps.model_dump(mode="json")
    sources = {
        source.name: {
            key: redacted(value) if isinstance(value, str) else value
            for key, value in source.model_dump(mode="json").items()
        }
        for source in settings.sources
    }
    return _Snapshot(build, sources)


def _last_settings(corpus: Corpus) -> _Snapshot:
    try:
        last = msgspec.json.decode((corpus.cache / _SETTINGS_FILE).read_bytes(), type=_Snapshot)
    except (OSError, ValueError):  # then only what the release records can count as edited
        return _snapshot(read_release(corpus.dataset / RELEASE_FOLDER).as_built(corpus.settings))
    # A key that an earlier version did not have was at its default.
    sources = {
        source.name: _defaults(source) | last.sources[source.name]
        for source in corpus.settings.sources
        if source.name in last.sources
    }
    return _Snapshot(_defaults(corpus.settings.build) | last.build, sources)


def _defaults(table: Table) -> dict[str, Any]:
    return table.model_construct().model_dump(mode="json")


def _lost_rows_by_edit(work: Workspace) -> Counter[str | None]:
    """Under None are those that no edit explains. A damaged dataset is no evidence."""
    lost: Counter[str | None] = Counter()
    try:
        old, new = _last_settings(work.corpus), _snapshot(work.corpus.settings)
        _load_old_dataset(work)
    except (KpcorpusError, duckdb.Error):
        return lost
    for values in work.query(
        """WITH now AS (
               SELECT name, first(id ORDER BY reason NOT NULL, start IS NULL, id) AS id
               FROM (SELECT unnest([document, stored_name]) AS name, id, reason, start FROM records)
               GROUP BY name
           ), removed AS (
               SELECT id, list((reason, keyphrases, with_labels)) AS removed FROM candidate_rows
               WHERE reason NOT NULL GROUP BY id
           )
           SELECT split_part(old.document, ':', 1), old_locators.locator,
               old.rows - coalesce(len(languages), 0) AS lost, id IS NULL, records.reason,
               records.detail, id IN (SELECT id FROM corrections), removed
           FROM (SELECT document, count(*) AS rows FROM old_rows GROUP BY document) old
           JOIN old_locators USING (document) LEFT JOIN now ON name = old.document
           LEFT JOIN records USING (id) LEFT JOIN documents USING (id) LEFT JOIN removed USING (id)
           WHERE lost > 0"""
    ):
        loss = _Loss(*values)
        lost[_edit_that_explains(loss, old, new)] += loss.rows
    return lost


def _load_old_dataset(work: Workspace) -> None:
    shards = glob.escape(str(work.corpus.dataset / MULTILINGUAL)) + "/*.parquet"
    work.database.read_parquet(shards, hive_partitioning=False).create_view("old_rows")
    lists = work.corpus.dataset / RELEASE_FOLDER
    lines = (line for split in read_release(lists).splits for line in read_list(lists, split))
    work.insert("old_locators", ((line.document, line.locator) for line in lines))


def _edit_that_explains(loss: _Loss, old: _Snapshot, new: _Snapshot) -> str | None:
    if loss.source not in new.sources:
        return "a removed source"
    if loss.reason == Reason.EXCLUDED:
        return "exclude_documents"
    if loss.is_corrected and loss.removed and loss.reason != Reason.FILTERED:
        return "corrections"
    source = new.sources[loss.source]
    old_source = old.sources.get(loss.source, source)
    edited = {key for key, value in source.items() if value != old_source.get(key)}
    # The keys of the source's own kind say where its records come from. Unsetting one loses none.
    origin = {key for key in edited - WebSource.model_fields.keys() if source[key] is not None}
    # A source's `from` and `to` are not the filters of those names.
    edited |= {_FILTERS.get(key, key) for key in new.build if new.build[key] != old.build.get(key)}
    able = origin - _RANGES
    if loss.is_gone:
        able |= {key for key in origin & _RANGES if _leaves_out(key, loss, old_source, source)}
    elif loss.reason not in (Reason.UNAVAILABLE, Reason.INTERNAL_ERROR):
        able |= {"name", "habits", "ignore_patterns"}  # the name is the recipe's
    if loss.reason == Reason.IN_OUTSIDE_TEST_SET:
        able.add("exclude")
    if loss.reason in (Reason.DUPLICATE, Reason.NEAR_DUPLICATE):
        able.add("duplicates")
    if loss.reason == Reason.FILTERED:
        able |= {name for name in _FILTERS.values() if f"`{name.split()[-1]}`" in str(loss.detail)}
    if loss.reason == Reason.OPTED_OUT:
        able.add("drop_opted_out")
    least, most = (
        old_source.get(key) or old.build[key] for key in ("min_keyphrases", "max_keyphrases")
    )
    for reason, count, with_labels in loss.removed or ():
        if reason == Reason.FILTERED:
            able.add(_FILTERS["languages"])
            continue
        able.add("separator")
        if least <= count <= (most or count):
            able |= {"min_keyphrases", "max_keyphrases", "duplicates"}
        elif count < least <= with_labels:
            able |= {"ignore_keyphrases", "site_labels"}
    return " or ".join("recipe" if key == "name" else key for key in sorted(able & edited)) or None


def _leaves_out(key: str, loss: _Loss, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether an edited range no longer takes in the document, as far as can be told."""
    if key == "ids" and new.get("url"):
        path = re.sub(r"^\w+://[^/?]*", "", new["url"].partition("{id}")[0])
        lead = re.split(r"(?=[?&])", path)[-1].lstrip("?&")  # a credential may have stood before it
        number = re.search(rf"^\w+://[^/?]*(?:[^#]*[?&])?{re.escape(lead)}(\d+)", loss.locator)
        return not number or not new["ids"][0] <= int(number[1]) <= new["ids"][1]
    return not old.get(key) or bool(new[key] > old[key]) == (key == "from_")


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
