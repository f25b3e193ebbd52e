"""How each source has fared in its crawls, for `status`, the report and the choice to publish."""

from dataclasses import dataclass
from datetime import UTC, datetime

from kpcorpus.store.ledger import MAX_FAILURES, Ledger


@dataclass(frozen=True)
class Health:
    last_success: datetime | None  # when its last complete crawl began
    days_stale: int  # whole days since then, or else since its first crawl
    failed_crawls: int  # those that have ended incomplete since

    @property
    def advice(self) -> str | None:
        """What to do, beyond the remedy that the last crawl's problem may give."""
        if not self.failed_crawls:
            return None
        if self.last_success is None:
            return "It has never been complete. Unless each run gets further, check its settings."
        if self.failed_crawls < MAX_FAILURES:
            return "Nothing yet: it keeps what it had, and the next run tries again."
        return (
            "Check whether it has moved, or ask the site's managers. If it is gone for good, "
            "set `paused = true`, which keeps its documents."
        )


def health_of_sources(ledger: Ledger) -> dict[str, Health]:
    """Sum up the crawls of every source that has had one, by the source's name."""
    query = """
        WITH successes AS (
            SELECT source, max(id) AS crawl, started_at AS began FROM crawls
            WHERE finished_at NOT NULL AND problem IS NULL GROUP BY source
        )
        SELECT source, began, min(started_at), sum(problem NOT NULL AND id > coalesce(crawl, 0))
        FROM crawls LEFT JOIN successes USING (source) GROUP BY source"""
    now, found = datetime.now(UTC), {}
    for source, began, first_began, failed_crawls in ledger.database.execute(query):
        since = datetime.fromisoformat(began or first_began)
        found[source] = Health(since if began else None, max((now - since).days, 0), failed_crawls)
    return found


def incomplete_crawls_in_a_row(ledger: Ledger) -> int:
    """Count the crawls that have ended with a problem since every source was last complete."""
    query = """
        SELECT count(DISTINCT id) FROM crawls WHERE problem NOT NULL AND id > coalesce((
            SELECT id FROM crawls GROUP BY id
            HAVING count(finished_at) = count(*) AND count(problem) = 0 ORDER BY id DESC LIMIT 1
        ), 0)"""
    return int(ledger.database.execute(query).fetchone()[0])
