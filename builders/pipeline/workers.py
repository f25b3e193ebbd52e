"""Workers: a step's tasks run in this process, in a local pool, or on a Dask cluster."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate, chain
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, TypeVar

import loky
import pyarrow as pa

from kpcorpus.corpus import Corpus
from kpcorpus.errors import KpcorpusError, UsageError, needs_extra
from kpcorpus.progress import Progress
from kpcorpus.text.imports import hidden

Task = TypeVar("Task")
Result = TypeVar("Result")

# Each worker has one core, on which the threads of numeric libraries would only compete.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take the language models for a leak, and restart each worker that has loaded them.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# glibc would give each segment's memory back, and the system clear it again for the next.
_KEPT_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**28), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
# A build makes many small objects and no cycles, so frequent collections would find nothing.
_OBJECTS_PER_COLLECTION = 500_000
_CONNECT_SECONDS = 10
_SMALL_STORE_BYTES = 4 * 2**20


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


@contextmanager
def start_workers(
    corpus: Corpus,
    progress: Progress,
    count: int | None = None,
    scheduler: str | None = None,
    to_crawl: Iterable[Path] = (),
) -> Iterator[Workers]:
    """Give `count` workers or a cluster's. By default use every core, unless the corpus is tiny.

    Its size includes the files and folders that are still `to_crawl`.
    """
    if count is not None and (count < 1 or scheduler):
        raise UsageError("Give either a number of workers, at least 1, or a scheduler.")
    count = count or (
        loky.cpu_count() if _is_large([*corpus.raw.glob("*.warc.gz"), *to_crawl]) else 1
    )
    if count == 1 and not scheduler:
        yield Workers(None, progress, count)
        return
    with _cluster(scheduler, progress) if scheduler else _local_pool(count) as executor:
        is_needed = bool(scheduler) or not any(corpus.cache.glob("*/*.parquet"))
        if is_needed:
            executor.submit(int)  # so that the workers load while this process reads
        yield Workers(executor, progress, count, are_running=is_needed)


def _is_large(paths: list[Path]) -> bool:
    files = filter(os.path.isfile, chain(paths, *(path.rglob("*") for path in paths)))
    return any(size > _SMALL_STORE_BYTES for size in accumulate(map(os.path.getsize, files)))


@contextmanager
def seldom_collecting() -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _local_pool(count: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `if __name__ == "__main__"` in the user's script.
    lifeline, held = Pipe(duplex=False)
    pool = loky.ProcessPoolExecutor(
        count,
        initializer=_prepare_worker,
        initargs=(lifeline,),
        env=_ONE_THREAD | _NO_RESTARTS | _KEPT_MEMORY,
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
    with hidden("pandas"):  # which Arrow would import, to see whether a list is one of its types
        pa.array([])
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
