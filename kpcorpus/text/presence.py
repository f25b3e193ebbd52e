"""How far a keyphrase occurs in its text, for `prmu` and the papers' statistics."""

from collections.abc import Sequence

from kpcorpus.text.matching import StemmedText, tokens
from kpcorpus.text.matching import quick_stemmer as quick_stemmer

# What a text lacks of a keyphrase, as bits, so that `&` gives what several texts lack together.
Absence = int

PRMU = "PRMU"
_PRMU_BITS = {"P": 0b000, "R": 0b001, "M": 0b011, "U": 0b111}
_NO_SUBSTRING = 0b1000
_WORD_BITS = [1 << place for place in range(4, 64)]  # for each word that is no substring


class SearchedText:
    def __init__(self, language: str, title: str, abstract: str, words: list[str]) -> None:
        """`words` holds the tokens of the abstract."""
        self._abstract = abstract.lower()
        self._stemmed = StemmedText(tokens(title) + words, quick_stemmer(language))

    def absence(self, forms: Sequence[str]) -> Absence:
        """`forms` holds a keyphrase and then its variants, which count only for its class."""
        absence = _PRMU_BITS["U"]
        for form in forms:
            absence &= _PRMU_BITS[self._stemmed.prmu(form)]
        if (lowered := forms[0].lower()) not in self._abstract:
            absence |= _NO_SUBSTRING
            for word, bit in zip(lowered.split(), _WORD_BITS, strict=False):
                if word not in self._abstract:
                    absence |= bit
        return absence


def prmu_class(absence: Absence) -> str:
    return PRMU[(absence & _PRMU_BITS["U"]).bit_count()]


def is_substring(absence: Absence) -> bool:
    """Of the lower-cased abstract: the Papyrus paper's "present"."""
    return not absence & _NO_SUBSTRING


def has_every_word(absence: Absence) -> bool:
    """As substrings, in any order: the Papyrus paper's "broken present"."""
    return absence < _WORD_BITS[0]
