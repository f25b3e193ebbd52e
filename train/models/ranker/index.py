"""The training documents' words and keyphrases, their frequencies, and their nearest neighbours."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kpcorpus.dataset.examples import Example
from kpcorpus.progress import Progress
from kpcorpus.text.matching import token_matches, tokens

_Item = TypeVar("_Item")
Phrase = tuple[str, ...]  # lower-cased tokens
Floats = NDArray[np.float32]
Numbers = NDArray[np.intp]

NEIGHBOURS = 40
SUFFIX_LETTERS = 3
_INSIDE_A_PHRASE = frozenset(("", " ", "\u00a0", "-", "‐", "‑", "–", "'", "’", "/"))
_ROOT_LETTERS = 6
_LEXICON_FILE = "lexicon.json"
_MATRICES = ("counts", "assigned", "occurs")
_MAX_KEYPHRASE_WORDS = 12
_CLOSE_NEIGHBOURS = 5
_COMMON_WORD_SHARE = 0.2  # a word in more documents says nothing of the subject, and is slow
_FEW_DOCUMENTS = 20
_MENTION_DISCOUNT, _MAX_MENTIONS = 0.75, 6  # so a word in passing counts for a quarter


@dataclass(frozen=True, slots=True)
class Text:
    """A row's abstract and title as one run of lower-cased words."""

    written: str  # the abstract, then the title
    words: list[str]
    spans: list[tuple[int, int]]
    gaps: list[str]  # what stands before each word, and after the last one
    joins: NDArray[np.bool]  # for each gap, whether a phrase can run across it
    abstract_words: int
    language: str

    @classmethod
    def of(cls, example: Example, title: bool) -> Self:
        written = f"{example.abstract} | {example.title if title else ''}"
        matches = token_matches(written)
        spans = [match.span() for match in matches]
        inner = (written[end:start] for (_, end), (start, _) in pairwise(spans))
        gaps = [".", *(" " if gap.isspace() else gap for gap in inner), "."]
        in_abstract = sum(start < len(example.abstract) for start, _ in spans)
        joins = np.array([gap in _INSIDE_A_PHRASE for gap in gaps])
        words = [match[0].lower() for match in matches]
        return cls(written, words, spans, gaps, joins, in_abstract, example.language)

    def gaps_with(self, marks: str) -> NDArray[np.bool]:
        return ~np.array(list(map(set(marks).isdisjoint, self.gaps)))

    def spelling(self, position: int, length: int) -> str:
        start, end = self.spans[position][0], self.spans[position + length - 1][1]
        return " ".join(self.written[start:end].split())


class Lexicon:
    """Numbers for the known words and keyphrases. Number 0 of each stands for an unknown one."""

    def __init__(self, words: list[str], keyphrases: list[str]) -> None:
        self.words = words
        self.keyphrases = keyphrases  # in their most frequent spelling
        self.phrases: list[Phrase] = [tuple(tokens(keyphrase)) for keyphrase in keyphrases]
        self.word_numbers = {word: number for number, word in enumerate(words)}
        self.phrase_numbers = {phrase: number for number, phrase in enumerate(self.phrases)}
        self._prefixes = {phrase[:n] for phrase in self.phrases for n in range(1, len(phrase) + 1)}

    def number_words(self, words: Iterable[str]) -> list[int]:
        return [self.word_numbers.get(word, 0) for word in words]

    def find_keyphrases(self, text: Text) -> Iterator[tuple[Phrase, int]]:
        """Yield each occurrence of a known keyphrase, with its position."""
        for start, word in enumerate(text.words):
            phrase: Phrase = (word,)
            limit = text.abstract_words if start < text.abstract_words else len(text.words)
            while phrase in self._prefixes:
                if phrase in self.phrase_numbers:
                    yield phrase, start
                if start + len(phrase) == limit:
                    break
                phrase += (text.words[start + len(phrase)],)

    @cached_property
    def phrase_words(self) -> list[sparse.csr_array]:
        """Three matrices mark the words that each keyphrase holds, begins with and ends with."""
        return [
            count_matrix((set(self.number_words(p[part])) for p in self.phrases), len(self.words))
            for part in (slice(None), slice(1), slice(-1, None))
        ]

    @cached_property
    def pair_numbers(self) -> dict[tuple[str, str], int]:
        """Number the bigrams of the keyphrases."""
        return _numbered(
            [("", ""), *(pair for phrase in self.phrases for pair in pairwise(phrase))]
        )

    @cached_property
    def phrase_pairs(self) -> sparse.csr_array:
        pairs = (map(self.pair_numbers.__getitem__, pairwise(phrase)) for phrase in self.phrases)
        return count_matrix(pairs, len(self.pair_numbers))

    @cached_property
    def word_roots(self) -> sparse.csr_array:
        roots = ([self.root_numbers[root(word)]] for word in self.words)
        return count_matrix(roots, len(self.root_numbers))

    @cached_property
    def phrase_roots(self) -> list[int]:
        return [self.phrase_root_numbers[tuple(map(root, phrase))] for phrase in self.phrases]

    @cached_property
    def root_numbers(self) -> dict[str, int]:
        return _numbered(map(root, self.words))

    @cached_property
    def phrase_root_numbers(self) -> dict[Phrase, int]:
        """Keyphrases that differ only in their words' endings share a number."""
        return _numbered(tuple(map(root, phrase)) for phrase in self.phrases)


