"""Reading sources into a corpus's raw store. Nothing else in kpcorpus touches a source."""

from kpcorpus.crawlers.crawl import CrawlResult, SourceCrawl, crawl

__all__ = ["CrawlResult", "SourceCrawl", "crawl"]
