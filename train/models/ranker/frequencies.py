"""Frequencies of words and keyphrases in the index or part of it, and neighbours' votes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kpcorpus.train.models.ranker.index import Index, Phrase, Text, count_matrix, root

Floats = NDArray[np.float32]
Numbers = NDArray[np.intp]

NEIGHBOURS = 40
_CLOSE_NEIGHBOURS = 5
SUFFIX_LETTERS = 3
_COMMON_WORD_SHARE = 0.2  # a word in more documents says nothing of the subject, and is slow
_FEW_DOCUMENTS = 20
_PASSING, _FULL = 0.75, 6  # occurrences in a text


@dataclass(frozen=True)
class Votes:
    """How strongly the documents most like one text favour each known keyphrase and word."""

    keyphrases: Floats
    close_keyphrases: Floats  # by the closest few
    occurrences: Floats  # the same votes for the keyphrases in their texts, assigned or not
    words: Floats
    similarity: float  # of the closest
    likeness: Floats
    documents: Floats  # the similarity of each
    known: float  # the share of the text's words that training knows


class Frequencies:
    def __init__(self, index: Index, rows: Numbers | slice) -> None:
        self.lexicon = lexicon = index.lexicon
        counts, self._assigned = index.counts[rows], index.assigned[rows]
        self._occurs = index.occurs[rows].sign()
        self._assigned_to, self._occurs_in = self._assigned.T.tocsr(), self._occurs.T.tocsr()
        present = self._assigned.multiply(self._occurs)
        self.documents: int = counts.shape[0]

        # For each keyphrase, a number of documents.
        self.assigned = _documents_with(self._assigned)
        self.occurs = _documents_with(self._occurs)
        self.assigned_and_occurs = _documents_with(present)
        self.mentions = _mentions(index.occurs[rows])
        self.assigned_by_root = np.bincount(lexicon.phrase_roots, self.assigned)

        # For each word, a number of documents.
        inside, first, last = lexicon.phrase_words
        self._keyphrase_words = (self._assigned @ inside).sign()
        self.frequency = _documents_with(counts)
        self.in_keyphrase = _documents_with(self._keyphrase_words)
        self.in_present_keyphrase = _documents_with(present @ inside)
        self.starts = _documents_with(present @ first)
        self.ends = _documents_with(present @ last)
        self.word_mentions = _mentions(counts)
        self.pairs_assigned = self.assigned @ lexicon.phrase_pairs
        self.idf = np.log((self.documents + 1) / (self.frequency + 1)).astype(np.float32)
        self._suffix_rates = self._rates_by_suffix()

        phrase_roots = (inside @ lexicon.word_roots).sign()
        self._root_counts = np.asarray(phrase_roots.sum(axis=1)).clip(min=1)
        self._phrases_by_root = phrase_roots.T.tocsr()

        common = self.frequency > max(_COMMON_WORD_SHARE * self.documents, _FEW_DOCUMENTS)
        self._word_weights = self.idf * ~common * (self.frequency > 0)
        self._documents_by_word = self._vectors(counts).T.tocsr()

    def suffix_rates(self, word: str) -> tuple[float, float]:
        """How often words that end like this one start and end a keyphrase: a poor man's tagger."""
        return self._suffix_rates.get(word[-SUFFIX_LETTERS:], (0.0, 0.0))

    def votes(self, text: Text) -> Votes:
        title = text.words[text.abstract_words :]
        numbers = self.lexicon.number_words(text.words + title)
        counts = count_matrix([numbers], len(self.idf))
        similar = self._vectors(counts) @ self._documents_by_word
        nearest = np.argsort(-similar.data, kind="stable")[:NEIGHBOURS]
        rows, weights = similar.indices[nearest], similar.data[nearest] ** 2
        weights /= weights.sum() or 1
        assigned = self._assigned[rows].T
        return Votes(
            keyphrases=assigned @ weights,
            close_keyphrases=assigned @ (weights * (np.arange(len(rows)) < _CLOSE_NEIGHBOURS)),
            occurrences=self._occurs[rows].T @ weights,
            words=self._keyphrase_words[rows].T @ weights,
            similarity=float(similar.data.max(initial=0)),
            likeness=self._likeness(rows, counts.indices),
            documents=similar.toarray()[0],
            known=float(np.mean(self.frequency[numbers] > 0)) if numbers else 0,
        )

    def nearness(self, keyphrases: Numbers, votes: Votes) -> tuple[Floats, Floats]:
        """A text's summed squared similarity to all that have each keyphrase, and that hold it."""
        weights = votes.documents**2
        return self._assigned_to[keyphrases] @ weights, self._occurs_in[keyphrases] @ weights

    def assigned_together(self, keyphrases: Numbers) -> Floats:
        """For each two of these, the number of documents that have both."""
        documents = self._assigned_to[keyphrases]
        return np.asarray((documents @ documents.T).toarray())

    def number_assigned(self, phrases: Iterable[Phrase]) -> Numbers:
        """The lexicon also holds the keyphrases of held-out documents, which must look unknown."""
        numbers = np.array([self.lexicon.phrase_numbers.get(phrase, 0) for phrase in phrases])
        return np.asarray(numbers * (self.assigned[numbers] > 0))

    def scattered_keyphrases(self, text: Text) -> Numbers:
        """The known keyphrases whose every word has its root somewhere in the text."""
        numbers = self.lexicon.root_numbers
        roots = sorted({numbers[r] for r in map(root, set(text.words)) if r in numbers})
        found = np.bincount(self._phrases_by_root[roots].indices, minlength=len(self.assigned))
        return np.flatnonzero((found == self._root_counts) & (self.assigned > 0))

    def _likeness(self, rows: Numbers, words: Numbers) -> Floats:
        """For each keyphrase, how well a text with these words fits the best of `rows` that has it.

        That is the share of the row's keyphrases' words that are in the text. A cosine would
        not do: two texts of a language that is rare in training are close by their stop words.
        """
        mentioned = np.zeros_like(self.idf)
        mentioned[words] = self.idf[words]
        own = self._keyphrase_words[rows]
        shares = (own @ mentioned) / (own @ self.idf).clip(min=1e-9)
        likeness, pairs = np.zeros(len(self.assigned), np.float32), self._assigned[rows].tocoo()
        np.maximum.at(likeness, pairs.col, shares[pairs.row])
        return likeness

    def _vectors(self, counts: sparse.csr_array) -> sparse.csr_array:
        """TF-IDF rows of length 1."""
        vectors = counts.copy()
        vectors.data = (1 + np.log(vectors.data)) * self._word_weights[vectors.indices]
        vectors.eliminate_zeros()
        lengths = np.sqrt(vectors.power(2).sum(axis=1))
        vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
        return vectors

    def _rates_by_suffix(self) -> dict[str, tuple[float, float]]:
        endings = [word[-SUFFIX_LETTERS:] for word in self.lexicon.words]
        suffixes, groups = np.unique(endings, return_inverse=True)
        documents = np.bincount(groups, self.frequency) + 10
        starts, ends = (np.bincount(groups, n) / documents for n in (self.starts, self.ends))
        return dict(zip(suffixes.tolist(), zip(starts, ends, strict=True), strict=True))


def _documents_with(matrix: sparse.csr_array) -> Floats:
    return np.asarray((matrix > 0).sum(axis=0), dtype=np.float32)


def _mentions(counts: sparse.csr_array) -> Floats:
    """Like a number of documents, but one that dwells on a word counts far more than others."""
    weights = counts.data.clip(max=_FULL) - _PASSING
    return np.bincount(counts.indices, weights, counts.shape[1]).astype(np.float32)
