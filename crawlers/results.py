"""What a crawl reports."""

from dataclasses import dataclass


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


@dataclass(frozen=True)
class CrawlResult:
    """`complete` is false if something is missing that another crawl may get."""

    complete: bool
    sources: tuple[SourceCrawl, ...]
    damaged_segments: tuple[str, ...]  # set aside, so that their documents are fetched again
