"""Write: the dataset's folder, with its URL lists and statistics, and dropped.parquet beside it."""

import hashlib
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import tomlkit

from kpcorpus import __version__
from kpcorpus.builders.pipeline.cache import Mapped
from kpcorpus.builders.pipeline.map.learn import habit_stats, released_habits
from kpcorpus.builders.pipeline.reduce.corrections import (
    checked_rows,
    corrections_by_document,
    count_corrected_rows,
)
from kpcorpus.builders.pipeline.reduce.duplicates import LEAKED_ROW
from kpcorpus.builders.pipeline.reduce.exported import exported_sources
from kpcorpus.builders.pipeline.reduce.site_labels import labels_by_source, spell_site_labels
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write.rows import DocumentTally, split_stats
from kpcorpus.builders.pipeline.write.shard_cache import checksum
from kpcorpus.builders.pipeline.write.shards import Shard, rows_by_language, write_shards
from kpcorpus.builders.sharing.card import dataset_card
from kpcorpus.builders.sharing.croissant import croissant
from kpcorpus.builders.sharing.freshness import inputs_digest
from kpcorpus.config.settings import ReleasedBuild
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.release import LIST_COLUMNS, RELEASE_FILE, Release, ReleasedSource, list_line
from kpcorpus.dataset.schema import (
    CARD_FILE,
    CROISSANT_FILE,
    DROPPED_SCHEMA,
    FORMAT_VERSION,
    MULTILINGUAL,
    RELEASE_FOLDER,
    STATS_FILE,
)
from kpcorpus.dataset.stats import RIGHTS_LISTED, Leakage, SourceStats, SplitStats, Stats
from kpcorpus.folders import replacing_file
from kpcorpus.records import Reason

_HEADING = "# What `kpcorpus rebuild` needs to make the dataset again from the lists beside it.\n"
_ROW_GROUP_RECORDS = 100_000


def write_dataset(
    work: Workspace, mapped: Mapped, credentials: Credentials, workers: Workers, dataset: Path
) -> Stats:
    shards = write_shards(work, mapped, credentials, workers, dataset)
    _write_release(work, shards, credentials, dataset)
    stats = _stats(work, mapped, shards, credentials, dataset)
    (dataset / STATS_FILE).write_bytes(stats.model_dump_json(indent=2).encode() + b"\n")
    (dataset / CARD_FILE).write_bytes(dataset_card(stats, work.corpus.settings).encode())
    (dataset / CROISSANT_FILE).write_bytes(croissant(stats, work.corpus.settings).encode())
    return stats


def _write_release(
    work: Workspace, shards: list[Shard], credentials: Credentials, dataset: Path
) -> None:
    folder = dataset / RELEASE_FOLDER
    folder.mkdir()
    splits = tuple(dict.fromkeys(shard.task.split for shard in shards))
    for split in splits:
        (folder / f"{split}.tsv").write_bytes(list_line(*LIST_COLUMNS).encode())
    for shard in shards:
        whole = folder / f"{shard.task.split}.tsv"
        with shard.task.url_list.open("rb") as lines, whole.open("ab") as file:
            shutil.copyfileobj(lines, file)
    release = _release(work, splits)
    tables = release.model_dump(by_alias=True, exclude_defaults=True, mode="json")
    tables = credentials.removed_within(tables)
    (folder / RELEASE_FILE).write_bytes((_HEADING + tomlkit.dumps(tables)).encode())


def _release(work: Workspace, splits: tuple[str, ...]) -> Release:
    settings, labels = work.corpus.settings, labels_by_source(work)
    habits = released_habits(work)
    exported = exported_sources(work)
    leaked = work.query(
        f"""SELECT document, list(language ORDER BY place)
            FROM documents JOIN candidate_rows USING (id)
            WHERE candidate_rows.reason = '{LEAKED_ROW}' GROUP BY document ORDER BY document"""
    )
    return Release(
        kpcorpus=__version__,
        recipe=settings.recipe,
        splits=splits,
        license=settings.dataset.license,
        build=ReleasedBuild(
            **settings.build.model_dump(include=set(ReleasedBuild.model_fields), by_alias=True)
        ),
        source=tuple(
            ReleasedSource(
                name=source.name,
                kind=source.kind,
                exported=source.name in exported,
                separator=source.separator,
                ignore_patterns=source.ignore_patterns,
                min_keyphrases=source.min_keyphrases,
                max_keyphrases=source.max_keyphrases,
                habits=habits[source.name],
                site_labels=tuple(f"{label:016x}" for label in sorted(labels[source.name])),
                **source.for_release(),
            )
            for source in settings.sources
        ),
        leaked_rows=dict(leaked),
        corrections=tuple(chain.from_iterable(corrections_by_document(work).values())),
    )


