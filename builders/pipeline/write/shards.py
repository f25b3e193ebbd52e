"""The Parquet shards: each is a run of a split's documents, written in every config by a worker."""

import hashlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec.structs import replace

from kpcorpus.builders.cleaning.documents import UNKNOWN_LANGUAGE
from kpcorpus.builders.pipeline.cache import Mapped, build_code_digest
from kpcorpus.builders.pipeline.map.candidates import Candidate, CandidateRow
from kpcorpus.builders.pipeline.reduce.corrections import (
    Corrections,
    corrected_rows,
    corrections_by_document,
)
from kpcorpus.builders.pipeline.reduce.site_labels import labels_by_source
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.builders.pipeline.write.rows import (
    FinalRow,
    document_hash,
    final_row,
    joined_row,
    tally_rows,
    without_labels,
)
from kpcorpus.builders.pipeline.write.shard_cache import ShardCache, ShardContents, checksum
from kpcorpus.credentials import Credentials
from kpcorpus.dataset.release import list_line
from kpcorpus.dataset.schema import (
    JOINED,
    MULTILINGUAL,
    RECORD_COLUMNS,
    SCHEMA,
    SPLITS,
    shard_name,
    shard_writer,
)
from kpcorpus.folders import replacing_file
from kpcorpus.logs import get_logger
from kpcorpus.store.ledger import open_ledger
from kpcorpus.text.presence import prmu_class

_log = get_logger(__name__)

ROW_GROUP_DOCUMENTS = 1_000
_ROW_COLUMNS = [name for name in FinalRow.__struct_fields__ if name in SCHEMA.names]

# Of candidates, before compression. New documents go last, so an update writes one shard a split.
SHARD_BYTES = 32 * 2**20
_LIGHT_BYTES = 128 * 2**20  # less is written before workers would have started
# A language gets a config with this many rows, or in a tiny corpus with this share of them.
CONFIG_ROWS, CONFIG_SHARE = 10, 0.1

_PLAN = """
    CREATE TABLE plan AS
    SELECT id, split, document, source, located.url, located.locator, captured_at, segment,
        located.start, located.size, languages, checksum,
        sum(located.size) OVER (PARTITION BY split ORDER BY id) // {shard_bytes} AS part
    FROM located JOIN mapped USING (segment, position, ordinal) ORDER BY split, id
"""
# Where a candidate lies in the cache is no part of the digest.
_SHARDS = """
    SELECT split, part, list(DISTINCT segment), list(DISTINCT source), sum(size), bit_xor(
        md5_number((place, document, url, locator, epoch(captured_at), languages, checksum)::TEXT)
    )
    FROM (SELECT *, row_number() OVER (PARTITION BY split, part ORDER BY id) AS place FROM plan)
    GROUP BY split, part ORDER BY list_position($usual, split), split, part
"""


class _PlanLine(NamedTuple):
    document: str
    source: str
    url: str | None
    locator: str
    captured_at: datetime  # of the first capture that read as this one does
    segment: int
    start: int
    size: int
    languages: list[str]


@dataclass(frozen=True)
class ShardTask:
    split: str
    folder: Path  # holds the plan, and receives the output
    mapped: Mapped
    site_labels: dict[str, frozenset[int]]
    configs: tuple[str, ...]
    keeps_repeats: bool
    credentials: Credentials
    corrections: Corrections
    size: int  # of its candidates
    documents_digest: int

    @property
    def digest(self) -> str:
        """Changes with whatever could change its files."""
        labels = {source: sorted(own) for source, own in sorted(self.site_labels.items())}
        credentials = sorted(self.credentials.users), sorted(self.credentials.parameters)
        settings = labels, sorted(self.configs), self.keeps_repeats, credentials, self.corrections
        inputs = self.documents_digest, settings, build_code_digest()
        return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]

    @property
    def plan(self) -> Path:
        return self.folder / "plan.parquet"

    @property
    def url_list(self) -> Path:
        return self.folder / "urls.tsv"

    def output(self, config: str) -> Path:
        return self.folder / f"{config}.parquet"


