"""`crawl` on a list of a million URLs. The targets: a first request in 10 s, and under 500 MB."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.measuring import measure
from benchmarks.quick_site import quick_site
from kpcorpus.cli.options import INCOMPLETE

SETTINGS = """
contact = "you@example.org"

[[source]]
name = "site"
kind = "pages"
urls = "urls.tsv"
delay = 0
concurrency = 8
"""
# With its id, a line is as long as one of the KPTimes lists.
LINE = "ny{number:07}\t{site}/2019/07/01/world/a-made-up-article-with-a-long-name-{number}.html\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=1_000_000)
    parser.add_argument("--fetch", type=int, help="stop after so many pages [default: all]")
    options = parser.parse_args()
    fetched = min(options.fetch or options.urls, options.urls)
    with quick_site([b"<p>A made-up page.</p>"]) as site, tempfile.TemporaryDirectory() as folder:
        Path(folder, "corpus.toml").write_text(SETTINGS)
        with Path(folder, "urls.tsv").open("w") as file:
            file.writelines(LINE.format(number=n, site=site.url) for n in range(options.urls))
        status = INCOMPLETE if fetched < options.urls else 0
        start = time.perf_counter()
        cost = measure("crawl", folder, "--limit", fetched, status=status)
    assert site.first_request
    assert site.requests == fetched + 2  # and robots.txt and tdmrep.json
    print(f"{options.urls:,} URLs: the first request after {site.first_request - start:.1f} s")
    print(f"{fetched:,} fetched: {cost}")


if __name__ == "__main__":
    main()