def _stats(
    work: Workspace, mapped: Mapped, shards: list[Shard], credentials: Credentials, dataset: Path
) -> Stats:
    tally = DocumentTally()
    for shard in shards:
        tally.merge(shard.contents.documents)
    sources = _sources(work, tally, credentials)
    dropped = _total(source.dropped for source in sources.values())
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
        site_labels=credentials.removed_within(spell_site_labels(work, mapped)),
        leakage=_leakage(work, dropped, tally),
        sources=sources,
        languages=rows_by_language(work),
        rights=dict(list(_largest_first(tally.rights).items())[:RIGHTS_LISTED]),
        licenses=_total(source.licenses for source in sources.values()),
        types=_largest_first(tally.types),
        opt_outs=_total(source.opt_outs for source in sources.values()),
        checked=checked_rows(work),
        corrected_rows=count_corrected_rows(work),
        configs=_configs(shards),
        digest=_digest(dataset),
        inputs=inputs_digest(work.corpus),
    )
    written = sum(split.rows for split in stats.configs[MULTILINGUAL].values())
    if written != stats.rows or stats.records != stats.documents + sum(dropped.values()):
        raise AssertionError("the rows written are not the rows chosen")
    return stats


def _leakage(work: Workspace, dropped: dict[str, int], tally: DocumentTally) -> Leakage:
    return Leakage(
        duplicates_across_splits=work.count(
            """SELECT count(*) FROM duplicates JOIN records USING (id)
               JOIN records kept ON kept.id = original WHERE kept.split != records.split"""
        ),
        rows_across_splits=work.count(
            f"SELECT count(*) FROM candidate_rows WHERE reason = '{LEAKED_ROW}'"
        ),
        in_outside_test_sets=dropped.get(Reason.IN_OUTSIDE_TEST_SET, 0),
        keyword_lists_in_abstracts=tally.keyword_lists,
    )


def _sources(
    work: Workspace, tally: DocumentTally, credentials: Credentials
) -> dict[str, SourceStats]:
    records = _counts(work, "SELECT source, count(*) FROM records GROUP BY source")
    documents = _counts(work, "SELECT source, count(*) FROM documents GROUP BY source")
    dropped = _by_source(work, "reason", "records")
    databases = _by_source(
        work, "database", "documents JOIN mapped USING (segment, position, ordinal)"
    )
    habits = habit_stats(work, credentials)
    sources = {}
    for source in work.corpus.settings.sources:
        own = tally.sources[source.name]
        first, last = own.captures or (None, None)
        sources[source.name] = SourceStats(
            kind=source.kind,
            records=records.get(source.name, 0),
            documents=documents.get(source.name, 0),
            first_capture=first,
            last_capture=last,
            dropped=dropped[source.name],
            licenses=_largest_first(own.licenses),
            opt_outs=_largest_first(own.opt_outs),
            opted_out=own.opted_out,
            databases=databases[source.name],
            habits=habits[source.name],
        )
    return sources


def _configs(shards: list[Shard]) -> dict[str, dict[str, SplitStats]]:
    tallies: dict[str, dict[str, Counter[str]]] = {
        config: defaultdict(Counter) for config in shards[0].task.configs
    }
    for shard in shards:
        for config, tally in shard.contents.configs.items():
            tallies[config][shard.task.split] += tally
    return {
        config: {split: split_stats(tally) for split, tally in splits.items()}
        for config, splits in tallies.items()
    }


def _digest(dataset: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(dataset.glob("*/*.parquet")):
        digest.update(bytes.fromhex(checksum(path)))
    return digest.hexdigest()


def _counts(work: Workspace, query: str) -> dict[str, int]:
    return _largest_first(dict(work.query(query)))


def _by_source(work: Workspace, column: str, table: str) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for source, value, count in work.query(
        f"""SELECT source, {column}, count(*) FROM {table} WHERE {column} NOT NULL
            GROUP BY ALL ORDER BY 3 DESC, 2"""
    ):
        counts[source][value] = count
    return counts


def _total(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    return _largest_first(sum(map(Counter, parts), Counter()))


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def write_dropped(work: Workspace, credentials: Credentials) -> None:
    """What has been withdrawn or deleted keeps no title."""
    query = f"""
        SELECT document, records.url, records.reason, records.detail,
            if(records.reason IN ('{Reason.EXCLUDED}', '{Reason.DELETED}'), NULL, title) AS title
        FROM records LEFT JOIN mapped USING (segment, position, ordinal)
        WHERE records.reason NOT NULL ORDER BY id"""
    with (
        replacing_file(work.corpus.dropped, work.scratch) as draft,
        pq.ParquetWriter(draft, DROPPED_SCHEMA, compression="zstd") as writer,
    ):
        for batch in work.database.sql(query).to_arrow_reader(_ROW_GROUP_RECORDS):
            if credentials:  # a page can quote its own address
                titles = credentials.removed_within(batch["title"].to_pylist())
                batch = batch.drop_columns("title").append_column("title", pa.array(titles))
            writer.write_batch(batch.cast(DROPPED_SCHEMA))