class Shard(NamedTuple):
    task: ShardTask
    contents: ShardContents


class _Document(NamedTuple):
    line: _PlanLine
    candidate: Candidate
    rows: list[CandidateRow]  # those that stay, without the site labels
    uncorrected: list[CandidateRow]  # the same rows, before `corrections`


def write_shards(
    work: Workspace, mapped: Mapped, credentials: Credentials, workers: Workers, dataset: Path
) -> list[Shard]:
    """Write every config, and give the shards in the order of their splits."""
    tasks, cache = _plan(work, mapped, credentials), ShardCache(work.corpus)
    kept = [cache.restore(task.digest, task.folder) for task in tasks]
    pending = [task for task, contents in zip(tasks, kept, strict=True) if not contents]
    _log.info(
        "Keeping %d unchanged shards, and writing %d.", len(tasks) - len(pending), len(pending)
    )
    is_light = sum(task.size for task in pending) < _LIGHT_BYTES
    written = iter(workers.run("Writing shards", write_shard, pending, is_light=is_light))
    shards = [Shard(task, own or next(written)) for task, own in zip(tasks, kept, strict=True)]
    cache.replace_all({task.digest: (contents, task.url_list) for task, contents in shards})
    files = defaultdict(list)
    for task, contents in shards:
        for config in contents.configs:
            files[config, task.split].append(task.output(config))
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


def _plan(work: Workspace, mapped: Mapped, credentials: Credentials) -> list[ShardTask]:
    _locate(work)
    work.execute(_PLAN.format(shard_bytes=SHARD_BYTES))
    labels, corrections = labels_by_source(work), corrections_by_document(work)
    configs, tasks = _configs(work), []
    for split, part, segments, sources, size, digest in work.query(_SHARDS, usual=list(SPLITS)):
        task = ShardTask(
            split=split,
            folder=work.scratch / f"{split}-{part}",
            mapped={segment: mapped[segment] for segment in segments},
            site_labels={source: labels[source] for source in sources},
            configs=configs,
            keeps_repeats=work.recipe.keeps_repeats,
            credentials=credentials,
            corrections=corrections,
            size=size,
            documents_digest=digest,
        )
        task.folder.mkdir()
        work.database.sql(
            f"""SELECT {", ".join(_PlanLine._fields)} FROM plan
                WHERE split = '{split}' AND part = {part} ORDER BY id"""
        ).write_parquet(str(task.plan))
        tasks.append(task)
    return tasks


def _locate(work: Workspace) -> None:
    """Make the view `located`: the documents, each with the locator by which a rebuild gets it."""
    names = [one.name for one in work.corpus.settings.sources if one.is_located_by_version]
    work.execute("CREATE TABLE locations (source TEXT, locator TEXT, version TEXT)")
    with open_ledger(work.corpus.raw) as ledger:
        entries = (entry for name in names for entry in ledger.entries(name))
        work.insert("locations", ((one.source, one.locator, one.version) for one in entries))
    work.execute(
        """CREATE VIEW located AS SELECT documents.* REPLACE (coalesce(version, locator) AS locator)
           FROM documents LEFT JOIN locations USING (source, locator)"""
    )


