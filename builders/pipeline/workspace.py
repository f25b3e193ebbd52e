"""Where a build works: a scratch folder, a DuckDB database, and workers for the segments.

Tasks run in this process, in a local pool or on a Dask cluster. Queries always run here, so on a
cluster this machine gives way first: it groups the keys of every row to find copies, and writes the
register and the URL lists whole.
"""

import gc
import glob
import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from multiprocessing import Pipe
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
import loky
import pyarrow as pa

from kpcorpus.config.recipes import Recipe
from kpcorpus.config.settings import Settings
from kpcorpus.corpus import Corpus
from kpcorpus.dataset.release import Release, read_list, read_release
from kpcorpus.errors import KpcorpusError, UsageError, needs_extra
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress

_log = get_logger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")

# Each worker has one core, on which the threads of numeric libraries would only compete.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take the language models for a leak, and restart each worker that has loaded them.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# A build makes many small objects and no cycles, so frequent collections would find nothing.
_OBJECTS_PER_COLLECTION = 500_000
_CONNECT_SECONDS = 10
_SMALL_STORE_BYTES = 4 * 2**20
# DuckDB's, in megabytes, so that memory hardly grows with the corpus. It spills the rest to disk.
_MEMORY_LIMITS = (400, 4_000)
_MEGABYTES_PER_THREAD = 160
_BATCH_ROWS = 10_000


@dataclass
class Workers:
    executor: Executor | None  # None runs the tasks in this process
    progress: Progress
    count: int  # of this machine's cores to use
    are_running: bool = False  # a local pool starts with the first task that it is given

    def run(
        self,
        label: str,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        *,
        is_light: bool = False,
    ) -> list[Result]:
        """Run the tasks, and give the results in their order. A lost worker's task runs again.

        Light work would gain less from a local pool than it takes to start one.
        """
        self.progress.update(label, 0, len(tasks))
        if self.executor and (self.are_running or not (is_light or len(tasks) < 2)):
            self.are_running = True
            futures = [self.executor.submit(function, task) for task in tasks]
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                self.progress.update(label, done, len(tasks))
            return [future.result() for future in futures]
        results = []
        for task in tasks:
            results.append(function(task))
            self.progress.update(label, len(results), len(tasks))
        return results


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


@contextmanager
def start_workers(
    corpus: Corpus, progress: Progress, count: int | None = None, scheduler: str | None = None
) -> Iterator[Workers]:
    """Give `count` workers or a cluster's. By default use every core, unless the corpus is tiny."""
    if count is not None and (count < 1 or scheduler):
        raise UsageError("Give either a number of workers, at least 1, or a scheduler.")
    size = sum(segment.stat().st_size for segment in corpus.raw.glob("*.warc.gz"))
    count = count or (loky.cpu_count() if size > _SMALL_STORE_BYTES else 1)
    with ExitStack() as stack:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        workers = Workers(None, progress, count)
        if scheduler or count > 1:
            pool = _cluster(scheduler, progress) if scheduler else _local_pool(count)
            workers.executor = stack.enter_context(pool)
            workers.are_running = bool(scheduler) or not any(corpus.cache.glob("*/*.parquet"))
        if workers.executor and workers.are_running:
            workers.executor.submit(
                int
            )  # so that a first build's pool starts while the ledger is read
        yield workers


@contextmanager
def _local_pool(count: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `if __name__ == "__main__"` in the user's script.
    lifeline, held = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        count, initializer=_prepare_worker, initargs=(lifeline,), env=_ONE_THREAD | _NO_RESTARTS
    )
    try:
        yield pool
    except BrokenExecutor as error:
        raise KpcorpusError(
            "A worker was killed, perhaps for lack of memory. Build again with fewer --workers: "
            "the finished segments are kept."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        held.close()
        lifeline.close()


def _prepare_worker(lifeline: Any) -> None:
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with, args=(lifeline,), daemon=True).start()


def _exit_with(lifeline: Any) -> None:
    """Leave no worker behind when the build is killed, which closes its end of the pipe."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


@contextmanager
def _cluster(address: str, progress: Progress) -> Iterator[Executor]:
    with needs_extra("cluster"):
        from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KpcorpusError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            progress.note(f"The scheduler at {address} has no workers yet. Waiting for them.")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise KpcorpusError(
                "One task killed several Dask workers, perhaps for lack of memory. Give them more "
                "and build again: the finished segments are kept."
            ) from error
        except Exception as error:  # what a lost scheduler raises depends on the moment
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise KpcorpusError(
                f"The Dask scheduler at {address} was lost, or cancelled the tasks. "
                "Build again: the finished segments are kept."
            ) from error
