"""Reading sources into a corpus's raw store. Nothing else in kpcorpus touches a source."""

from kpcorpus.crawlers.crawl import CrawlResult, crawl
from kpcorpus.crawlers.list_source import Client, ListSource
from kpcorpus.crawlers.visits import SourceCrawl

__all__ = ["Client", "CrawlResult", "ListSource", "SourceCrawl", "crawl"]
