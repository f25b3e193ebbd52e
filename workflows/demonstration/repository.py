"""The made-up repository, served on this machine as item pages in the manner of DSpace."""

import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from jinja2 import Template

ITEM_PATH = "/handle/12345/{id}"


@dataclass(frozen=True)
class _Text:
    language: str
    title: str
    abstract: str = ""
    keyphrases: str = ""


@dataclass(frozen=True)
class Repository:
    port: int
    items: int


@contextmanager
def serving_repository(preferred_port: int) -> Iterator[Repository]:
    pages = _pages()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if page := pages.get(self.path):
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                self.wfile.write(page)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(("127.0.0.1", preferred_port), Handler)
    except OSError:  # something else has taken it
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Repository(server.server_port, len(pages))
        finally:
            server.shutdown()


def _pages() -> dict[str, bytes | None]:
    """By path. A withdrawn item has no page."""
    data = files(__package__)
    source = data.joinpath("page.html.j2").read_text("utf-8")
    template = Template(source, autoescape=True, trim_blocks=True)
    records = tomllib.loads(data.joinpath("records.toml").read_text("utf-8"))["record"]
    pages = {}
    for number, record in enumerate(records, start=1):
        texts = [_Text(language, **fields) for language, fields in record.items()]
        page = template.render(number=number, texts=texts).encode() if texts else None
        pages[ITEM_PATH.format(id=number)] = page
    return pages
