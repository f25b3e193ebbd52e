"""The PRMU classes of keyphrases in Turkish and the other languages with two letters i."""

from collections.abc import Sequence

from kpcorpus.text.matching import TWO_LETTERS_I, spaced_tokens, spellings
from kpcorpus.text.presence import Absence, SearchedText

_CLASS = 0b111  # the bits of an `Absence` that `prmu_class` reads


def searched_text(language: str, title: str, abstract: str, words: str) -> SearchedText:
    """A `SearchedText` in which capitals match by the rules of `language`."""
    if language in TWO_LETTERS_I:
        return _TurkishText(language, title, abstract, words)
    return SearchedText(language, abstract, words)


class _TurkishText(SearchedText):
    """Its hashes stay those of `words`, since they are stored, and so do the papers' statistics."""

    def __init__(self, language: str, title: str, abstract: str, words: str) -> None:
        super().__init__(language, abstract, words)
        self._language = language
        texts = map(spaced_tokens, spellings([f"{title} {abstract}"], language))
        self._spelt = [SearchedText(language, abstract, text) for text in texts]

    def absence(self, forms: Sequence[str]) -> Absence:
        spelt = spellings(forms, self._language)
        best = min(text.absence(spelt) & _CLASS for text in self._spelt)
        return super().absence(forms) & ~_CLASS | best