@dataclass(frozen=True)
class Index:
    """What a run stores of its training documents."""

    lexicon: Lexicon
    counts: sparse.csr_array  # documents by words
    assigned: sparse.csr_array  # documents by keyphrases: the gold
    occurs: sparse.csr_array  # documents by keyphrases: mentions, but 0 or 1 in formats 1 and 2

    @classmethod
    def of(cls, examples: Sequence[Example], title: bool, progress: Progress) -> Self:
        lexicon = _lexicon_of(examples, title)
        counts, assigned, occurs = [], [], []
        for example in examples:
            text = Text.of(example, title)
            counts.append(np.array(lexicon.number_words(text.words), dtype=np.int32))
            assigned.append({lexicon.phrase_numbers[phrase] for phrase, _ in _gold(example)})
            found = [lexicon.phrase_numbers[phrase] for phrase, _ in lexicon.find_keyphrases(text)]
            occurs.append(np.array(found, dtype=np.int32))
            progress.update("Reading", len(counts), len(examples))
        words, phrases = len(lexicon.words), len(lexicon.phrases)
        return cls(
            lexicon,
            count_matrix(counts, words),
            count_matrix(assigned, phrases),
            count_matrix(occurs, phrases),
        )

    def save(self, folder: Path) -> None:
        lexicon = {"words": self.lexicon.words, "keyphrases": self.lexicon.keyphrases}
        (folder / _LEXICON_FILE).write_bytes(msgspec.json.encode(lexicon))
        for name in _MATRICES:
            sparse.save_npz(folder / f"{name}.npz", getattr(self, name))

    @classmethod
    def load(cls, folder: Path) -> Self:
        lists = msgspec.json.decode(
            (folder / _LEXICON_FILE).read_bytes(), type=dict[str, list[str]]
        )
        matrices = [sparse.csr_array(sparse.load_npz(folder / f"{n}.npz")) for n in _MATRICES]
        for matrix in matrices:
            matrix.check_format(full_check=True)
        return cls(Lexicon(lists["words"], lists["keyphrases"]), *matrices)


@dataclass(frozen=True)
class Votes:
    """A text's nearest training documents vote for their keyphrases and those keyphrases' words."""

    keyphrases: Floats
    close_keyphrases: Floats  # by the closest few
    occurrences: Floats  # the same votes for the keyphrases in their texts, assigned or not
    words: Floats
    similarity: float  # of the closest
    coverage: Floats  # see `Frequencies._coverage`
    documents: Floats  # the similarity of each training document
    known: float  # the share of the text's words that training knows


