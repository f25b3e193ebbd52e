"""`crawl` on loopback, beside a bare Scrapy spider that saves nothing. The target is 70%.

Both are timed as whole commands, on the same Papyrus pages and with as many connections.
The bare spider runs with and without Twisted's reactor, and the faster run counts.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import measure
from benchmarks.quick_site import quick_site
from harness.papyrus_pages import saved_pages

DISTINCT_PAGES = 2_000
SETTINGS = """
contact = "you@example.org"

[[source]]
name = "site"
kind = "pages"
url = "{url}/{{id}}"
ids = [1, {pages}]
delay = 0
concurrency = {concurrency}
"""
BARE_SPIDER = """
import scrapy
from scrapy.crawler import AsyncCrawlerProcess

class Bare(scrapy.Spider):
    name = "bare"

    async def start(self):
        for number in range({pages}):
            yield scrapy.Request(f"{url}/{{number}}")

    def parse(self, response):
        pass

process = AsyncCrawlerProcess(dict(
    CONCURRENT_REQUESTS_PER_DOMAIN={concurrency}, LOG_ENABLED=False, LOG_LEVEL="ERROR",
    REMOTE_CONTROL_ENABLED=False, TELNETCONSOLE_ENABLED=False, TWISTED_REACTOR_ENABLED={reactor},
))
process.crawl(Bare)
process.start()
"""


def seconds_to_run(script: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--concurrency", type=int, default=8)
    options = vars(parser.parse_args())
    count = options["pages"]
    pages = [page for _, page in saved_pages(min(count, DISTINCT_PAGES))]
    with quick_site(pages) as site, tempfile.TemporaryDirectory() as folder:
        scripts = (BARE_SPIDER.format(url=site.url, reactor=on, **options) for on in (True, False))
        bare = min(map(seconds_to_run, scripts))
        Path(folder, "corpus.toml").write_text(SETTINGS.format(url=site.url, **options))
        ours = measure("crawl", folder).seconds
        assert site.requests == 3 * count + 2  # and robots.txt and tdmrep.json
    print(f"bare Scrapy spider: {count / bare:,.0f} pages/s")
    print(f"kpcorpus crawl:     {count / ours:,.0f} pages/s, {bare / ours:.0%} of that")


if __name__ == "__main__":
    main()
