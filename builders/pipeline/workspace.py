"""What the steps of a build share: the corpus, a scratch folder and a database of tables.sql."""

import glob
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.config.recipes import Recipe
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.release import Release, read_release
from kpcorpus.errors import KpcorpusError

_BATCH_ROWS = 10_000
_MEGABYTES_PER_THREAD = 160


class OutOfMemoryError(KpcorpusError):
    """A step of the reduce cannot spill enough to disk."""


@dataclass(frozen=True)
class Workspace:
    corpus: Corpus
    scratch: Path
    database: duckdb.DuckDBPyConnection
    release: Release | None  # when rebuilding one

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

    def count(self, statement: str) -> int:
        [(number,)] = self.query(statement)
        return int(number or 0)

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Add rows through Arrow, in batches: DuckDB is slow with single rows."""
        schema = self.database.table(table).limit(0).to_arrow_table().schema
        rows = iter(rows)
        while batch := list(islice(rows, _BATCH_ROWS)):
            columns = [list(column) for column in zip(*batch, strict=True)]
            self.database.from_arrow(pa.table(columns, schema=schema)).insert_into(table)

    def open_indexes(self, view: str, schema: pa.Schema, paths: Mapping[int, Path]) -> None:
        """Make a view of Parquet files, given by segment, with that as the column `segment`."""
        empty = self.scratch / f"{view}.parquet"  # gives the columns when nothing was captured
        pq.write_table(schema.empty_table(), empty)
        self.execute(f"CREATE TABLE {view}_segments (segment INTEGER, file_index UBIGINT)")
        self.insert(f"{view}_segments", zip(paths, count(1)))
        self.database.read_parquet(
            [glob.escape(str(path)) for path in (empty, *paths.values())], hive_partitioning=False
        ).select("*, file_index").create_view(f"{view}_files")
        self.execute(
            f"CREATE VIEW {view} AS FROM {view}_files JOIN {view}_segments USING (file_index)"
        )


@contextmanager
def open_workspace(
    corpus: Corpus, threads: int | None = None, megabytes: int | None = None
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
        try:
            with duckdb.connect(config={"temp_directory": f"{scratch}/spill"}) as database:
                database.execute("SET enable_progress_bar = false")
                if megabytes:
                    database.execute(f"SET memory_limit = '{megabytes}MB'")
                    threads = min(
                        threads or os.cpu_count() or 1, megabytes // _MEGABYTES_PER_THREAD
                    )
                if threads:
                    database.execute(f"SET threads = {threads}")
                database.execute(files(__package__).joinpath("tables.sql").read_text("utf-8"))
                yield Workspace(corpus, Path(scratch), database, release)
        except duckdb.OutOfMemoryException as error:
            raise OutOfMemoryError(f"The build ran out of room: {error}") from error
        except duckdb.IOException as error:
            raise KpcorpusError(f"The build ran out of room: {error}") from error


def prune_cache(work: Workspace, used: set[str]) -> None:
    """Remove what killed builds left, and the cached segments whose digest is not `used`."""
    for folder in work.scratch.parent.glob("work-*"):
        if folder != work.scratch:
            shutil.rmtree(folder, ignore_errors=True)
    for path in (*work.corpus.cache.glob("parsed/*"), *work.corpus.cache.glob("mapped/*")):
        if path.stem not in used:
            path.unlink(missing_ok=True)
