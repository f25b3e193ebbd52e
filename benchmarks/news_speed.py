"""Known news sites against BeautifulSoup, on one core: python -m benchmarks.news_speed

Ours goes from bytes to a record. BeautifulSoup's html.parser only builds its tree, from text.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import mean
from timeit import Timer
from typing import TypeVar

from bs4 import BeautifulSoup

from harness.news_pages import KNOWN_SITES, saved_pages
from harness.papyrus_pages import DATA
from kpcorpus.builders.parsers.html import page_text
from kpcorpus.builders.parsers.news import parse_article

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
    print(f"{len(captures)} pages: kpcorpus {ours:.1f} ms each, BeautifulSoup {theirs:.1f} ms")
    print(f"{theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
