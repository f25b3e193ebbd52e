"""`demo`: a made-up repository, served on this machine, and the whole pipeline run on it."""

import re
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Template

from kpcorpus.builders import BuildResult, build, report
from kpcorpus.corpus import SETTINGS_FILE, check_place
from kpcorpus.crawlers import CrawlResult, crawl
from kpcorpus.dataset.schema import MULTILINGUAL, Dataset
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress

ITEM_PATH = "/handle/12345/{id}"

_HEADING = "# The demo's corpus. `kpcorpus demo` writes this file anew each time."
_SETTINGS = """{heading}
recipe = "theses"
contact = "you@example.org"

[[source]]
name = "demo"
kind = "pages"
url = "http://127.0.0.1:{port}{path}"  # made up, and served only during the demo
ids = [1, {items}]
delay = 0  # a real site gets a second between requests

[dataset]
name = "kpcorpus demo"
description = "Made-up theses, to show what kpcorpus does."
license = "cc0-1.0"
"""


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


@dataclass(frozen=True)
class DemoResult:
    """What the demo made. `sample` is a row of its dataset."""

    folder: Path
    crawl: CrawlResult
    build: BuildResult
    report: Path
    sample: dict[str, Any]


def demo(folder: str | Path = "kpcorpus-demo", *, progress: Progress = SILENT) -> DemoResult:
    """Make a corpus in `folder` from 60 made-up records, which are served on this machine.

    The folder must be new, empty, or that of an earlier demo.
    """
    folder = Path(folder)
    check_place(folder)
    with serving_repository(_earlier_port(folder)) as repository:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SETTINGS_FILE).write_text(_settings(repository), "utf-8")
        crawled = crawl(folder, allow_shrink=True, progress=progress)
    built = build(folder, workers=1, allow_shrink=True, progress=progress)
    page = report(folder, progress=progress).path
    sample = next(Dataset.open(folder).rows(MULTILINGUAL, "train"))
    return DemoResult(folder, crawled, built, page, sample)


def _settings(repository: Repository) -> str:
    return _SETTINGS.format(
        heading=_HEADING, port=repository.port, path=ITEM_PATH, items=repository.items
    )


def _earlier_port(folder: Path) -> int:
    """Read the last demo's port, since on another every page would be new. 0 is any port."""
    path = folder / SETTINGS_FILE
    settings = path.read_text("utf-8", "replace") if path.is_file() else ""
    if settings.startswith(_HEADING):
        found = re.search(r"//127\.0\.0\.1:(\d{1,5})/", settings)
        if not found or settings != _settings(Repository(int(found[1]), len(_pages()))):
            raise UsageError(f"{path} was edited, so it is kept. Name a new folder for the demo.")
        return int(found[1])
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} holds other things. Name a new folder: kpcorpus demo DIR")
    return 0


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
    """Render the repository's pages, by path. A withdrawn item has none."""
    data = files(__package__)
    source = data.joinpath("templates", "demo_page.html.j2").read_text("utf-8")
    template = Template(source, autoescape=True, trim_blocks=True)
    records = tomllib.loads(data.joinpath("demo_records.toml").read_text("utf-8"))["record"]
    pages = {}
    for number, record in enumerate(records, start=1):
        texts = [_Text(language, **fields) for language, fields in record.items()]
        page = template.render(number=number, texts=texts).encode() if texts else None
        pages[ITEM_PATH.format(id=number)] = page
    return pages
