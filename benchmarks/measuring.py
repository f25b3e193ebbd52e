"""The time and memory of a whole command, start-up and workers included."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

_SAMPLE_SECONDS = 0.5  # sampling takes processor time from the command


@dataclass(frozen=True)
class Cost:
    seconds: float
    largest_process_mb: float
    all_processes_mb: float
    processor_seconds: float

    def __str__(self) -> str:
        return (
            f"{self.seconds:.1f} s ({self.processor_seconds:.1f} s of processor), "
            f"{self.largest_process_mb:,.0f} MB in the largest process, "
            f"{self.all_processes_mb:,.0f} MB in all"
        )


def measure(*arguments: object, status: int = 0, python: str = sys.executable) -> Cost:
    """Run `kpcorpus` with these arguments, sampling the resident memory of its processes."""
    start, largest, together = time.perf_counter(), 0, 0
    used = _used_by_children()
    command = [python, "-P", "-m", "kpcorpus", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            sizes = [member.memory_info().rss for member in (process, *process.children())]
            largest, together = max(largest, *sizes), max(together, sum(sizes))
        with suppress(psutil.TimeoutExpired):
            process.wait(_SAMPLE_SECONDS)
    if process.returncode != status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(
        time.perf_counter() - start, largest / 1e6, together / 1e6, _used_by_children() - used
    )


def _used_by_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
