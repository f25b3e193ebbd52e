"""How far a keyphrase occurs in its text, for `prmu` and the papers' statistics."""

from collections.abc import Sequence

from kpcorpus.matching import StemmedText, tokens

# What a text lacks of a keyphrase, as bits, so that `&` gives what several texts lack together.
Gaps = int

PRMU = "PRMU"
_PRMU_GAPS = {"P": 0b000, "R": 0b001, "M": 0b011, "U": 0b111}
_NO_SUBSTRING = 0b1000
_WORD_GAPS = [1 << place for place in range(4, 64)]  # for each word that is no substring


def quick_stemmer(language: str) -> str:
    """English gets PyStemmer's Porter, since NLTK's would take a quarter of a build."""
    return "porter" if language == "en" else language


class SearchedText:
    def __init__(self, language: str, title: str, abstract: str, words: list[str]) -> None:
        """`words` holds the tokens of the abstract."""
        self._abstract = abstract.lower()
        self._stemmed = StemmedText(tokens(title) + words, quick_stemmer(language))

    def gaps(self, forms: Sequence[str]) -> Gaps:
        """`forms` holds a keyphrase and then its variants, which count only for its class."""
        gaps = _PRMU_GAPS["U"]
        for form in forms:
            gaps &= _PRMU_GAPS[self._stemmed.prmu(form)]
        if (lowered := forms[0].lower()) not in self._abstract:
            gaps |= _NO_SUBSTRING
            for word, gap in zip(lowered.split(), _WORD_GAPS, strict=False):
                if word not in self._abstract:
                    gaps |= gap
        return gaps


def prmu_class(gaps: Gaps) -> str:
    return PRMU[(gaps & _PRMU_GAPS["U"]).bit_count()]


def is_substring(gaps: Gaps) -> bool:
    """Of the lower-cased abstract: the Papyrus paper's "present"."""
    return not gaps & _NO_SUBSTRING


def has_every_word(gaps: Gaps) -> bool:
    """As substrings, in any order: the Papyrus paper's "broken present"."""
    return gaps < _WORD_GAPS[0]
