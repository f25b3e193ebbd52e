"""Reading sources into a corpus's raw store. Nothing else in kpcorpus touches a source."""

from kpcorpus.crawlers.crawl import CrawlResult, SourceCrawl, crawl
from kpcorpus.crawlers.list_source import Client, ListSource

__all__ = ["Client", "CrawlResult", "ListSource", "SourceCrawl", "crawl"]
