"""What the steps of a build share: the corpus, workers, a scratch folder and a database."""

import glob
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.release import Release, read_list, read_release
from kpcorpus.errors import KpcorpusError

_BATCH_ROWS = 10_000
_MEGABYTES_PER_THREAD = 160


class OutOfMemoryError(KpcorpusError):
    """A statement cannot spill enough to disk."""


@dataclass(frozen=True)
class Workspace:
    corpus: Corpus
    workers: Workers
    scratch: Path
    database: duckdb.DuckDBPyConnection  # with the tables of tables.sql
    release: Release | None  # when rebuilding one

    @property
    def settings(self) -> Settings:
        return self.corpus.settings

    @property
    def recipe(self) -> Recipe:
        return self.corpus.settings.steps

    def execute(self, statement: str, **values: object) -> None:
        self.database.execute(statement, values)

    def query(self, statement: str, **values: object) -> Iterator[Any]:
        """Stream a result, on a cursor of its own so that other statements can run meanwhile."""
        with self.database.cursor() as cursor:
            cursor.execute(statement, values)
            while rows := cursor.fetchmany(_BATCH_ROWS):
                yield from rows

    def count(self, statement: str, **values: object) -> int:
        [(number,)] = self.query(statement, **values)
        return int(number or 0)

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Add rows through Arrow, in batches: DuckDB is slow with single rows."""
        rows = iter(rows)
        while batch := list(islice(rows, _BATCH_ROWS)):
            schema = self.database.table(table).limit(0).to_arrow_table().schema
            self.database.from_arrow(table_of(batch, schema)).insert_into(table)

    def view_files(
        self, view: str, schema: pa.Schema, paths: Iterable[Path], *, numbered: bool = False
    ) -> None:
        """Make a view of Parquet files, if any. With `numbered`, `file` is each one's index."""
        if patterns := [glob.escape(str(path)) for path in paths]:
            lines = self.database.read_parquet(patterns, hive_partitioning=False)
            lines.select("*, file_index::INTEGER AS file" if numbered else "*").create_view(view)
        else:
            none = self.database.from_arrow(schema.empty_table())
            none.select("*, 0 AS file" if numbered else "*").create(view)


def table_of(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


@contextmanager
def open_workspace(
    corpus: Corpus, workers: Workers, megabytes: int | None = None
) -> Iterator[Workspace]:
    """A new workspace, removed at the end. It lies in the corpus, which a cluster shares.

    The database spills to disk past `megabytes`, or else once it has most of the machine's memory.
    """
    listed = corpus.settings.build.release
    release = read_release(corpus.resolve(listed)) if listed else None
    corpus.cache.mkdir(exist_ok=True)
    with TemporaryDirectory(
        prefix="work-", dir=corpus.cache.resolve(), ignore_cleanup_errors=True
    ) as scratch:
        threads = workers.count
        config: dict[str, Any] = {"temp_directory": f"{scratch}/spill", "threads": threads}
        if megabytes:
            threads = max(min(threads, megabytes // _MEGABYTES_PER_THREAD), 1)
            config |= {"memory_limit": f"{megabytes}MB", "threads": threads}
        try:
            with duckdb.connect(config=config) as database:
                work = Workspace(corpus, workers, Path(scratch), database, release)
                _create_tables(work)
                yield work
        except duckdb.OutOfMemoryException as error:
            raise OutOfMemoryError(f"The build ran out of room: {error}") from error
        except duckdb.IOException as error:
            raise KpcorpusError(f"The build ran out of room: {error}") from error


def remove_other_workspaces(work: Workspace) -> None:
    """Those that killed builds left. Call it with the corpus locked."""
    for folder in work.scratch.parent.glob("work-*"):
        if folder != work.scratch:
            shutil.rmtree(folder, ignore_errors=True)


def _create_tables(work: Workspace) -> None:
    work.execute("SET enable_progress_bar = false")
    work.execute(files(__package__).joinpath("tables.sql").read_text("utf-8"))
    sources = work.settings.sources
    work.insert("sources", ((one.name, one.split, one.is_located_by_version) for one in sources))
    for split in work.release.splits if work.release else ():
        lines = read_list(work.corpus.resolve(work.settings.build.release or ""), split)
        work.insert("listed", ((line.document, split) for line in lines))
