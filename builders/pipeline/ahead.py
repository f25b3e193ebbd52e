"""Parsing ahead: files are crawled on one core, so the others parse each segment that is full."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from kpcorpus.builders.pipeline.parse import ParsedSegment, parse_segment
from kpcorpus.builders.pipeline.workers import Workers, start_workers
from kpcorpus.corpus import Corpus
from kpcorpus.progress import Progress
from kpcorpus.store.segments import Segment, stored_ids

_POLL_SECONDS = 0.05


@dataclass
class ParsingAhead:
    corpus: Corpus
    workers: Workers
    tasks: list[Future[Path]]  # each gives a file of records

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Surround a crawl. If its segments' numbers skip one, the build parses the rest."""
        raw, executor, has_ended = self.corpus.raw, self.workers.executor, Event()
        first = max(stored_ids(raw), default=0) + 1

        def submit_all_but(last: int) -> None:
            while executor and Segment(raw, first + len(self.tasks) + last).path.exists():
                self.workers.are_running = True
                self.tasks.append(executor.submit(_parse, self.corpus, first + len(self.tasks)))

        def watch() -> None:
            while executor and not has_ended.wait(_POLL_SECONDS):
                submit_all_but(last=1)

        with ThreadPoolExecutor(1) as beside:
            beside.submit(watch)
            try:
                yield
            finally:
                has_ended.set()
        if self.tasks:  # a lone segment is not worth starting the workers for
            submit_all_but(last=0)

    def hand_over(self, scratch: Path) -> None:
        """Wait for the tasks. A segment that has failed is left to the build, which says why."""
        for done, task in enumerate(self.tasks, start=1):
            if not task.exception() and (records := task.result()).exists():
                records.rename(scratch / records.name)
            self.workers.progress.update("Reading segments", done, len(self.tasks))


@contextmanager
def parsing_ahead(corpus: Corpus, progress: Progress, count: int | None) -> Iterator[ParsingAhead]:
    """Start `count` workers. In the end, erase the records that no build has taken over."""
    tasks: list[Future[Path]] = []
    try:
        with start_workers(corpus, progress, count, to_crawl=corpus.inputs()) as workers:
            yield ParsingAhead(corpus, workers, tasks)
    finally:
        for records in corpus.cache.glob("parsed/*.records*") if tasks else ():
            records.unlink(missing_ok=True)


def _parse(corpus: Corpus, number: int) -> Path:
    content = (raw := Segment(corpus.raw, number)).path.read_bytes()
    raw = replace(raw, length=len(content), sha256=hashlib.sha256(content).hexdigest())
    sources = {source.name: source for source in corpus.settings.sources}
    # In the cache, the next build removes the records even if this process is killed.
    segment = ParsedSegment.of(corpus, raw, sources, corpus.cache.resolve() / "parsed")
    parse_segment(segment)
    return segment.waiting
