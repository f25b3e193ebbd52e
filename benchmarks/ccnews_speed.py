"""Filtering Common Crawl's news by host: python -m benchmarks.ccnews_speed

A crawl over loopback, against a bare FastWARC loop over the same file on disk. The file repeats
the publishers' real pages under many hosts, of which one in a hundred is kept. The crawl's time
includes the server's, which shares its process.
"""

import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from fastwarc.warc import ArchiveIterator, WarcRecordType

from benchmarks.measuring import measure
from harness.common_crawl import CommonCrawl
from harness.papyrus_pages import DATA
from harness.publishers import pages_of_publishers
from harness.server import serve
from harness.stores import make_corpus
from harness.warcs import response
from kpcorpus.crawlers import crawl

HOST = "site0.example"
RECORDS, COPIES = 500, 8


def bare_loop(path: Path) -> int:
    with path.open("rb") as file:
        records = ArchiveIterator(file, WarcRecordType.response, parse_http=False)
        return sum(f"//{HOST}/" in record.headers["WARC-Target-URI"] for record in records)


def main() -> None:
    pages = enumerate(islice(cycle(pages_of_publishers(DATA).values()), RECORDS))
    part = b"".join(response(f"https://site{n % 100}.example/{n}", page) for n, page in pages)
    with TemporaryDirectory() as name, serve(CommonCrawl()) as server:
        months = {"2020-01": 1, "2020-02": COPIES // 4, "2020-03": COPIES}
        files = {month: server.pages.add(month, [part] * months[month]) for month in months}

        def corpus(folder: str, month: str) -> Path:
            source = {"kind": "ccnews", "url": server.url, "hosts": [HOST]}
            source |= {"from": month, "to": month}
            return make_corpus(Path(name, folder), source, recipe="news")

        path = Path(name, "news.warc.gz")
        size = path.write_bytes(server.pages.files[files["2020-03"]]) / 1e6
        crawl(corpus("warm-up", "2020-01"))
        start = time.perf_counter()
        bare_loop(path)
        middle = time.perf_counter()
        crawl(corpus("timed", "2020-03"))
        theirs, ours = middle - start, time.perf_counter() - middle
        print(f"{size:.0f} MB: kpcorpus {size / ours:.0f} MB/s, FastWARC {size / theirs:.0f} MB/s")
        print(f"{theirs / ours:.0%} of its rate")
        for month in ("2020-02", "2020-03"):
            cost = measure("crawl", corpus(month, month))
            print(f"kpcorpus crawl, on {months[month] * len(part) / 1e6:.0f} MB: {cost}")


if __name__ == "__main__":
    main()
