"""Where an example's keyphrases occur in a text: for highlights, BIO tags and the tagger."""

from collections.abc import Iterator
from typing import NamedTuple

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import casings, quick_stemmer, spellings, stems, token_matches, tokens


class Span(NamedTuple):
    start: int
    end: int


def word_spans(text: str) -> Iterator[Span]:
    """Find where each word of a text starts and ends."""
    return (Span(*word.span()) for word in token_matches(text))


def occurrences(text: str, example: Example) -> list[Span]:
    """Find the runs of words with a keyphrase's stems. Of two that overlap, keep the longer."""
    spans = list(word_spans(text))
    runs: set[range] = set()
    for language in set(example.keyphrase_languages):
        # The stemmer of the column `prmu`, or a keyphrase could be both absent and found.
        stemmer = quick_stemmer(language)
        wanted = [
            stems(_words(spelling), stemmer)
            for forms, own in zip(example.variants, example.keyphrase_languages, strict=True)
            if own == language
            for spelling in spellings(forms, language)
        ]
        for cased in casings(text, language):
            stemmed = stems(_words(cased), stemmer)
            runs.update(run for phrase in wanted for run in _runs_of(phrase, stemmed))
    taken: set[int] = set()
    chosen = []
    for run in sorted(runs, key=lambda run: (-len(run), run.start)):
        if taken.isdisjoint(run):
            taken.update(run)
            chosen.append(Span(spans[run[0]].start, spans[run[-1]].end))
    return sorted(chosen)


def _words(text: str) -> list[str]:
    """Give a token for each of `word_spans`, though lower-casing an İ cuts its word in two."""
    return [word[0].lower() for word in token_matches(text)] if "İ" in text else tokens(text)


def _runs_of(wanted: list[str], text: list[str]) -> Iterator[range]:
    for start, stem in enumerate(text if wanted else ()):
        if stem == wanted[0] and text[start : start + len(wanted)] == wanted:
            yield range(start, start + len(wanted))
