"""Dividing the chosen documents into shards, and naming the files that come back."""

from collections import defaultdict
from pathlib import Path

from kpcorpus.builders.documents import UNKNOWN_LANGUAGE
from kpcorpus.builders.pipeline.mapping.cache import Mapped
from kpcorpus.builders.pipeline.reducing.site_labels import labels_by_source
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.writing.shard_task import Chosen, Shard, ShardTask, write_shard
from kpcorpus.dataset import JOINED, MULTILINGUAL, SPLITS, shard_name

SHARD_BYTES = 256 * 2**20  # of candidates, before compression
# A language gets a config with this many rows, or in a tiny corpus with this share of them.
CONFIG_ROWS, CONFIG_SHARE = 10, 0.1


def write_shards(work: Workspace, mapped: Mapped, workers: Workers, dataset: Path) -> list[Shard]:
    """Write every config, and give the shards in the order of their splits."""
    # Below one full shard, most of the work is the one task that writes `train`.
    is_light = work.count("SELECT sum(size) FROM documents") < SHARD_BYTES
    shards = workers.run("Writing shards", write_shard, _plan(work, mapped), is_light=is_light)
    files = defaultdict(list)
    for shard in shards:
        for config in shard.configs:
            files[config, shard.task.split].append(shard.task.output(config))
    for (config, split), paths in files.items():
        (dataset / config).mkdir(exist_ok=True)
        for index, path in enumerate(paths):
            path.rename(dataset / config / shard_name(split, index, len(paths)))
    return shards


def rows_by_language(work: Workspace) -> dict[str, int]:
    query = """SELECT language, count(*) FROM (SELECT unnest(languages) AS language FROM documents)
               GROUP BY language ORDER BY 2 DESC, 1"""
    return dict(work.query(query))


def _configs(work: Workspace) -> tuple[str, ...]:
    rows = rows_by_language(work)
    enough = min(CONFIG_ROWS, CONFIG_SHARE * sum(rows.values()))
    languages = [code for code in rows if rows[code] >= enough and code != UNKNOWN_LANGUAGE]
    has_several = sum(rows.values()) > work.count("SELECT count(*) FROM documents")
    return MULTILINGUAL, *languages, *[JOINED] * has_several


def _plan(work: Workspace, mapped: Mapped) -> list[ShardTask]:
    work.execute(
        f"""CREATE TABLE shards AS
            SELECT split, part, min(id) AS first, max(id) AS last, list(DISTINCT segment) AS used
            FROM (SELECT id, split, segment,
                      sum(size) OVER (PARTITION BY split ORDER BY id) // {SHARD_BYTES} AS part
                  FROM documents)
            GROUP BY split, part"""
    )
    labels, configs = labels_by_source(work), _configs(work)
    tasks = []
    for split, part, first, last, used in work.query(
        "FROM shards ORDER BY list_position($usual, split), split, part", usual=list(SPLITS)
    ):
        folder = work.scratch / f"{split}-{part}"
        folder.mkdir()
        segments = {segment: mapped[segment] for segment in used}
        task = ShardTask(split, folder, segments, labels, configs, work.recipe.keeps_repeats)
        work.database.sql(
            f"""SELECT {", ".join(Chosen._fields)} FROM documents
                WHERE split = '{split}' AND id BETWEEN {first} AND {last} ORDER BY id"""
        ).write_parquet(str(task.plan))
        tasks.append(task)
    return tasks
