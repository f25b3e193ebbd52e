"""A text as words and punctuation marks, and their BIO tags."""

from collections.abc import Iterator

from kpcorpus.builders.occurrences import Span, occurrences, word_spans
from kpcorpus.data import Example


def tagged_words(text: str, example: Example) -> Iterator[tuple[str, str]]:
    """`B` begins a present keyphrase, `I` is inside one and `O` is outside."""
    tags: dict[int, str] = {}
    for start, end in occurrences(text, example):
        tags |= dict.fromkeys(range(start, end), "I") | {start: "B"}
    for start, end in _spans(text):
        yield text[start:end], tags.get(start, "O")


def _spans(text: str) -> Iterator[Span]:
    """The tokens that keyphrases are matched on, and each other character but spaces."""
    place = 0
    for word in (*word_spans(text), Span(len(text), len(text))):
        yield from (Span(at, at + 1) for at in range(place, word.start) if not text[at].isspace())
        if word.end > word.start:
            yield word
        place = word.end
