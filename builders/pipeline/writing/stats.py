"""stats.json, from the reduce's tables and the workers' tallies."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from kpcorpus.builders.pipeline.mapping.cache import Mapped
from kpcorpus.builders.pipeline.reducing.duplicates import LEAKED_ROW
from kpcorpus.builders.pipeline.reducing.site_labels import spell_site_labels
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.writing.shard_task import Shard
from kpcorpus.builders.pipeline.writing.shards import rows_by_language
from kpcorpus.builders.pipeline.writing.tallies import DocumentTally, split_stats
from kpcorpus.dataset import FORMAT_VERSION, MULTILINGUAL, STATS_FILE
from kpcorpus.records import Reason
from kpcorpus.stats import Leakage, SourceStats, SplitStats, Stats

_RIGHTS_LISTED = 20


def write_stats(work: Workspace, mapped: Mapped, shards: list[Shard], dataset: Path) -> Stats:
    tally = DocumentTally()
    for shard in shards:
        tally.merge(shard.documents)
    dropped = _counts(work, "SELECT reason, count(*) FROM records WHERE reason NOT NULL GROUP BY 1")
    stats = Stats(
        format_version=FORMAT_VERSION,
        recipe=work.recipe.name,
        records=work.count("SELECT count(*) FROM records"),
        documents=work.count("SELECT count(*) FROM documents"),
        dropped=dropped,
        removed_rows=_counts(
            work,
            """SELECT reason, count(*) FROM candidate_rows SEMI JOIN documents USING (id)
               WHERE reason NOT NULL GROUP BY reason""",
        ),
        removed_keyphrases=_largest_first(tally.removed_keyphrases),
        removed_descriptions=_largest_first(tally.removed_abstracts),
        site_labels=spell_site_labels(work, mapped),
        leakage=_leakage(work, dropped, tally),
        sources=_sources(work, tally),
        languages=rows_by_language(work),
        rights=dict(list(_largest_first(tally.rights).items())[:_RIGHTS_LISTED]),
        configs=_configs(shards),
        digest=_digest(dataset),
    )
    written = sum(split.rows for split in stats.configs[MULTILINGUAL].values())
    if written != stats.rows or stats.records != stats.documents + sum(dropped.values()):
        raise AssertionError("the rows written are not the rows chosen")
    (dataset / STATS_FILE).write_bytes(stats.model_dump_json(indent=2).encode() + b"\n")
    return stats


def _leakage(work: Workspace, dropped: dict[str, int], tally: DocumentTally) -> Leakage:
    return Leakage(
        duplicates_across_splits=work.count(
            """SELECT count(*) FROM twins JOIN records USING (id)
               JOIN records twin ON twin.id = twins.twin WHERE twin.split != records.split"""
        ),
        rows_across_splits=work.count(
            f"SELECT count(*) FROM candidate_rows WHERE reason = '{LEAKED_ROW}'"
        ),
        in_outside_test_sets=dropped.get(Reason.IN_OUTSIDE_TEST_SET, 0),
        keyword_lists_in_abstracts=tally.keyword_lists,
    )


def _sources(work: Workspace, tally: DocumentTally) -> dict[str, SourceStats]:
    records = _counts(work, "SELECT source, count(*) FROM records GROUP BY source")
    documents = _counts(work, "SELECT source, count(*) FROM documents GROUP BY source")
    sources = {}
    for source in work.corpus.settings.sources:
        first, last = tally.captures.get(source.name, (None, None))
        sources[source.name] = SourceStats(
            kind=source.kind,
            records=records.get(source.name, 0),
            documents=documents.get(source.name, 0),
            first_capture=first,
            last_capture=last,
        )
    return sources


def _configs(shards: list[Shard]) -> dict[str, dict[str, SplitStats]]:
    tallies: dict[str, dict[str, Counter[str]]] = {
        config: defaultdict(Counter) for config in shards[0].task.configs
    }
    for shard in shards:
        for config, tally in shard.configs.items():
            tallies[config][shard.task.split] += tally
    return {
        config: {split: split_stats(tally) for split, tally in splits.items()}
        for config, splits in tallies.items()
    }


def _digest(dataset: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(dataset.glob("*/*.parquet")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _counts(work: Workspace, query: str) -> dict[str, int]:
    return _largest_first(dict(work.query(query)))


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
