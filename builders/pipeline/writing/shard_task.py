"""The task that a worker runs on one shard: a run of a split's documents, in every config."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kpcorpus.builders.pipeline.mapping.cache import Mapped
from kpcorpus.builders.pipeline.mapping.candidates import Candidate, CandidateRow
from kpcorpus.builders.pipeline.writing.rows import (
    FinalRow,
    document_hash,
    final_row,
    joined_row,
    without_labels,
)
from kpcorpus.builders.pipeline.writing.tallies import DocumentTally, tally_rows
from kpcorpus.builders.presence import prmu_class
from kpcorpus.dataset import JOINED, MULTILINGUAL, SCHEMA
from kpcorpus.folders import replacing_file
from kpcorpus.release import list_line

ROW_GROUP_DOCUMENTS = 1_000
_REPETITIVE_COLUMNS = ["language", "source", "rights", "prmu.list.element",
                       "keyphrase_languages.list.element"]  # fmt: skip


class Chosen(NamedTuple):
    """A line of a shard's plan."""

    document: str
    source: str
    url: str | None
    locator: str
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

    @property
    def plan(self) -> Path:
        return self.folder / "plan.parquet"

    @property
    def url_list(self) -> Path:
        return self.folder / "urls.tsv"

    def output(self, config: str) -> Path:
        return self.folder / f"{config}.parquet"


@dataclass
class Shard:
    task: ShardTask
    documents: DocumentTally = field(default_factory=DocumentTally)
    configs: dict[str, Counter[str]] = field(default_factory=dict)  # those with rows here


class _Document(NamedTuple):
    chosen: Chosen
    candidate: Candidate
    rows: list[CandidateRow]  # those that stay, without the site labels


def write_shard(task: ShardTask) -> Shard:
    shard = Shard(task)
    writing: deque[Future[None]] = deque()
    # Arrow compresses without the GIL, so the next row group is prepared meanwhile.
    with ExitStack() as files, ThreadPoolExecutor(1) as compressor:
        url_list = files.enter_context(
            files.enter_context(replacing_file(task.url_list)).open("wb")
        )
        writers = {}
        for documents in _row_groups(task):
            for document in documents:
                shard.documents.add(document.chosen.source, document.candidate, document.rows)
            url_list.write("".join(map(_list_line, documents)).encode())
            for config, table, tally in _tables(documents, task):
                if config not in writers:
                    draft = files.enter_context(replacing_file(task.output(config)))
                    writers[config] = files.enter_context(_parquet_writer(draft))
                writing.append(compressor.submit(writers[config].write_table, table))
                shard.configs[config] = shard.configs.get(config, Counter()) + tally
            while len(writing) > len(writers):  # at most one row group is waiting
                writing.popleft().result()
        for table_written in writing:
            table_written.result()
    return shard


def _row_groups(task: ShardTask) -> Iterator[list[_Document]]:
    with pq.ParquetFile(task.plan) as plan:
        for batch in plan.iter_batches(ROW_GROUP_DOCUMENTS):
            yield _load([Chosen(**line) for line in batch.to_pylist()], task)


def _load(plan: list[Chosen], task: ShardTask) -> list[_Document]:
    places = defaultdict(list)
    for chosen in plan:
        places[chosen.segment].append((chosen.start, chosen.size))
    candidates = {segment: task.mapped[segment].read_all(own) for segment, own in places.items()}
    documents = []
    for chosen in plan:
        candidate = candidates[chosen.segment][chosen.start]
        labels = task.site_labels[chosen.source]
        rows = [without_labels(r, labels) for r in candidate.rows if r.language in chosen.languages]
        documents.append(_Document(chosen, candidate, rows))
    return documents


def _list_line(document: _Document) -> str:
    chosen, captured_at = document.chosen, document.candidate.captured_at
    return list_line(
        chosen.document,
        chosen.url or "",
        chosen.locator,
        f"{captured_at:%Y-%m-%dT%H:%M:%SZ}",
        document_hash(document.rows),
    )


def _tables(
    documents: list[_Document], task: ShardTask
) -> Iterator[tuple[str, pa.Table, Counter[str]]]:
    """The rows of these documents in each config that has some, with their tally."""
    rows = [final_row(row) for document in documents for row in document.rows]
    owners = [document for document in documents for _ in document.rows]
    ids = [f"{d.chosen.document}#{row.language}" for d in documents for row in d.rows]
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
        ids = [document.chosen.document for document in documents]
        yield JOINED, _table(ids, documents, joined), tally_rows(joined)


def _table(ids: list[str], owners: list[_Document], rows: list[FinalRow]) -> pa.Table:
    columns = {"id": ids, "prmu": [list(map(prmu_class, row.gaps)) for row in rows]}
    for name in ("title", "abstract", "keyphrases", "variants", "language", "keyphrase_languages"):
        columns[name] = [getattr(row, name) for row in rows]
    for name in ("document", "url", "source"):
        columns[name] = [getattr(owner.chosen, name) for owner in owners]
    for name in ("date", "authors", "categories", "headline", "rights", "captured_at"):
        columns[name] = [getattr(owner.candidate, name) for owner in owners]
    return pa.table(columns, schema=SCHEMA)


def _parquet_writer(path: Path) -> pq.ParquetWriter:
    # With chunks cut by content, the Hub stores again only the pages that have changed.
    return pq.ParquetWriter(
        path,
        SCHEMA,
        compression="zstd",
        use_dictionary=_REPETITIVE_COLUMNS,
        write_page_index=True,
        use_content_defined_chunking=True,
    )
