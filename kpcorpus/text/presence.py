"""How far a keyphrase occurs in its text, for `prmu` and the papers' statistics.

Texts are stemmed in batches, each distinct word once. A stem is then written as one character, so
that looking for a keyphrase's stems is a search in a short string.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kpcorpus.text.fingerprints import Hashes, word_hashes
from kpcorpus.text.matching import (
    BOUNDARY,
    TWO_LETTERS_I,
    quick_stemmer,
    spaced_tokens,
    spellings,
    stem_function,
    tokens,
)

# What a text lacks of a keyphrase, as bits, so that `&` gives what several texts lack together.
Absence = int

PRMU = "PRMU"  # Present, Reordered, Mixed or Unseen (Boudin and Gallina 2021)
# What is counted of each row, for `SplitStats`.
TALLIES = ("rows", "words", "keyphrases", "keyphrase_words", "with_variants", *PRMU, "present",
           "broken_present")  # fmt: skip
_PRESENT, _REORDERED, _MIXED, _UNSEEN = 0b000, 0b001, 0b011, 0b111
_NO_SUBSTRING = 0b1000
_WORD_BITS = [1 << place for place in range(4, 64)]  # for each word that is no substring
_FIRST_CHARACTER = 0x10000  # for a stem: from here on, a million numbers are all characters
_MAX_WORDS = 300_000  # in an alphabet, after which the next batch begins a new one


class _Alphabet(dict[str, str]):
    """For each word that has been met, the character that stands for its stem."""

    def __init__(self, stemmer: str) -> None:
        self._stem = stem_function(stemmer)
        # Taking the next character is one step, since a Dask worker's threads share an alphabet.
        self._by_stem = defaultdict[str, str](map(chr, count(_FIRST_CHARACTER)).__next__)

    def __missing__(self, word: str) -> str:
        character = self[word] = self._by_stem[self._stem(word) or word]
        return character

    def spell(self, words: Iterable[str]) -> str:
        return "".join(map(self.__getitem__, words))


_alphabets: dict[str, _Alphabet] = {}  # by stemmer


@dataclass(slots=True, eq=False)
class SearchedText:
    """A title and abstract in which to look for keyphrases. `searched_texts` makes these."""

    title_words: str  # this and the next are tokens, between spaces
    words: str
    word_hashes: Hashes  # of the title's words, and then the abstract's
    lowered: str  # the abstract
    spelt_in: str | None  # its language, if that has its own rules for capitals
    stemmed: list[str]  # in each of its spellings
    alphabet: _Alphabet  # in which `stemmed` is written

    def absence(self, forms: Sequence[str]) -> Absence:
        """Find what the text lacks of a keyphrase. Its later `forms` count only for its class."""
        absence = _UNSEEN
        for form in spellings(forms, self.spelt_in) if self.spelt_in else forms:
            run = self.alphabet.spell(tokens(form))
            for text in self.stemmed:
                if run and run in text:
                    absence = _PRESENT
                elif found := sum(map(text.__contains__, run)):
                    absence &= _REORDERED if found == len(run) else _MIXED
        if (lowered := forms[0].lower()) not in self.lowered:
            absence |= _NO_SUBSTRING
            for word, bit in zip(lowered.split(), _WORD_BITS, strict=False):
                if word not in self.lowered:
                    absence |= bit
        return absence


def searched_texts(
    texts: Sequence[tuple[str, str, str]], *, frozen: bool = False
) -> list[SearchedText]:
    """Prepare texts, each given as its language, title and abstract.

    In Turkish and its like, capitals match by the language's own rules, unless the recipe is
    `frozen`. The hashes and the papers' statistics keep to the general rules.
    """
    by_language, searched = defaultdict(list), dict[int, SearchedText]()
    for number, (language, title, abstract) in enumerate(texts):
        by_language[language].append((number, title, abstract))
    for language, own in by_language.items():
        numbers, titles, abstracts = zip(*own, strict=True)
        spelt_in = language if language in TWO_LETTERS_I and not frozen else None
        found = _searched(titles, abstracts, quick_stemmer(language), spelt_in)
        searched.update(zip(numbers, found, strict=True))
    return [searched[number] for number in range(len(texts))]


def _searched(
    titles: Sequence[str], abstracts: Sequence[str], stemmer: str, spelt_in: str | None
) -> Iterator[SearchedText]:
    words = [(spaced_tokens(t), spaced_tokens(a)) for t, a in zip(titles, abstracts, strict=True)]
    spelt = [
        list(map(spaced_tokens, spellings([f"{title} {abstract}"], spelt_in))) if spelt_in else []
        for title, abstract in zip(titles, abstracts, strict=True)
    ]
    readings = [[" ".join(own).strip(), *more] for own, more in zip(words, spelt, strict=True)]
    alphabet = _alphabets.get(stemmer)
    if alphabet is None or len(alphabet) > _MAX_WORDS:
        alphabet = _alphabets[stemmer] = _Alphabet(stemmer)
    found = _stemmed([text for own in readings for text in own], alphabet)
    for own, abstract, more in zip(words, abstracts, spelt, strict=True):
        hashes, plain = next(found)
        stemmed = [next(found)[1] for _ in more] or [plain]
        yield SearchedText(*own, hashes, abstract.lower(), spelt_in, stemmed, alphabet)


def _stemmed(texts: list[str], alphabet: _Alphabet) -> Iterator[tuple[Hashes, str]]:
    """Give each text's word hashes, and its stems as characters."""
    lists = pc.split_pattern(pa.array([text or BOUNDARY for text in texts], pa.string()), " ")
    encoded = lists.flatten().dictionary_encode()
    words, numbers = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    codes = np.frombuffer(alphabet.spell(words).encode("utf-32-le"), "<u4")
    hashes, joined = word_hashes(" ".join(words))[numbers], str(codes[numbers].data, "utf-32-le")
    return (
        (hashes[start:end], joined[start:end]) for start, end in pairwise(lists.offsets.tolist())
    )


def prmu_class(absence: Absence) -> str:
    return PRMU[(absence & _UNSEEN).bit_count()]


def tally_of(
    words: int, variants: Sequence[Sequence[str]], absences: Sequence[Absence]
) -> tuple[int, ...]:
    """Count a row's `TALLIES`, given each keyphrase's forms and what the text lacks of it.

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
