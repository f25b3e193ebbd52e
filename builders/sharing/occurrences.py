"""How far an example's keyphrases occur in its text: their classes, and BIO tags."""

from collections.abc import Iterator

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.spans import Span, occurrences, word_spans
from kpcorpus.text.matching import spaced_tokens
from kpcorpus.text.presence import PRMU, Absence, prmu_class
from kpcorpus.text.turkish import searched_text


def absences_of(example: Example) -> list[Absence]:
    """What the text lacks of each keyphrase, as a build would find."""
    words = spaced_tokens(f"{example.title} {example.abstract}")
    texts = {
        language: searched_text(language, example.title, example.abstract, words)
        for language in set(example.keyphrase_languages)
    }
    return [
        texts[language].absence(forms)
        for forms, language in zip(example.variants, example.keyphrase_languages, strict=True)
    ]


def prmu_classes(example: Example) -> tuple[str, ...]:
    """Those that the data gives, if it does."""
    if len(example.prmu) == len(example.keyphrases) and set(example.prmu) <= set(PRMU):
        return example.prmu
    return tuple(map(prmu_class, absences_of(example)))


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
