"""Parsing ahead: files are crawled on one core, so the others parse each segment that is full."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

from kpcorpus.builders.pipeline.parse import ParsedSegment, parse_segment
from kpcorpus.builders.pipeline.workers import Workers
from kpcorpus.corpus import Corpus
from kpcorpus.store.segments import Segment

_POLL_SECONDS = 0.05


@contextmanager
def parsing_ahead(corpus: Corpus, workers: Workers) -> Iterator[list[Path]]:
    """Surround a crawl. When it ends, the list has the files of records that wait for the build.

    A segment that cannot be parsed now is left to the build, which says why.
    """
    stored = corpus.raw.glob(f"{'[0-9]' * 8}.warc.gz")
    first = max((int(path.name[:8]) for path in stored), default=0) + 1
    has_ended, tasks, waiting = Event(), list[Future[Path]](), list[Path]()

    def watch(executor: Executor) -> None:
        while not has_ended.wait(_POLL_SECONDS):
            number = first + len(tasks)
            is_full = Segment(corpus.raw, number + 1).path.exists()
            # With no queue, the build that follows waits for one task of each worker at most.
            if is_full and (len(tasks) < workers.count or tasks[-workers.count].done()):
                workers.are_running = True
                tasks.append(executor.submit(_parse, corpus, number))

    with ThreadPoolExecutor(1) as beside:
        if workers.executor:
            beside.submit(watch, workers.executor)
        try:
            yield waiting
        finally:
            has_ended.set()
    waiting += (task.result() for task in tasks if not task.exception())


def _parse(corpus: Corpus, number: int) -> Path:
    content = (raw := Segment(corpus.raw, number)).path.read_bytes()
    raw = replace(raw, length=len(content), sha256=hashlib.sha256(content).hexdigest())
    sources = {source.name: source for source in corpus.settings.sources}
    # In the cache, the next build removes the records even if this one never starts.
    segment = ParsedSegment.of(corpus, raw, sources, corpus.cache.resolve() / "parsed")
    parse_segment(segment)
    return segment.waiting
