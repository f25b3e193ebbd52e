"""Where an example's keyphrases occur in its text, for highlights and for BIO tags."""

from collections.abc import Iterator
from typing import NamedTuple

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import quick_stemmer, spaced_tokens, stems, tokens
from kpcorpus.text.presence import PRMU, Absence, SearchedText, prmu_class


class Span(NamedTuple):
    start: int
    end: int


def word_spans(text: str) -> Iterator[Span]:
    """The place in `text` of each of its tokens."""
    lowered, end = text.lower(), 0
    # Lower-casing makes two characters of an İ.
    places = (
        range(len(text))
        if len(lowered) == len(text)
        else [place for place, character in enumerate(text) for _ in character.lower()]
    )
    for token in tokens(text):
        start = lowered.index(token, end)
        end = start + len(token)
        yield Span(places[start], places[end - 1] + 1)


def occurrences(text: str, example: Example) -> list[Span]:
    """Runs with a keyphrase's stems, in order. Of two that overlap, the longer one stays."""
    words, spans = tokens(text), list(word_spans(text))
    # The stemmers of the column `prmu`, or a keyphrase could be both absent and found.
    stemmers = list(map(quick_stemmer, example.keyphrase_languages))
    stemmed = {stemmer: stems(words, stemmer) for stemmer in set(stemmers)}
    runs = {
        run
        for forms, stemmer in zip(example.variants, stemmers, strict=True)
        for form in forms
        for run in _runs_of(stems(tokens(form), stemmer), stemmed[stemmer])
    }
    taken: set[int] = set()
    chosen = []
    for run in sorted(runs, key=lambda run: (-len(run), run.start)):
        if taken.isdisjoint(run):
            taken.update(run)
            chosen.append(Span(spans[run[0]].start, spans[run[-1]].end))
    return sorted(chosen)


def absences_of(example: Example) -> list[Absence]:
    """What the text lacks of each keyphrase, as a build would find."""
    words = spaced_tokens(f"{example.title} {example.abstract}")
    texts = {
        language: SearchedText(language, example.abstract, words)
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


def _runs_of(wanted: list[str], text: list[str]) -> Iterator[range]:
    for start, stem in enumerate(text if wanted else ()):
        if stem == wanted[0] and text[start : start + len(wanted)] == wanted:
            yield range(start, start + len(wanted))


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
