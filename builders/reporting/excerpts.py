"""Rows and drops as the sample shows them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import regex

from kpcorpus.builders.occurrences import occurrences
from kpcorpus.builders.reporting.sample import Sample
from kpcorpus.data import Example
from kpcorpus.errors import KpcorpusError

SAMPLED_DROPS, DROPS_PER_REASON = 500, 50
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")


def sample_drops(dropped: Path | None) -> Sample[dict[str, Any]]:
    sample: Sample[dict[str, Any]] = Sample(SAMPLED_DROPS, DROPS_PER_REASON)
    if dropped is None:
        return sample
    try:
        with pq.ParquetFile(dropped) as file:
            drops = (drop for batch in file.iter_batches() for drop in batch.to_pylist())
            for number, drop in enumerate(drops):  # `document` alone repeats among duplicates
                sample.offer(drop, f"{number} {drop['document']}", drop["reason"])
    except pa.ArrowException:
        raise KpcorpusError(f"{dropped} is damaged. Build the dataset again.") from None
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
