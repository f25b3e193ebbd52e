"""A dataset's commit message: how it differs from the version on the Hub."""

import json

import duckdb

from kpcorpus.builders.changes import Changes, compare
from kpcorpus.builders.publishing.remote import Snapshot
from kpcorpus.dataset import MULTILINGUAL, RELEASE_FOLDER, STATS_FILE, Dataset
from kpcorpus.errors import KpcorpusError
from kpcorpus.stats import Stats

_NAMED = 10  # documents of each kind


def commit_message(dataset: Dataset, with_text: bool, snapshot: Snapshot) -> str:
    stats, earlier = dataset.stats, earlier_stats(snapshot)
    content = f"{'' if with_text else 'the URLs of '}{stats.documents:,} documents"
    rows = "\n".join(_rows_by_config(stats, earlier))
    changes = earlier and _changes(dataset, earlier, snapshot)
    if not changes:
        return f"Publish {content}\n\n{rows}"
    counts = f"{changes.added:,} added, {changes.changed:,} changed, {changes.removed:,} removed"
    return "\n\n".join([f"Update to {content}: {counts}", rows, *_named_documents(changes)])


def earlier_stats(snapshot: Snapshot) -> Stats | None:
    """None if kpcorpus has not published there."""
    with snapshot.downloaded([STATS_FILE]) as folder:
        try:
            return Stats.model_validate_json((folder / STATS_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            return None


def list_paths(stats: Stats) -> set[str]:
    return {f"{RELEASE_FOLDER}/{split}.tsv" for split in stats.configs.get(MULTILINGUAL, ())}


def _changes(dataset: Dataset, earlier: Stats, snapshot: Snapshot) -> Changes | None:
    with snapshot.downloaded(list_paths(earlier)) as folder, duckdb.connect() as database:
        try:
            return compare(database, folder, dataset.folder, listed=_NAMED)
        except KpcorpusError:  # a list was spoilt on the Hub, and this commit will mend it
            return None


def _rows_by_config(stats: Stats, earlier: Stats | None) -> list[str]:
    def rows(version: Stats, config: str) -> int:
        return sum(split.rows for split in version.configs.get(config, {}).values())

    return [
        f"- {config}: {rows(stats, config):,} rows"
        + (f" ({rows(stats, config) - rows(earlier, config):+,})" if earlier else "")
        for config in stats.configs | (earlier.configs if earlier else {})
    ]


def _named_documents(changes: Changes) -> list[str]:
    """As indented code, where a key from a crawled page is neither markup nor a mention."""
    paragraphs = []
    for kind, documents in changes.documents.items():
        if documents:
            more = getattr(changes, kind) - len(documents)
            lines = [json.dumps(document[:200], ensure_ascii=False) for document in documents]
            lines += [f"and {more:,} more"] if more else []
            paragraphs.append(f"{kind.capitalize()}:\n\n    " + "\n    ".join(lines))
    return paragraphs
