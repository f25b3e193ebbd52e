"""Where a build works: a scratch folder, and a DuckDB database that spills into it.

Queries always run in this process, so on a cluster this machine gives way first: it groups the keys
of every row to find copies, and writes the register and the URL lists whole.
"""

import glob
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from kpcorpus.builders.pipeline.workers import Workers, seldom_collecting
from kpcorpus.config.recipes import Recipe
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.release import Release, read_list, read_release
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

Result = TypeVar("Result")

# DuckDB's, in megabytes, so that memory hardly grows with the corpus. It spills the rest to disk.
_MEMORY_LIMITS = (400, 4_000)
_MEGABYTES_PER_THREAD = 160
_BATCH_ROWS = 10_000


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

    def column(self, statement: str, **values: object) -> list[Any]:
        return [value for (value,) in self.query(statement, **values)]

    def drop(self, query: str, **values: object) -> None:
        """Drop the records that a query gives as `id`, `reason` and `detail`, each once."""
        self.execute(
            f"""UPDATE records SET reason = dropped.reason, detail = dropped.detail
                FROM ({query}) dropped WHERE records.id = dropped.id AND records.reason IS NULL""",
            **values,
        )

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Add rows through Arrow, in batches: DuckDB is slow with single rows."""
        rows, schema = iter(rows), None
        while batch := list(islice(rows, _BATCH_ROWS)):
            schema = schema or self.database.table(table).limit(0).to_arrow_table().schema
            self.database.from_arrow(table_of(batch, schema)).insert_into(table)

    def view_files(self, view: str, schema: pa.Schema, paths: Iterable[Path]) -> None:
        """Make a view of Parquet files, or an empty table if there are none."""
        if patterns := [glob.escape(str(path)) for path in paths]:
            self.database.read_parquet(patterns, hive_partitioning=False).create_view(view)
        else:
            self.database.from_arrow(schema.empty_table()).create(view)


def table_of(rows: Sequence[Sequence[object]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


@seldom_collecting()
def in_workspace(corpus: Corpus, workers: Workers, job: Callable[[Workspace], Result]) -> Result:
    """Do a job in a new workspace, with as little memory as it can be done in."""
    try:
        for megabytes in _MEMORY_LIMITS:
            try:
                with _open_workspace(corpus, workers, megabytes) as work:
                    return job(work)
            except duckdb.OutOfMemoryException:  # the next try finds the cache full
                _log.info("The build needs more than %d MB, and begins again.", megabytes)
        with _open_workspace(corpus, workers, megabytes=None) as work:
            return job(work)
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        raise KpcorpusError(f"The build ran out of room: {error}") from error


@contextmanager
def _open_workspace(corpus: Corpus, workers: Workers, megabytes: int | None) -> Iterator[Workspace]:
    """Make the scratch folder, within the corpus so that a cluster shares it, and the tables."""
    listed = corpus.resolve(corpus.settings.build.release or "")
    release = read_release(listed) if corpus.settings.build.release else None
    corpus.cache.mkdir(exist_ok=True)
    with TemporaryDirectory(
        prefix="work-", dir=corpus.cache.resolve(), ignore_cleanup_errors=True
    ) as scratch:
        config: dict[str, Any] = {"temp_directory": f"{scratch}/spill", "threads": workers.count}
        if megabytes:
            threads = max(min(workers.count, megabytes // _MEGABYTES_PER_THREAD), 1)
            config |= {"memory_limit": f"{megabytes}MB", "threads": threads}
        with duckdb.connect(config=config) as database:
            work = Workspace(corpus, workers, Path(scratch), database, release)
            work.execute("SET enable_progress_bar = false")
            work.execute(files(__package__).joinpath("tables.sql").read_text("utf-8"))
            sources = corpus.settings.sources
            work.insert("sources", ((s.name, s.split, s.is_located_by_version) for s in sources))
            for split in release.splits if release else ():
                work.insert("listed", ((line.document, split) for line in read_list(listed, split)))
            yield work


def remove_other_workspaces(work: Workspace) -> None:
    """Delete the scratch folders that killed builds left. Hold the corpus's lock."""
    for folder in work.scratch.parent.glob("work-*"):
        if folder != work.scratch:
            shutil.rmtree(folder, ignore_errors=True)
