"""A loopback site so quick that a benchmark measures the crawler, and not the server."""

import asyncio
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

_HEADERS = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"


@dataclass
class QuickSite:
    """Answers any request with the next of its pages, round and round."""

    pages: Sequence[bytes]
    url: str = ""
    requests: int = 0
    first_request: float | None = None  # by time.perf_counter

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                self.first_request = self.first_request or time.perf_counter()
                page = self.pages[self.requests % len(self.pages)]
                self.requests += 1
                writer.write(_HEADERS % len(page) + page)
        writer.close()


@contextmanager
def quick_site(pages: Sequence[bytes]) -> Iterator[QuickSite]:
    site, loop = QuickSite(pages), asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(site.answer, "127.0.0.1", 0))
    site.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield site
    finally:
        loop.call_soon_threadsafe(server.close)
