"""`demo`: crawl, build and report on the made-up repository."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kpcorpus.builders import BuildResult, build, report
from kpcorpus.corpus import SETTINGS_FILE
from kpcorpus.crawlers import CrawlResult, crawl
from kpcorpus.dataset import MULTILINGUAL, Dataset
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.workflows.demonstration.repository import ITEM_PATH, serving_repository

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
    with serving_repository(_earlier_port(folder)) as repository:
        folder.mkdir(parents=True, exist_ok=True)
        settings = _SETTINGS.format(
            heading=_HEADING, port=repository.port, path=ITEM_PATH, items=repository.items
        )
        (folder / SETTINGS_FILE).write_text(settings, "utf-8")
        crawled = crawl(folder, progress=progress)
    built = build(folder, workers=1, allow_shrink=True, progress=progress)
    page = report(folder, progress=progress).path
    sample = next(Dataset.open(folder).rows(MULTILINGUAL, "train"))
    return DemoResult(folder, crawled, built, page, sample)


def _earlier_port(folder: Path) -> int:
    """The port of the last demo here, since on another every page would be new. 0 is any port."""
    path = folder / SETTINGS_FILE
    settings = path.read_text("utf-8", "replace") if path.is_file() else ""
    if settings.startswith(_HEADING):
        found = re.search(r"//127\.0\.0\.1:(\d{1,5})/", settings)
        return int(found[1]) if found else 0
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} holds other things. Name a new folder: kpcorpus demo DIR")
    return 0
