"""The pages under a prefix, each with the capture to take, from the archive's index."""

from datetime import timedelta

from kpcorpus.archived_pages import Playback
from kpcorpus.crawlers.job import Job
from kpcorpus.crawlers.wayback.archive import Archive
from kpcorpus.crawlers.wayback.articles import identity, without_noise
from kpcorpus.crawlers.wayback.cdx import IndexRow, NoIndexError, index_rows
from kpcorpus.crawlers.wayback.timestamps import distance
from kpcorpus.crawlers.web.failures import UnavailableError
from kpcorpus.errors import KpcorpusError
from kpcorpus.sources import WaybackSource


async def captures_under_prefix(
    archive: Archive, source: WaybackSource, job: Job
) -> tuple[dict[str, Playback], bool]:
    """The capture nearest `at`, or else the first, by URL; and whether the index was read whole."""
    bounds = {"url": (source.prefix or "").rstrip("*"), "from": source.from_, "to": source.to}
    query = {name: value for name, value in bounds.items() if value} | {"matchType": "prefix"}
    urls: dict[str, str] = {}  # the first row names a page, so that its locator never changes
    best: dict[str, IndexRow] = {}
    complete = True
    try:
        async for row in index_rows(archive, query):
            if row.may_be_a_page:
                url = urls.setdefault(identity(row.playback.url), without_noise(row.playback.url))
                best[url] = min(best.get(url, row), row, key=lambda row: _rank(row, source.at))
                job.progress.update("Reading the archive's index", len(best), None)
    except NoIndexError as error:
        raise KpcorpusError(
            f"The pages under {source.prefix} cannot be listed: {error}. "
            "Asking again will not help. Give `urls` or `sitemap` in place of `prefix`."
        ) from None
    except UnavailableError as error:
        problem = f"The pages under {source.prefix} cannot all be listed: {str(error).rstrip('.')}."
        if not best:
            raise UnavailableError(problem) from None
        job.incomplete(problem)
        complete = False
    if not best:
        raise KpcorpusError(
            f"The archive has no page under {source.prefix}. Check `prefix`, `from` and `to`."
        )
    return {url: row.playback for url, row in best.items()}, complete


def _rank(row: IndexRow, at: str | None) -> tuple[bool, timedelta]:
    """An address with a query comes last, since it may be a later page or a print version."""
    return "?" in row.playback.url, distance(row.playback.time, at or "1900")
