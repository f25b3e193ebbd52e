"""The training rows that are shown to a language model before a row: those most like it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from kpcorpus.dataset.examples import Example
from kpcorpus.text.copies import Fingerprints
from kpcorpus.text.matching import tokens


class Shots:
    """Rows are compared by the cosine of their sets of words, each weighted by its rarity."""

    def __init__(self, rows: Sequence[Example], count: int) -> None:
        self._rows = [row for row in rows if row.keyphrases]
        self._count = count
        holders: defaultdict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(self._rows):
            for word in _words(row):
                holders[word].append(number)
        self._holders = {word: np.array(numbers, np.int32) for word, numbers in holders.items()}
        self._lengths = np.sqrt(self._shared_weights(list(holders))).clip(min=1e-9)

    def for_row(self, row: Example) -> list[Example]:
        """The most similar first. A copy or a translation would give the answer away."""
        similarities = self._shared_weights(_words(row)) / self._lengths
        nearest = (self._rows[number] for number in np.argsort(-similarities, kind="stable"))
        itself = Fingerprints.of([(row.title, row.abstract)])
        others = (
            other
            for other in nearest
            if not (row.document and row.document == other.document)
            and not itself.original_of(other.title, other.abstract)
        )
        return list(islice(others, self._count))

    def _shared_weights(self, words: Sequence[str]) -> NDArray[np.float64]:
        """For each training row, the sum of the squared weights of those that it has."""
        sums = np.zeros(len(self._rows))
        for word in words:
            if (holders := self._holders.get(word)) is not None:
                sums[holders] += np.log((len(self._rows) + 1) / len(holders)) ** 2
        return sums


def _words(row: Example) -> list[str]:
    return list(dict.fromkeys(tokens(f"{row.title} {row.abstract}")))
