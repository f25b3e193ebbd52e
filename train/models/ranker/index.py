"""The training documents' words and keyphrases, read with no tagger or list of stop words."""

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
from scipy import sparse

from kpcorpus.dataset.examples import Example
from kpcorpus.progress import Progress
from kpcorpus.text.matching import token_matches, tokens

_Item = TypeVar("_Item")
Phrase = tuple[str, ...]  # lower-cased tokens

_INSIDE_A_PHRASE = frozenset(("", " ", "\u00a0", "-", "‐", "‑", "–", "'", "’", "/"))
_ROOT_LETTERS = 6
_LEXICON_FILE = "lexicon.json"
_MATRICES = ("counts", "assigned", "occurs")
_MAX_KEYPHRASE_WORDS = 12


@dataclass(frozen=True, slots=True)
class Text:
    written: str  # the abstract, then the title
    words: list[str]
    spans: list[tuple[int, int]]
    gaps: list[str]  # what stands before each word, and after the last one
    abstract_words: int

    @classmethod
    def of(cls, example: Example, title: bool) -> Self:
        written = f"{example.abstract} | {example.title if title else ''}"
        matches = token_matches(written)
        spans = [match.span() for match in matches]
        inner = (written[end:start] for (_, end), (start, _) in pairwise(spans))
        gaps = [".", *(" " if gap.isspace() else gap for gap in inner), "."]
        in_abstract = sum(start < len(example.abstract) for start, _ in spans)
        return cls(written, [match[0].lower() for match in matches], spans, gaps, in_abstract)

    def joins(self, position: int) -> bool:
        """Whether a phrase can run from the word before `position` into the word at it."""
        return self.gaps[position] in _INSIDE_A_PHRASE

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
        """Each occurrence of a known keyphrase, with its position."""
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
        """Keyphrases by words, three times: which words are in each, begin it and end it."""
        return [
            count_matrix((set(self.number_words(p[part])) for p in self.phrases), len(self.words))
            for part in (slice(None), slice(1), slice(-1, None))
        ]

    @cached_property
    def pair_numbers(self) -> dict[tuple[str, str], int]:
        """For the pairs of words that follow one another in a keyphrase."""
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
    lexicon: Lexicon
    counts: sparse.csr_array  # documents by words
    assigned: sparse.csr_array  # documents by keyphrases: the gold
    occurs: (
        sparse.csr_array
    )  # documents by keyphrases: how often each is in the text; once in formats 1 and 2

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
        """JSON and plain arrays: SciPy refuses pickles, so loading runs no code."""
        lists = msgspec.json.decode(
            (folder / _LEXICON_FILE).read_bytes(), type=dict[str, list[str]]
        )
        matrices = [sparse.csr_array(sparse.load_npz(folder / f"{n}.npz")) for n in _MATRICES]
        for matrix in matrices:
            matrix.check_format(full_check=True)
        return cls(Lexicon(lists["words"], lists["keyphrases"]), *matrices)


@lru_cache(maxsize=500_000)
def root(word: str) -> str:
    """A rough stem that also links languages: a title may say `éducation` for `educational`."""
    letters = (c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    plain = "".join(letters)
    return (plain.removesuffix("s") if len(plain) > 3 else plain)[:_ROOT_LETTERS]


def count_matrix(rows: Iterable[Iterable[int]], columns: int) -> sparse.csr_array:
    """How often each row names each column."""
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
