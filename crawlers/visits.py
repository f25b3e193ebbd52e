"""One source's part in a crawl. However it ends, that is written down, and the others go on."""

import inspect
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal, get_args

from kpcorpus.config.sources import Source
from kpcorpus.crawlers.context import CrawlContext
from kpcorpus.crawlers.http.fetcher import Web
from kpcorpus.credentials import redacted
from kpcorpus.errors import KpcorpusError
from kpcorpus.logs import get_logger
from kpcorpus.store.recorder import Outcome

_log = get_logger(__name__)

State = Literal["complete", "incomplete", "limited", "failed"]


@dataclass(frozen=True)
class SourceCrawl:
    """What happened to one source's pages, records or files in one crawl."""

    name: str
    new: int
    changed: int
    unchanged: int  # checked again, and found the same
    deleted: int
    failed: int  # another crawl may get them
    refused: int  # for good: forbidden by robots.txt, too large, unreadable
    problem: str | None  # why the source is incomplete
    state: State = "complete"  # `limited` by the option; `failed` if it could not be crawled at all


class Visit:
    result: SourceCrawl  # once it has ended

    def __init__(self, source: Source, context: CrawlContext) -> None:
        self.source = source
        self.error: Exception | None = None
        self._context = context
        self._crawler = resolve_name(source.crawler)

    @property
    def needs_web(self) -> bool:
        return inspect.iscoroutinefunction(self._crawler)

    def make(self) -> None:
        with self._recorded():
            self._crawler(self.source, self._context)

    async def make_on(self, web: Web) -> None:
        with self._recorded():
            await self._crawler(self.source, self._context, web)

    @contextmanager
    def _recorded(self) -> Iterator[None]:
        name, recorder = self.source.name, self._context.recorder
        _log.info("%s: crawl %d begins", name, recorder.crawl)
        try:
            yield
        except Exception as error:
            if isinstance(error, sqlite3.Error) or recorder.appender.has_failed:
                raise  # the store is every source's
            self.error = error
        problem = self._failure(self.error) if self.error else self._what_is_missing()
        recorder.finish(problem)
        counts = {outcome: recorder.outcomes[outcome] for outcome in get_args(Outcome)}
        _log.info("%s: %s", name, ", ".join(f"{n:,} {outcome}" for outcome, n in counts.items()))
        self.result = SourceCrawl(name, **counts, problem=problem, state=self._state(problem))

    def _failure(self, error: Exception) -> str:
        if isinstance(error, KpcorpusError):
            _log.warning("%s: cannot be crawled: %s", self.source.name, error)
            _log.debug("%s: where it failed", self.source.name, exc_info=error)
            return str(error)
        _log.error("%s: its crawler has a fault", self.source.name, exc_info=error)
        return redacted(
            f"Its crawler has a fault ({type(error).__name__}: {str(error)[:300]}). "
            "Please report it, with the traceback that --log FILE keeps."
        )

    def _what_is_missing(self) -> str | None:
        context = self._context
        if context.judge.problem:
            context.incomplete(context.judge.problem)
        count, first = context.recorder.still_missing()
        if first:
            context.incomplete(f"{count:,} still missing, such as {first.locator} ({first.error}).")
        return " ".join(context.problems) or None

    def _state(self, problem: str | None) -> State:
        if self.error:
            return "failed"
        if self._context.was_limited and not self._context.judge.problem:
            return "limited"
        return "incomplete" if problem else "complete"
