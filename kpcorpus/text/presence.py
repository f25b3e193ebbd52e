"""How far a keyphrase occurs in its text, for `prmu` and the papers' statistics."""

from collections.abc import Sequence

from kpcorpus.text.matching import StemmedText, quick_stemmer

# What a text lacks of a keyphrase, as bits, so that `&` gives what several texts lack together.
Absence = int

PRMU = "PRMU"
_PRMU_BITS = {"P": 0b000, "R": 0b001, "M": 0b011, "U": 0b111}
# What is counted of each row, for `SplitStats`.
TALLIES = ("rows", "words", "keyphrases", "keyphrase_words", "with_variants", *PRMU, "present",
           "broken_present")  # fmt: skip
_NO_SUBSTRING = 0b1000
_WORD_BITS = [1 << place for place in range(4, 64)]  # for each word that is no substring


class SearchedText:
    def __init__(self, language: str, abstract: str, words: list[str]) -> None:
        """`words` holds the tokens of the title, and then those of the abstract."""
        self._abstract = abstract.lower()
        self._stemmed = StemmedText(words, quick_stemmer(language))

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


def tally_of(
    abstract: str, variants: Sequence[Sequence[str]], absences: Sequence[Absence]
) -> tuple[int, ...]:
    """The numbers in `TALLIES` for one row, given each keyphrase's forms and what its text lacks.

    As in the Papyrus paper, a keyphrase is present if it is a substring of the lower-cased
    abstract, and "broken present" if each of its words is.
    """
    return (
        *(1, len(abstract.split()), len(variants)),
        sum(len(forms[0].split()) for forms in variants),
        int(sum(map(len, variants)) > len(variants)),
        *map(list(map(prmu_class, absences)).count, PRMU),
        sum(not absence & _NO_SUBSTRING for absence in absences),
        sum(absence < _WORD_BITS[0] for absence in absences),
    )
