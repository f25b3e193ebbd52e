"""Shards: the Parquet files of every config.

A shard is a run of a split's documents, and has a Parquet file in every config. One that an earlier
build wrote is taken over as it is. For the others, the rows are first gathered from the cache, and
then put in order, so that no task holds more than one file or one shard.
"""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.cache import (
    build_code_digest,
    digest_of,
    file_state,
    read_json,
    read_slots,
)
from kpcorpus.builders.pipeline.rows import ROWS, Rows
from kpcorpus.builders.pipeline.stats import configs_of
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.schema import JOINED, MULTILINGUAL, SCHEMA, SPLITS, shard_name, shard_writer
from kpcorpus.logs import get_logger
from kpcorpus.outputs import replacing_file

_log = get_logger(__name__)

# Sizes are of the documents' text, before compression.
SHARD_BYTES = 128 * 2**20
SMALL_BYTES = 4 * 2**20  # later crawls join a shard that is smaller, and rewrite it
_TAIL_SHARE = 1 / 8  # and one that they have grown to this share of
_LIGHT_BYTES = 32 * 2**20  # less is written before workers would have started
ROW_GROUP_DOCUMENTS = 1_000
_COMPRESSING_THREADS = 3  # `multilingual`, `joined` and the languages take about as long
_WRITTEN_FILE = "shards.json"

_PLACED = """
    CREATE TABLE placed AS
    SELECT split, first, part, file, slot, document, url, source, captured_at, sha256, size,
        row_number() OVER (PARTITION BY split, first, part ORDER BY id) - 1 AS number
    FROM (
        SELECT *, (sum(size) OVER (PARTITION BY split, first ORDER BY id) - size) // $bytes AS part
        FROM documents JOIN tiers USING (split, first_crawl)
    )
"""
_SHARDS = """
    SELECT split, first, part, sum(size), bit_xor(hash(concat_ws(
        chr(0), number, document, url, epoch_us(captured_at), slot, sha256,
        $files[(slot >> 32) + 1]
    ))) FROM placed GROUP BY split, first, part
    ORDER BY list_position($usual, split), split, first, part
"""
_PUBLISHED = [name for name in ROWS.names if name in SCHEMA.names]

_Contents = dict[str, tuple[int, str]]  # by config, the rows and the SHA-256 of a shard's file


class ShardFile(msgspec.Struct, frozen=True):
    """One config's file of a shard. Its size and time tell whether it is as it was written."""

    name: str  # within the dataset
    rows: int
    sha256: str
    state: tuple[int, int] | None


_Written = dict[str, dict[str, ShardFile]]  # by the shard's digest, and by config


@dataclass(frozen=True)
class _Shard:
    split: str
    digest: str  # of all that its files are made from
    size: int
    folder: Path  # receives its rows, and then its files
    configs: tuple[str, ...]


@dataclass(frozen=True)
class _Gathering:
    """One file of rows, and the documents in it that go to a shard which is to be written."""

    path: Path
    documents: pa.Table
    folders: list[Path]  # by the documents' column `shard`


def write_shards(work: Workspace, rows: Rows, dataset: Path) -> list[ShardFile]:
    """Write every config into `dataset`, and give the files in the order of their names."""
    shards = _plan_shards(work, rows)
    earlier = read_json(work.corpus.cache / _WRITTEN_FILE, _Written) or {}
    found = {shard: _take_over(earlier.get(shard.digest), work, shard) for shard in shards}
    pending = sorted((shard for shard in shards if not found[shard]), key=lambda one: -one.size)
    _log.info("Writing %d of %d shards. The rest are unchanged.", len(pending), len(shards))
    is_light = sum(shard.size for shard in pending) < _LIGHT_BYTES
    gatherings = list(_gatherings(work, rows, pending))
    work.workers.run("Gathering rows", _gather, gatherings, is_light=is_light)
    contents = work.workers.run("Writing shards", _write_shard, pending, is_light=is_light)
    found |= zip(pending, contents, strict=True)
    by_split = defaultdict(list)
    for shard in shards:
        for config in found[shard]:
            by_split[config, shard.split].append(shard)
    written: _Written = defaultdict(dict)
    for (config, split), own in by_split.items():
        (dataset / config).mkdir(exist_ok=True)
        for index, shard in enumerate(own):
            name = f"{config}/{shard_name(split, index, len(own))}"
            path = (shard.folder / f"{config}.parquet").rename(dataset / name)
            written[shard.digest][config] = ShardFile(name, *found[shard][config], file_state(path))
    (work.corpus.cache / _WRITTEN_FILE).write_bytes(msgspec.json.encode(written))
    return sorted(
        (f for own in written.values() for f in own.values()), key=lambda f: f.name.split("/")
    )


def _plan_shards(work: Workspace, rows: Rows) -> list[_Shard]:
    """Make the table `placed`, which has each document's shard and its number there."""
    work.execute("CREATE TABLE tiers (split TEXT, first_crawl INTEGER, first INTEGER)")
    sizes = work.query(
        "SELECT split, first_crawl, sum(size) FROM documents GROUP BY ALL ORDER BY ALL"
    )
    for split, own in groupby(sizes, itemgetter(0)):
        tiers = _tiers([(crawl, size) for _, crawl, size in own])
        work.insert("tiers", ((split, crawl, tier[0]) for tier in tiers for crawl in tier))
    work.execute(_PLACED, bytes=SHARD_BYTES)
    # By segment. A revised document is told from its cached self by its `sha256`.
    files = [rows.files[n].stem if n in rows.files else "" for n in range(max(rows.files) + 1)]
    configs = configs_of(work)
    return [
        _Shard(
            split,
            digest_of(documents, sorted(configs), build_code_digest()),
            size,
            work.scratch / f"{split}-{first}-{part}",
            configs,
        )
        for split, first, part, size, documents in work.query(
            _SHARDS, files=files, usual=list(SPLITS)
        )
    ]


