"""`crawl` of many sources, each on a loopback address of its own, against that of one of them.

The targets: at most 4 times as long, and no host is asked faster than its `delay`.
"""

import argparse
import asyncio
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from benchmarks.measuring import Cost, measure
from harness.items import item_page
from harness.stores import bodies, make_corpus

DELAY = 1.0
_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"


class Hosts:
    """Servers from 127.1.0.1 on, which note when they are asked. Only Linux has the addresses."""

    def __init__(self, count: int) -> None:
        self.times: defaultdict[str, list[float]] = defaultdict(list)
        self.open = self.most_open = 0
        self.urls = []
        loop = asyncio.new_event_loop()
        for number in range(count):
            address = f"127.1.{number // 250}.{number % 250 + 1}"
            server = loop.run_until_complete(asyncio.start_server(self._answer, address, 0))
            self.urls.append(f"http://{address}:{server.sockets[0].getsockname()[1]}")
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        times, page = self.times[writer.get_extra_info("sockname")[0]], item_page(1).encode()
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                times.append(time.perf_counter())
                writer.write(_HEADERS % len(page) + page)
        self.open -= 1
        writer.close()


def crawl_cost(urls: list[str], pages: int) -> Cost:
    source = {"kind": "pages", "ids": [1, pages], "delay": DELAY}
    sources = [source | {"name": f"s{n}", "url": url + "/{id}"} for n, url in enumerate(urls)]
    with tempfile.TemporaryDirectory() as name:
        folder = make_corpus(Path(name), *sources)
        cost = measure("crawl", folder)
        assert len(bodies(folder, sources[-1]["name"])) == pages
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--pages", type=int, default=5)
    options = parser.parse_args()
    hosts = Hosts(options.hosts)
    one = crawl_cost(hosts.urls[:1], options.pages)
    hosts.times.clear()
    many = crawl_cost(hosts.urls, options.pages)
    requests = options.pages + 2  # with robots.txt and tdmrep.json
    assert [len(times) for times in hosts.times.values()] == [requests] * options.hosts
    gaps = [last - first for times in hosts.times.values() for first, last in pairwise(times)]
    print(f"one source: {one}")
    print(f"{options.hosts} sources: {many}; {many.seconds / one.seconds:.1f} times as long")
    print(f"the shortest of {len(gaps):,} gaps at a host: {min(gaps):.3f} s, at delay = {DELAY:g}")
    print(f"the most connections that the hosts had open: {hosts.most_open}")


if __name__ == "__main__":
    main()
