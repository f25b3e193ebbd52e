"""Rows and drops as the sample shows them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import regex

from kpcorpus.builders.occurrences import occurrences
from kpcorpus.builders.reporting.sample import Sample
from kpcorpus.data import Example
from kpcorpus.dataset import read_drops

SAMPLED_DROPS, DROPS_PER_REASON = 500, 50
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")


def sample_drops(dropped: Path | None) -> Sample[dict[str, Any]]:
    sample: Sample[dict[str, Any]] = Sample(SAMPLED_DROPS, DROPS_PER_REASON)
    for number, drop in enumerate(read_drops(dropped) if dropped else ()):
        # `document` alone repeats among duplicates.
        sample.offer(drop, f"{number} {drop['document']}", drop["reason"])
    return sample


def pieces(text: str, example: Example) -> Iterator[tuple[str, bool]]:
    """The text in order, with whether each piece is one of the example's keyphrases."""
    place = 0
    for start, end in occurrences(text, example):
        yield text[place:start], False
        yield text[start:end], True
        place = end
    yield text[place:], False


def direction(text: str) -> str:
    """That of most letters. A browser would go by the first, which may be a Latin name's."""
    right_to_left = len(_RIGHT_TO_LEFT.findall(text))
    return "rtl" if right_to_left and right_to_left > len(_LEFT_TO_RIGHT.findall(text)) else "ltr"


def is_web_address(url: str | None) -> bool:
    """Any other link, such as `javascript:`, could do more than open a page."""
    return bool(url and url.lower().startswith(("http://", "https://")))