def _tiers(crawls: list[tuple[int, int]]) -> list[list[int]]:
    """Group the crawls, given with their sizes, so that a new one seldom rewrites much.

    Each is a tier of its own at first, and joins the one before once it is large beside that.
    """
    tiers: list[list[int]] = []
    sizes: list[int] = []
    for crawl, size in crawls:
        tier = [crawl]
        while sizes and (
            sizes[-1] < SMALL_BYTES or (_TAIL_SHARE * sizes[-1] <= size and sizes[-1] < SHARD_BYTES)
        ):
            tier, size = tiers.pop() + tier, sizes.pop() + size
        tiers.append(tier)
        sizes.append(size)
    return tiers


def _take_over(files: dict[str, ShardFile] | None, work: Workspace, shard: _Shard) -> _Contents:
    """Link a shard's files from the old dataset, if all are untouched."""
    shard.folder.mkdir()
    old = work.corpus.dataset
    if not files or any(file_state(old / file.name) != file.state for file in files.values()):
        return {}
    for config, file in files.items():
        try:
            (shard.folder / f"{config}.parquet").hardlink_to(old / file.name)
        except OSError:  # not every file system has hard links
            shutil.copy2(old / file.name, shard.folder / f"{config}.parquet")
    return {config: (file.rows, file.sha256) for config, file in files.items()}


def _gatherings(work: Workspace, rows: Rows, pending: list[_Shard]) -> Iterator[_Gathering]:
    folders = [shard.folder for shard in pending]
    query = """SELECT file, slot, number, document, url, source, captured_at,
                   list_position($names::TEXT[], concat_ws('-', split, first, part)) - 1 AS shard
               FROM placed WHERE shard NOT NULL ORDER BY file"""
    names = [folder.name for folder in folders]
    documents = work.database.sql(query, params={"names": names}).to_arrow_table()
    for file in pc.unique(documents["file"]).to_pylist():
        yield _Gathering(
            rows.files[file], documents.filter(pc.equal(documents["file"], file)), folders
        )


def _gather(task: _Gathering) -> None:
    slots = task.documents["slot"].combine_chunks()
    lines = read_slots(task.path, slots, ["place", "reason", "is_joined", *_PUBLISHED])
    owned = task.documents.take(pc.index_in(lines["slot"], slots))
    owned = owned.append_column("line", [np.arange(len(lines))]).filter(lines["reason"].is_null())
    for shard in pc.unique(owned["shard"]).to_pylist():
        own = owned.filter(pc.equal(owned["shard"], shard)).sort_by("number")  # which is stable
        table = lines.take(own["line"])
        for name in ("number", "document", "url", "source", "captured_at"):
            table = table.append_column(name, own[name])
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with (
            replacing_file(task.folders[shard] / f"{task.path.stem}.arrow", durable=False) as draft,
            draft.open("wb") as file,
            pa.ipc.new_stream(file, table.schema, options=options) as writer,
        ):
            writer.write_table(table)


def _write_shard(shard: _Shard) -> _Contents:
    writing: list[Future[None]] = []
    writers: dict[str, pq.ParquetWriter] = {}
    # Arrow compresses without the GIL, so the next row group is prepared meanwhile.
    with ExitStack() as files, ThreadPoolExecutor(_COMPRESSING_THREADS) as compressor:
        for lines in _row_groups(shard.folder):
            tables = dict(_by_config(lines, shard.configs))
            for config in tables.keys() - writers.keys():
                draft = files.enter_context(replacing_file(shard.folder / f"{config}.parquet"))
                writers[config] = files.enter_context(shard_writer(draft))
            for earlier in writing:
                earlier.result()
            writing = [compressor.submit(writers[c].write_table, tables[c]) for c in tables]
        for last in writing:
            last.result()
    return {c: _contents(shard.folder / f"{c}.parquet") for c in shard.configs if c in writers}


def _row_groups(folder: Path) -> Iterator[pa.Table]:
    parts = []
    for path in folder.glob("*.arrow"):
        with path.open("rb") as file:
            parts.append(pa.ipc.open_stream(file).read_all())
    numbers = [part["number"].to_numpy() for part in parts]
    for first in range(0, max(own[-1] for own in numbers) + 1, ROW_GROUP_DOCUMENTS):
        bounds = (own.searchsorted([first, first + ROW_GROUP_DOCUMENTS]) for own in numbers)
        pieces = [
            part[start:end] for part, (start, end) in zip(parts, bounds, strict=True) if start < end
        ]
        yield pa.concat_tables(pieces).sort_by("number")  # which keeps a document's rows in order


def _by_config(lines: pa.Table, configs: tuple[str, ...]) -> Iterator[tuple[str, pa.Table]]:
    ids = pc.binary_join_element_wise(lines["document"], lines["language"], "#")
    is_single = lines["place"].is_valid()
    for config in configs:
        if config == JOINED:
            is_own, own_ids = lines["is_joined"], lines["document"]
        elif config == MULTILINGUAL:
            is_own, own_ids = is_single, ids
        else:
            is_own, own_ids = pc.and_(is_single, pc.equal(lines["language"], config)), ids
        table = lines.append_column("id", own_ids).select(SCHEMA.names).filter(is_own)
        if len(table):
            yield config, table.cast(SCHEMA)


def _contents(path: Path) -> tuple[int, str]:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
        return pq.read_metadata(file).num_rows, checksum
