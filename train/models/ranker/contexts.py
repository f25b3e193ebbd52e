"""Distributional word classes and bigram counts from the training texts, in place of a tagger.

A word's profile says how often each of the commonest words comes before it and after it. Its first
principal components tell nouns from verbs and adjectives, in any language that has such words.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kpcorpus.train.models.ranker.index import SUFFIX_LETTERS, Floats, Lexicon, Numbers, Text

CONTEXTS_FILE = "contexts.npz"
_CONTEXT_WORDS = 150  # the commonest words, with punctuation as one of them
_COMPONENTS = 8
_WORDS_FOR_AXES = 5_000
_MIN_COUNT = 5  # a rarer word is described by the words that end as it does
_SUFFIX_WEIGHT = 2  # in occurrences
_MIN_PAIR_COUNT = 2  # which also keeps single texts out of the file


@dataclass(frozen=True)
class WordsInContext:
    """Each array has an entry for each word of one text."""

    classes: Floats
    classes_before: Floats
    classes_after: Floats
    pair_counts: Floats  # of the word before it with it
    follows: Floats  # the share of the word before's occurrences that it follows
    precedes: Floats  # the share of its own occurrences that the word before precedes


@dataclass(frozen=True)
class Contexts:
    """Words have the lexicon's numbers, and punctuation has the one after the last."""

    counts: NDArray[np.int64]
    classes: Floats
    suffixes: NDArray[np.str_]
    suffix_classes: Floats
    pairs: NDArray[np.int64]  # sorted, each as one number
    pair_counts: NDArray[np.int64]

    @classmethod
    def of(cls, texts: Iterable[Text], lexicon: Lexicon) -> Self:
        size = len(lexicon.words) + 1
        keys = np.concatenate([_pairs_in(text, lexicon, closed=True) for text in texts])
        pairs, pair_counts = np.unique(keys, return_counts=True)
        neighbours = sparse.csr_array((pair_counts, np.divmod(pairs, size)), shape=(size, size))
        counts = np.asarray(neighbours.sum(axis=1))
        commonest = np.argsort(-counts, kind="stable")
        context = commonest[:_CONTEXT_WORDS]
        around = sparse.hstack([neighbours[:, context], neighbours.T.tocsr()[:, context]])
        around = sparse.csr_array(around, dtype=np.float32)

        endings = [word[-SUFFIX_LETTERS:] for word in (*lexicon.words, ".")]
        suffixes, groups = np.unique(endings, return_inverse=True)
        members = sparse.csr_array((1 / counts.clip(min=1), (groups, np.arange(size))))
        sums = (members @ around).toarray()
        by_suffix = (sums + sums.sum(axis=0) / size) / (np.bincount(groups)[:, None] + 1)

        known = commonest[: max(np.count_nonzero(counts >= _MIN_COUNT), _COMPONENTS)]
        smoothed = around[known].toarray() + _SUFFIX_WEIGHT * by_suffix[groups[known]]
        profiles = np.sqrt(smoothed / (counts[known, None] + _SUFFIX_WEIGHT))
        centre = profiles[:_WORDS_FOR_AXES].mean(axis=0)
        axes = np.linalg.svd(profiles[:_WORDS_FOR_AXES] - centre, False)[2][:_COMPONENTS].T
        classes = np.zeros((size, axes.shape[1]), np.float32)
        classes[known] = (profiles - centre) @ axes
        suffix_classes = ((np.sqrt(by_suffix) - centre) @ axes).astype(np.float32)
        kept = pair_counts >= _MIN_PAIR_COUNT
        return cls(counts, classes, suffixes, suffix_classes, pairs[kept], pair_counts[kept])

    def save(self, folder: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        np.savez_compressed(folder / CONTEXTS_FILE, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        with (folder / CONTEXTS_FILE).open("rb") as file, np.load(file) as arrays:
            return cls(*(arrays[field.name] for field in fields(cls)))

    def describe(self, text: Text, lexicon: Lexicon, in_training: bool) -> WordsInContext:
        """Look up a text's words. One that is `in_training` does not count its own bigrams."""
        words = np.array(lexicon.number_words(text.words))
        joins, pairs = text.joins, _pairs_in(text, lexicon, closed=False)
        places = self.pairs.searchsorted(pairs).clip(max=len(self.pairs) - 1)
        pair_counts = np.where(self.pairs[places] == pairs, self.pair_counts[places], 0)
        counts = self.counts[words]
        if in_training:
            counts = (counts - _repeats(words)).clip(min=0)  # a masked word was never counted
            pair_counts = pair_counts - _repeats(pairs)
        pair_counts = pair_counts * (pair_counts >= _MIN_PAIR_COUNT) * joins[:-1]

        endings = [self._suffix_numbers.get(word[-SUFFIX_LETTERS:], 0) for word in text.words]
        is_known = (counts >= _MIN_COUNT)[:, None]
        classes = np.where(is_known, self.classes[words], self.suffix_classes[endings])
        punctuation = self.classes[-1]
        smoothed = (pair_counts + 0.05) * joins[:-1]
        return WordsInContext(
            classes,
            np.where(joins[:-1, None], np.roll(classes, 1, axis=0), punctuation),
            np.where(joins[1:, None], np.roll(classes, -1, axis=0), punctuation),
            pair_counts,
            smoothed / (np.roll(counts, 1) + 3),
            smoothed / (counts + 3),
        )

    @cached_property
    def _suffix_numbers(self) -> dict[str, int]:
        return {suffix: number for number, suffix in enumerate(self.suffixes.tolist())}


def _pairs_in(text: Text, lexicon: Lexicon, closed: bool) -> NDArray[np.int64]:
    """Pair each word with what precedes it and, if `closed`, with punctuation that follows it."""
    punctuation = len(lexicon.words)
    words = np.array(lexicon.number_words(text.words), np.int64)
    pairs = np.where(text.joins[:-1], np.roll(words, 1), punctuation) * (punctuation + 1) + words
    ends = words[~text.joins[1:]] * (punctuation + 1) + punctuation
    return np.concatenate([pairs, ends]) if closed else pairs


def _repeats(values: NDArray[np.int64]) -> Numbers:
    """Replace each value with the number of times that it occurs."""
    _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[kinds]
