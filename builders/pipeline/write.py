"""Write: the dataset's folder as the plan has it, and dropped.parquet beside it."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import tomlkit

from kpcorpus import __version__
from kpcorpus.builders.pipeline import Plan
from kpcorpus.builders.pipeline.shards import write_shards
from kpcorpus.builders.pipeline.splits import IN_OTHER_SPLIT
from kpcorpus.builders.pipeline.stats import stats_of
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.sharing.card import croissant, dataset_card
from kpcorpus.config.settings import ReleasedBuild
from kpcorpus.dataset.release import RELEASE_FILE, Release, ReleasedSource
from kpcorpus.dataset.schema import (
    CARD_FILE,
    CROISSANT_FILE,
    DROPPED_SCHEMA,
    MULTILINGUAL,
    REGISTER_FILE,
    RELEASE_FOLDER,
    STATS_FILE,
)
from kpcorpus.dataset.stats import Stats
from kpcorpus.outputs import replacing_file
from kpcorpus.records import Reason
from kpcorpus.store.register import release_register

_HEADING = "# What `kpcorpus rebuild` needs to make the dataset again from the lists beside it.\n"
_ROW_GROUP_RECORDS = 100_000

_LIST = r"""
    CREATE OR REPLACE MACRO cell(value) AS
        replace(replace(replace(value, e'\t', '%09'), e'\n', '%0A'), e'\r', '%0D');
    COPY (
        SELECT cell(document) AS document, cell(nullif(url, '')) AS url,
            cell(listed_locator) AS locator,
            strftime(make_timestamp(epoch_us(captured_at)), '%Y-%m-%dT%H:%M:%SZ') AS captured_at,
            lower(hex(sha256)) AS sha256
        FROM documents WHERE split = $split ORDER BY id
    ) TO $path (FORMAT csv, DELIMITER e'\t', QUOTE '', ESCAPE '', NEW_LINE '\n')
"""
# What has been withdrawn or deleted keeps no title.
_DROPPED = f"""
    SELECT document, url, reason, detail,
        if(reason IN ('{Reason.EXCLUDED}', '{Reason.DELETED}'), NULL, title) AS title,
        emptied_by AS rules
    FROM described WHERE reason NOT NULL ORDER BY id
"""


def write_dataset(plan: Plan, dataset: Path, inputs: str) -> Stats:
    """Fill the folder `dataset`. `inputs` is the digest by which `publish` tells a stale one."""
    work, lists = plan.work, dataset / RELEASE_FOLDER
    lists.mkdir()
    with ThreadPoolExecutor(1) as beside:  # DuckDB and Arrow work without the GIL
        listing = beside.submit(_write_lists, work, lists)
        shards = write_shards(work, plan.rows, dataset)
        digest = hashlib.sha256(b"".join(bytes.fromhex(one.sha256) for one in shards)).hexdigest()
        stats = stats_of(plan, digest, inputs)
    listing.result()
    written = sum(one.rows for one in shards if one.name.startswith(f"{MULTILINGUAL}/"))
    if written != stats.rows or stats.records != stats.documents + sum(stats.dropped.values()):
        raise AssertionError("the rows written are not the rows chosen")
    splits = tuple(stats.configs[MULTILINGUAL])
    tables = _release(plan, splits).model_dump(by_alias=True, exclude_defaults=True, mode="json")
    for path, text in {
        lists / RELEASE_FILE: _HEADING + tomlkit.dumps(plan.credentials.removed_within(tables)),
        dataset / STATS_FILE: stats.model_dump_json(indent=2) + "\n",
        dataset / CARD_FILE: dataset_card(stats, work.settings),
        dataset / CROISSANT_FILE: croissant(stats, work.settings),
    }.items():
        path.write_bytes(text.encode())
    return stats


def write_dropped(work: Workspace) -> None:
    with (
        replacing_file(work.corpus.dropped, work.scratch) as draft,
        pq.ParquetWriter(draft, DROPPED_SCHEMA, compression="zstd") as writer,
    ):
        for batch in work.database.sql(_DROPPED).to_arrow_reader(_ROW_GROUP_RECORDS):
            writer.write_batch(batch.cast(DROPPED_SCHEMA))


def _write_lists(work: Workspace, folder: Path) -> None:
    """Write each split's URL list, and the register as a release carries it."""
    for split in work.column("SELECT DISTINCT split FROM documents"):
        work.count(_LIST, split=split, path=str(folder / f"{split}.tsv"))
    release_register(work.database, folder / REGISTER_FILE)


def _release(plan: Plan, splits: tuple[str, ...]) -> Release:
    work, settings = plan.work, plan.work.settings
    query = """SELECT DISTINCT source FROM documents
               SEMI JOIN (FROM parsed WHERE series NOT NULL) USING (slot)"""
    exported = set(work.column(query))
    leaked = work.query(
        f"""SELECT document, list(language ORDER BY place) FROM documents JOIN rows USING (slot)
            WHERE rows.reason = '{IN_OTHER_SPLIT}' GROUP BY document ORDER BY document"""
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
                habits=plan.habits[source.name].for_release(),
                site_labels=tuple(
                    f"{n:016x}" for n in sorted(plan.habits[source.name].site_labels)
                ),
                **source.for_release(),
            )
            for source in settings.sources
        ),
        leaked_rows=dict(leaked),
        corrections=tuple(one for one, dropped, _ in plan.corrections.outcomes() if not dropped),
    )
