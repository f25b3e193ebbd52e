"""Reading sources into a corpus's raw store. Nothing else in kpcorpus touches a source."""

from kpcorpus.crawlers.crawling import crawl
from kpcorpus.crawlers.results import CrawlResult, SourceCrawl

__all__ = ["CrawlResult", "SourceCrawl", "crawl"]
