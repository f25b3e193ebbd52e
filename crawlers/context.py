"""One crawl of one source: what was asked for, where it is written down, and what is missing."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from kpcorpus.corpus import Corpus
from kpcorpus.crawlers.edits import Edits
from kpcorpus.crawlers.judge import Judge
from kpcorpus.credentials import redacted
from kpcorpus.logs import get_logger
from kpcorpus.progress import Progress
from kpcorpus.store.recorder import Recorder

_log = get_logger(__name__)


class LimitReachedError(Exception):
    """As many records are new or changed as the crawl was allowed, and there are more."""


@dataclass
class CrawlContext:
    """What a source's crawler works with. If it raises, what it has recorded is kept."""

    corpus: Corpus
    recorder: Recorder
    edits: Edits
    judge: Judge
    progress: Progress
    full: bool = False
    limit: int | None = None
    allow_local: bool = False
    problems: list[str] = field(default_factory=list)
    was_limited: bool = False

    @property
    def rebuilding(self) -> bool:
        """Whether the settings come from a release, and so are someone else's data."""
        return self.corpus.settings.build.release is not None

    @staticmethod
    def is_overdue(last_time: datetime, days: float) -> bool:
        """Whether a periodic task is due. A time ahead is too, or a wrong clock would stall it."""
        return not 0 <= (datetime.now(UTC) - last_time) / timedelta(days=1) < days

    @property
    def room(self) -> int | None:
        """How many more records may be new or changed, if the crawl has a limit."""
        outcomes = self.recorder.outcomes
        return None if self.limit is None else self.limit - outcomes["new"] - outcomes["changed"]

    def require_room(self, pending: int = 0) -> None:
        if self.room == pending:
            raise LimitReachedError

    def incomplete(self, problem: str) -> None:
        """Say in a sentence what is missing, beyond the locators given to `recorder.fail`."""
        problem = redacted(problem)
        if problem not in self.problems:
            _log.warning("%s: incomplete: %s", self.recorder.source, problem)
            self.problems.append(problem)

    def stopped_at_limit(self) -> None:
        self.was_limited = True
        self.incomplete(f"Stopped at the limit of {self.limit:,}. Crawl again to go on.")

    def advance(self, done: int, total: int | None, task: str = "Crawling") -> None:
        self.progress.update(f"{task} {self.recorder.source}", done, total)

    def note(self, message: str) -> None:
        self.progress.note(f"{self.recorder.source}: {redacted(message)}")