class Frequencies:
    """Statistics of some `rows` of an index. Training leaves out the fold that it describes."""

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
        """Give the rates at which words with this word's suffix start and end a keyphrase."""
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
            coverage=self._coverage(rows, counts.indices),
            documents=similar.toarray()[0],
            known=float(np.mean(self.frequency[numbers] > 0)) if numbers else 0,
        )

    def nearness(self, keyphrases: Numbers, votes: Votes) -> tuple[Floats, Floats]:
        """Sum squared similarities over the documents that assign, and mention, each keyphrase."""
        weights = votes.documents**2
        return self._assigned_to[keyphrases] @ weights, self._occurs_in[keyphrases] @ weights

    def assigned_together(self, keyphrases: Numbers) -> Floats:
        """For each two keyphrases, count the documents that have both."""
        documents = self._assigned_to[keyphrases]
        return np.asarray((documents @ documents.T).toarray())

    def number_assigned(self, phrases: Iterable[Phrase]) -> Numbers:
        """Look up phrases, with 0 for those that only left-out documents have as keyphrases."""
        numbers = np.array([self.lexicon.phrase_numbers.get(phrase, 0) for phrase in phrases])
        return np.asarray(numbers * (self.assigned[numbers] > 0))

    def scattered_keyphrases(self, text: Text) -> Numbers:
        """Find the known keyphrases whose every word has its root somewhere in the text."""
        numbers = self.lexicon.root_numbers
        roots = sorted({numbers[r] for r in map(root, set(text.words)) if r in numbers})
        found = np.bincount(self._phrases_by_root[roots].indices, minlength=len(self.assigned))
        return np.flatnonzero((found == self._root_counts) & (self.assigned > 0))

    def _coverage(self, rows: Numbers, words: Numbers) -> Floats:
        """For each keyphrase, measure how well a text's `words` fit the best of `rows` that has it.

        The fit is the share of the row's keyphrases' words that are in the text. A cosine would
        not do: two texts of a language that is rare in training are close by their stop words.
        """
        mentioned = np.zeros_like(self.idf)
        mentioned[words] = self.idf[words]
        own = self._keyphrase_words[rows]
        shares = (own @ mentioned) / (own @ self.idf).clip(min=1e-9)
        coverage, pairs = np.zeros(len(self.assigned), np.float32), self._assigned[rows].tocoo()
        np.maximum.at(coverage, pairs.col, shares[pairs.row])
        return coverage

    def _vectors(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Turn word counts into TF-IDF vectors of length 1."""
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


@lru_cache(maxsize=500_000)
def root(word: str) -> str:
    """Cut a word to a rough stem that links languages, as `éducation` with `educational`."""
    letters = (c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    plain = "".join(letters)
    return (plain.removesuffix("s") if len(plain) > 3 else plain)[:_ROOT_LETTERS]


def count_matrix(rows: Iterable[Iterable[int]], columns: int) -> sparse.csr_array:
    """Count how often each row names each column."""
    arrays = [np.fromiter(row, dtype=np.int32) for row in rows]
    ends = np.cumsum([0, *map(len, arrays)])
    ones = np.ones(ends[-1], dtype=np.float32)
    matrix = sparse.csr_array((ones, np.concatenate(arrays), ends), shape=(len(arrays), columns))
    matrix.sum_duplicates()
    return matrix


def _lexicon_of(examples: Sequence[Example], title: bool) -> Lexicon:
    words = {""}
    spellings: defaultdict[Phrase, Counter[str]] = defaultdict(Counter)
    for example in examples:
        words.update(tokens(f"{example.abstract} {example.title if title else ''}"))
        for phrase, keyphrase in _gold(example):
            words.update(phrase)
            spellings[phrase][keyphrase.strip()] += 1
    return Lexicon(sorted(words), ["", *(each.most_common(1)[0][0] for each in spellings.values())])


def _gold(example: Example) -> Iterator[tuple[Phrase, str]]:
    for keyphrase in example.keyphrases:
        if 0 < len(phrase := tuple(tokens(keyphrase))) <= _MAX_KEYPHRASE_WORDS:
            yield phrase, keyphrase


def _numbered(items: Iterable[_Item]) -> dict[_Item, int]:
    return {item: number for number, item in enumerate(dict.fromkeys(items))}


def _documents_with(matrix: sparse.csr_array) -> Floats:
    return np.asarray((matrix > 0).sum(axis=0), dtype=np.float32)


def _mentions(counts: sparse.csr_array) -> Floats:
    """Count each column's documents, weighting those that dwell on it far above the others."""
    weights = counts.data.clip(max=_MAX_MENTIONS) - _MENTION_DISCOUNT
    return np.bincount(counts.indices, weights, counts.shape[1]).astype(np.float32)
