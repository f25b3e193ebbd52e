"""Where a build's tasks run: in this process, in a local pool, or on a Dask cluster."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import loky

from kpcorpus.errors import KpcorpusError, UsageError, needs_extra
from kpcorpus.progress import SILENT, Progress

Task = TypeVar("Task")
Result = TypeVar("Result")

# Each worker has one core, on which the threads of numeric libraries would only compete.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# loky would take the language models for a leak, and restart each worker that has loaded them.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# Tasks make many small objects and no cycles, so frequent collections would find nothing.
_OBJECTS_PER_COLLECTION = 500_000
_CONNECT_SECONDS = 10
_SMALL_STORE_BYTES = 4 * 2**20


@dataclass
class Workers:
    executor: Executor | None = None  # None runs the tasks in this process
    progress: Progress = SILENT
    count: int = 1  # of this machine's cores to use
    is_local: bool = True  # then the workers start with the first task that they are given
    have_started: bool = False

    def run(
        self,
        label: str,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        *,
        is_light: bool = False,
    ) -> list[Result]:
        """The results in the order of the tasks. A task may run twice if a worker is lost.

        Light work would gain less from a local pool than it takes to start one.
        """
        stays_here = self.is_local and (len(tasks) < 2 or (is_light and not self.have_started))
        results: dict[int, Result] = {}
        self.progress.update(label, 0, len(tasks))
        for index, result in self._as_finished(function, tasks, stays_here):
            results[index] = result
            self.progress.update(label, len(results), len(tasks))
        return [results[index] for index in range(len(tasks))]

    def _as_finished(
        self, function: Callable[[Task], Result], tasks: Sequence[Task], stays_here: bool
    ) -> Iterator[tuple[int, Result]]:
        if self.executor is None or stays_here:
            with _rare_collections():
                yield from enumerate(map(function, tasks))
            return
        self.have_started = True
        futures = {self.executor.submit(function, task): index for index, task in enumerate(tasks)}
        for future in as_completed(futures):
            yield futures[future], future.result()


def workers_for(raw: Path) -> int | None:
    """For a command that has no `--workers`: every core, unless starting them is the most work."""
    size = sum(segment.stat().st_size for segment in raw.glob("*.warc.gz"))
    return None if size > _SMALL_STORE_BYTES else 1


@contextmanager
def start_workers(
    count: int | None, scheduler: str | None, progress: Progress
) -> Iterator[Workers]:
    if count is not None and (count < 1 or scheduler):
        raise UsageError("Give either a number of workers, at least 1, or a scheduler.")
    count = count or loky.cpu_count()
    if count == 1 and not scheduler:
        yield Workers(None, progress, count)
        return
    with _cluster(scheduler, progress) if scheduler else _local_pool(count) as executor:
        yield Workers(executor, progress, count, is_local=not scheduler)


@contextmanager
def _local_pool(count: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `if __name__ == "__main__"` in the user's script.
    pool = loky.ProcessPoolExecutor(
        count, initializer=_prepare_worker, initargs=(os.getpid(),), env=_ONE_THREAD | _NO_RESTARTS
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


def _prepare_worker(parent: int) -> None:
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


@contextmanager
def _rare_collections() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _exit_with(parent: int) -> None:
    """Leave no worker behind when the build is killed."""
    while os.getppid() == parent:
        time.sleep(0.2)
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