def write_shard(task: ShardTask) -> ShardContents:
    shard = ShardContents()
    writing: deque[Future[None]] = deque()
    # Arrow compresses without the GIL, so the next row group is prepared meanwhile.
    with ExitStack() as files, ThreadPoolExecutor(1) as compressor:
        url_list = files.enter_context(
            files.enter_context(replacing_file(task.url_list)).open("wb")
        )
        writers = {}
        for documents in _row_groups(task):
            for document in documents:
                shard.documents.add(document.line.source, document.candidate, document.uncorrected)
            url_list.write("".join(map(_list_line, documents)).encode())
            for config, table, tally in _tables(documents, task):
                if config not in writers:
                    draft = files.enter_context(replacing_file(task.output(config)))
                    writers[config] = files.enter_context(shard_writer(draft))
                writing.append(compressor.submit(writers[config].write_table, table))
                shard.configs[config] = shard.configs.get(config, Counter()) + tally
            while len(writing) > len(writers):  # at most one row group is waiting
                writing.popleft().result()
        for table_written in writing:
            table_written.result()
    paths = task.url_list, *map(task.output, shard.configs)
    shard.checksums = {path.name: checksum(path) for path in paths}
    return shard


def _row_groups(task: ShardTask) -> Iterator[list[_Document]]:
    with pq.ParquetFile(task.plan) as plan:
        for batch in plan.iter_batches(ROW_GROUP_DOCUMENTS):
            yield _load([_PlanLine(**cells) for cells in batch.to_pylist()], task)


def _load(plan: list[_PlanLine], task: ShardTask) -> list[_Document]:
    places = defaultdict(list)
    for line in plan:
        places[line.segment].append((line.start, line.size))
    candidates = {segment: task.mapped[segment].read_all(own) for segment, own in places.items()}
    documents = []
    for line in plan:
        candidate = replace(candidates[line.segment][line.start], captured_at=line.captured_at)
        labels = task.site_labels[line.source]
        rows = [without_labels(row, labels) for row in candidate.rows]
        if task.credentials:  # a page can quote its own address
            candidate, rows = task.credentials.removed_within((candidate, rows))
        corrections = task.corrections.get(line.document)
        final = corrected_rows(rows, corrections) if corrections else rows
        stays = [row.language in line.languages for row in final]
        documents.append(
            _Document(line, candidate, list(compress(final, stays)), list(compress(rows, stays)))
        )
    return documents


def _list_line(document: _Document) -> str:
    line, captured_at = document.line, document.candidate.captured_at
    return list_line(
        line.document,
        line.url or "",
        line.locator,
        f"{captured_at:%Y-%m-%dT%H:%M:%SZ}",
        document_hash(document.rows),
    )


def _tables(
    documents: list[_Document], task: ShardTask
) -> Iterator[tuple[str, pa.Table, Counter[str]]]:
    """The rows of these documents in each config that has some, with their tally."""
    rows = [final_row(row) for document in documents for row in document.rows]
    owners = [document for document in documents for _ in document.rows]
    ids = [f"{d.line.document}#{row.language}" for d in documents for row in d.rows]
    table = _table(ids, owners, rows)
    by_language = defaultdict(list)
    for row in rows:
        by_language[row.language].append(row)
    tallies = {language: tally_rows(own) for language, own in by_language.items()}
    yield MULTILINGUAL, table, sum(tallies.values(), Counter())
    for language, tally in tallies.items():
        if language in task.configs:
            yield language, table.filter(pc.equal(table["language"], language)), tally
    if JOINED in task.configs:
        joined = [joined_row(document.rows, task.keeps_repeats) for document in documents]
        ids = [document.line.document for document in documents]
        yield JOINED, _table(ids, documents, joined), tally_rows(joined)


def _table(ids: list[str], owners: list[_Document], rows: list[FinalRow]) -> pa.Table:
    columns = {"id": ids, "prmu": [list(map(prmu_class, row.absences)) for row in rows]}
    for name in _ROW_COLUMNS:
        columns[name] = [getattr(row, name) for row in rows]
    for name in ("document", "url", "source"):
        columns[name] = [getattr(owner.line, name) for owner in owners]
    for name in RECORD_COLUMNS:
        columns[name] = [owner.candidate.metadata[name] for owner in owners]
    columns["captured_at"] = [owner.candidate.captured_at for owner in owners]
    return pa.table(columns, schema=SCHEMA)
