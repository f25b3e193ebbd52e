"""How far a keyphrase occurs in its text, for `prmu` and the papers' statistics."""

import struct
import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kpcorpus.text.fingerprints import Hashes, placed_word_hashes
from kpcorpus.text.matching import quick_stemmer, stems, tokens

# What a text lacks of a keyphrase, as bits, so that `&` gives what several texts lack together.
Absence = int

PRMU = "PRMU"  # Present, Reordered, Mixed or Unseen (Boudin and Gallina 2021)
# What is counted of each row, for `SplitStats`.
TALLIES = ("rows", "words", "keyphrases", "keyphrase_words", "with_variants", *PRMU, "present",
           "broken_present")  # fmt: skip
_PRESENT, _REORDERED, _MIXED, _UNSEEN = 0b000, 0b001, 0b011, 0b111
_NO_SUBSTRING = 0b1000
_WORD_BITS = [1 << place for place in range(4, 64)]  # for each word that is no substring
_KNOWN_WORDS = 2**19
_HASH = struct.Struct("=q")


class SearchedText:
    """A text as the hashes of its stems, so that a build need not make a string of each word."""

    def __init__(self, language: str, abstract: str, words: str) -> None:
        """`words` holds the tokens of the title and then of the abstract, between spaces."""
        encoded = f"{words} ".encode()
        self.word_hashes, starts = placed_word_hashes(encoded)
        self._stemmer = quick_stemmer(language)
        self._stems = _known_stems.of(self.word_hashes, starts, encoded, self._stemmer).tobytes()
        self._abstract = abstract.lower()

    def absence(self, forms: Sequence[str]) -> Absence:
        """`forms` holds a keyphrase and then its variants, which count only for its class."""
        absence = _UNSEEN
        for form in forms:
            run, wanted = _stems_of(form, self._stemmer)
            if run in self._stems and run:
                absence = _PRESENT
            elif found := sum(map(self._stems.__contains__, wanted)):
                absence &= _REORDERED if found == len(wanted) else _MIXED
        if (lowered := forms[0].lower()) not in self._abstract:
            absence |= _NO_SUBSTRING
            for word, bit in zip(lowered.split(), _WORD_BITS, strict=False):
                if word not in self._abstract:
                    absence |= bit
        return absence


class _KnownStems(threading.local):
    """The hash of each word's stem, in a table where a word may take the place of another."""

    def __init__(self) -> None:
        self._words = np.zeros(_KNOWN_WORDS, np.uint64)
        self._stems = np.zeros(_KNOWN_WORDS, np.int64)

    def of(
        self, hashes: Hashes, starts: NDArray[np.intp], text: bytes, stemmer: str
    ) -> NDArray[np.int64]:
        words = hashes + np.uint64(hash(stemmer) % 2**64)
        places = words.view(np.int64) & (_KNOWN_WORDS - 1)
        found = self._stems.take(places)
        [new] = (self._words.take(places) != words).nonzero()
        if len(new):
            spelt = [text[at : text.index(b" ", at)].decode() for at in starts.take(new).tolist()]
            found[new] = list(map(hash, stems(spelt, stemmer)))
            self._words[places[new]], self._stems[places[new]] = words[new], found[new]
        return found


_known_stems = _KnownStems()


@lru_cache(maxsize=2**16)
def _stems_of(keyphrase: str, stemmer: str) -> tuple[bytes, list[bytes]]:
    """The hashes of its stems as a text's are laid out: together, and each alone."""
    each = [_HASH.pack(hash(stem)) for stem in stems(tokens(keyphrase), stemmer)]
    return b"".join(each), each


def prmu_class(absence: Absence) -> str:
    return PRMU[(absence & _UNSEEN).bit_count()]


def tally_of(
    words: int, variants: Sequence[Sequence[str]], absences: Sequence[Absence]
) -> tuple[int, ...]:
    """The numbers in `TALLIES` for one row, given each keyphrase's forms and what its text lacks.

    As in the Papyrus paper, a keyphrase is present if it is a substring of the lower-cased
    abstract, and "broken present" if each of its words is.
    """
    classes, present, broken_present = [0] * len(PRMU), 0, 0
    for absence in absences:
        classes[(absence & _UNSEEN).bit_count()] += 1
        present += not absence & _NO_SUBSTRING
        broken_present += absence < _WORD_BITS[0]
    in_keyphrases = len(" ".join([forms[0] for forms in variants]).split())
    has_variants = int(sum(map(len, variants)) > len(variants))
    return 1, words, len(variants), in_keyphrases, has_variants, *classes, present, broken_present
