"""Parsing ahead: files are crawled on one core, so the others parse each segment that is full."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

from kpcorpus.builders.pipeline.parse import ParsedSegment, parse_segment
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.corpus import Corpus
from kpcorpus.store.segments import Segment

_POLL_SECONDS = 0.05


@contextmanager
def parsing_ahead(corpus: Corpus, workers: Workers) -> Iterator[list[Future[Path]]]:
    """Surround a crawl. Each task in the list gives a file of records, for `take_over`."""
    stored = corpus.raw.glob(f"{'[0-9]' * 8}.warc.gz")
    first = max((int(path.name[:8]) for path in stored), default=0) + 1
    has_ended, tasks = Event(), list[Future[Path]]()

    def submit_all_but(last: int) -> None:
        while workers.executor and Segment(corpus.raw, first + len(tasks) + last).path.exists():
            workers.are_running = True
            tasks.append(workers.executor.submit(_parse, corpus, first + len(tasks)))

    def watch() -> None:
        while not has_ended.wait(_POLL_SECONDS):
            submit_all_but(last=1)

    with ThreadPoolExecutor(1) as beside:
        beside.submit(watch)
        try:
            yield tasks
        finally:
            has_ended.set()
    if tasks:  # a lone segment is not worth starting the workers for
        submit_all_but(last=0)


def take_over(work: Workspace, tasks: Sequence[Future[Path]]) -> None:
    """Wait for the tasks. A segment that has failed is left to the build, which says why."""
    for done, task in enumerate(tasks, start=1):
        if not task.exception() and (records := task.result()).exists():
            records.rename(work.scratch / records.name)
        work.workers.progress.update("Reading segments", done, len(tasks))


def _parse(corpus: Corpus, number: int) -> Path:
    content = (raw := Segment(corpus.raw, number)).path.read_bytes()
    raw = replace(raw, length=len(content), sha256=hashlib.sha256(content).hexdigest())
    sources = {source.name: source for source in corpus.settings.sources}
    # In the cache, the next build removes the records even if this one never starts.
    segment = ParsedSegment.of(corpus, raw, sources, corpus.cache.resolve() / "parsed")
    parse_segment(segment)
    return segment.waiting
