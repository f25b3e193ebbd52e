"""News pages against other readers, on one core: python -m benchmarks.news_speed

Ours goes from bytes to a record. On known sites, BeautifulSoup's html.parser only builds its tree,
from text. On unknown ones, trafilatura only finds the body, with no metadata.
"""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from statistics import mean
from timeit import Timer
from typing import TypeVar

import trafilatura
from bs4 import BeautifulSoup

from harness.news_pages import KNOWN_SITES, saved_pages
from harness.papyrus_pages import DATA
from harness.publishers import pages_of_publishers
from kpcorpus.builders.parsers.html import page_text
from kpcorpus.builders.parsers.news import parse_article
from kpcorpus.records import Capture

Input = TypeVar("Input")
ROUNDS = 3


def milliseconds_each(parse: Callable[[Input], object], pages: Sequence[Input]) -> float:
    """Processor time, taking the best of a few rounds for each page."""
    timers = (Timer(partial(parse, page), timer=time.process_time) for page in pages)
    return 1000 * mean(min(timer.repeat(ROUNDS, number=1)) for timer in timers)


def main() -> None:
    captures = [capture for _, capture in saved_pages(DATA, *KNOWN_SITES)]
    ours = milliseconds_each(parse_article, captures)
    texts = [page_text(capture) for capture in captures]
    theirs = milliseconds_each(lambda text: BeautifulSoup(text, "html.parser"), texts)
    _report(f"{len(captures)} pages of known sites", ours, "BeautifulSoup", theirs)

    pages = pages_of_publishers(DATA)
    captures = [Capture(file, body, datetime.now(UTC)) for file, body in pages.items()]
    ours = milliseconds_each(parse_article, captures)
    theirs = milliseconds_each(trafilatura.extract, list(pages.values()))
    _report(f"{len(captures)} pages of unknown sites", ours, "trafilatura", theirs)


def _report(pages: str, ours: float, other: str, theirs: float) -> None:
    ratio = theirs / ours
    print(f"{pages}: kpcorpus {ours:.1f} ms, {other} {theirs:.1f} ms, {ratio:.2f} times as fast")


if __name__ == "__main__":
    main()
