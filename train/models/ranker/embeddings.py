"""Embeddings for the words of any language, and the features that they give a text's candidates.

They are a multilingual encoder's table of word pieces. Its layers are never run, so a text costs a
few look-ups. A run keeps its own copy of the table, and so predicts offline.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from tokenizers import Tokenizer

from kpcorpus.train.models.ranker.features import Candidates, Features, ranks
from kpcorpus.train.models.ranker.index import Floats, Frequencies, Numbers

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
EMBEDDING_FEATURE = "centrality"  # trees that read it need the embeddings
_FILE, _TOKENIZER_FILE = "encoder.npz", "tokenizer.json"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_DIMENSIONS = 128
_ROWS_FOR_AXES = 60_000  # the commonest pieces come first
_MIN_DOCUMENTS = 3  # that have a word, for its rates to be learned from
_CACHED_WORDS = 200_000
_RIDGE = 10.0
_OPENING_WORDS = 40
_LEADING_WORDS = 6
_RELATED = 0.3  # the cosine from which two words count as related
_EDGE_DIMENSIONS = 64


class _Unigram(msgspec.Struct):
    vocab: list[tuple[str, float]]  # each piece with the logarithm of its probability


class _TokenizerFile(msgspec.Struct):
    model: _Unigram


@dataclass(frozen=True)
class Words:
    """The embeddings of some words, with a row for each word."""

    vectors: Floats  # of length 1
    endings: Floats  # the vector of the last piece
    rarity: Floats  # minus the logarithm of its probability, in text of 100 languages
    pieces: Floats

    @property
    def probe_inputs(self) -> Floats:
        sizes = [np.ones(len(self.rarity)), np.log(self.rarity), 1 / self.pieces]
        return np.column_stack([self.vectors, self.endings, *sizes]).astype(np.float32)


@dataclass(frozen=True)
class Embeddings:
    tokenizer: str  # as JSON
    table: NDArray[np.int8]  # pieces by dimensions
    rarity: Floats  # of each piece
    # A linear map to the rates at which a word starts, ends and is in a keyphrase. It carries what
    # one language teaches over to the others.
    probe: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    @classmethod
    def download(cls) -> Self:
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open

        tokenizer = Path(hf_hub_download(ENCODER, _TOKENIZER_FILE, revision=_REVISION))
        weights = hf_hub_download(ENCODER, "model.safetensors", revision=_REVISION)
        with safe_open(weights, "np") as tensors:
            table = tensors.get_tensor("embeddings.word_embeddings.weight")
        return cls.of(tokenizer.read_text("utf-8"), table)

    @classmethod
    def of(cls, tokenizer: str, table: Floats) -> Self:
        """Keep the table's principal components, in bytes."""
        vocabulary = msgspec.json.decode(tokenizer, type=_TokenizerFile).model.vocab
        rarity = np.array([max(-score, 1) for _, score in vocabulary], np.float32)
        table = table[: len(rarity)] - table[:_ROWS_FOR_AXES].mean(axis=0)
        common = table[:_ROWS_FOR_AXES]
        axes = np.linalg.eigh(common.T @ common)[1][:, ::-1][:, :_DIMENSIONS]
        return cls(
            tokenizer, (unit(table @ axes) * 200).round().clip(-127, 127).astype("i1"), rarity
        )

    def with_probe(self, frequencies: Frequencies) -> Self:
        """Fit the probe to the training set's words, by ridge regression."""
        known = np.flatnonzero(frequencies.frequency >= _MIN_DOCUMENTS)
        documents = frequencies.frequency[known, None]
        inputs = self.words([frequencies.lexicon.words[number] for number in known]).probe_inputs
        counts = (frequencies.starts, frequencies.ends, frequencies.in_present_keyphrase)
        rates = np.sqrt(np.column_stack(counts)[known] / documents)
        weighted = (inputs * np.log(documents)).astype(float).T
        square = weighted @ inputs + _RIDGE * np.eye(len(weighted))
        return replace(self, probe=np.linalg.solve(square, weighted @ rates).astype(np.float32))

    def words(self, words: list[str]) -> Words:
        pieces = list(map(self._pieces, words))
        lengths = np.array(list(map(len, pieces)), np.intp)
        flat = np.array([piece for word in pieces for piece in word], np.intp)
        ends = np.cumsum(lengths)
        vectors = self.table[flat] * self.rarity[flat, None]
        return Words(
            unit(np.add.reduceat(vectors, ends - lengths)),
            unit(vectors[ends - 1]),
            np.add.reduceat(self.rarity[flat], ends - lengths),
            lengths.astype(np.float32),
        )

    @cached_property
    def _pieces(self) -> Callable[[str], list[int]]:
        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.no_padding()

        @lru_cache(_CACHED_WORDS)
        def pieces(word: str) -> list[int]:
            # Of some invisible letters, nothing is left.
            return tokenizer.encode(word, add_special_tokens=False).ids or [0]

        return pieces

    def save(self, folder: Path) -> None:
        (folder / _TOKENIZER_FILE).write_text(self.tokenizer, "utf-8")
        np.savez(folder / _FILE, table=self.table, rarity=self.rarity, probe=self.probe)

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = (folder / _TOKENIZER_FILE).read_text("utf-8")
        msgspec.json.decode(tokenizer, type=msgspec.Raw)  # the library's own error has no class
        with (folder / _FILE).open("rb") as file, np.load(file) as arrays:
            return cls(tokenizer, arrays["table"], arrays["rarity"], arrays["probe"])


class EmbeddedText:
    """A text and its candidates as vectors. No word needs to have been in training."""

    def __init__(self, candidates: Candidates, embeddings: Embeddings) -> None:
        self._candidates, text, in_text = candidates, candidates.text, candidates.text_words
        self._words = words = embeddings.words(candidates.written_words)
        self._rates = (words.probe_inputs @ embeddings.probe).clip(min=0.01)

        # These average over the words before and after a candidate. Punctuation counts as zero.
        def averaging(neighbours: Numbers, gaps: Numbers) -> sparse.csr_array:
            owners = candidates.owners
            shares = (text.joins[gaps] / candidates.counts[owners]).astype(np.float32)
            shape = len(candidates), len(candidates.words)
            return sparse.csr_array((shares, (owners, neighbours[gaps])), shape)

        self._before = averaging(np.append(0, in_text), candidates.starts)
        self._after = averaging(np.append(in_text, 0), candidates.ends)

        self._weights = self._rates[:, 2] * words.rarity.clip(max=20) / 20
        weighted = words.vectors * self._weights[:, None]
        self._phrases = unit(candidates.over_words(np.add, weighted))
        self._whole = unit(weighted[in_text].sum(axis=0))
        self._opening = unit(weighted[in_text[:_OPENING_WORDS]].sum(axis=0))

    def features(self) -> Features:
        words, candidates = self._words, self._candidates
        counts = np.bincount(candidates.text_words, minlength=len(candidates.words))
        own = np.flatnonzero(counts)
        cosines = words.vectors @ words.vectors[own].T
        cosines[own, np.arange(len(own))] = 0
        related = (cosines - _RELATED).clip(min=0) @ counts[own]
        of_words = {
            "rarity": words.rarity,
            "likely_start": self._rates[:, 0],
            "likely_end": self._rates[:, 1],
            "likely_keyword": self._rates[:, 2],
            "centrality": words.vectors @ self._whole,
            "related_words": related,
            "nearest_word": np.where(counts > 0, 1, cosines.max(axis=1, initial=0)),
            "weight": (related + counts) * self._weights,
        }
        features = {}
        for name, values in of_words.items():
            features[f"min_{name}"] = candidates.over_words(np.minimum, values)
            features[f"max_{name}"] = candidates.over_words(np.maximum, values)
        for name in ("rarity", "likely_start", "likely_end"):
            values = of_words[name]
            features[f"first_{name}"] = values[candidates.first_words]
            features[f"last_{name}"] = values[candidates.last_words]
            features[f"{name}_before"] = self._before @ values
            features[f"{name}_after"] = self._after @ values
        centrality = self._phrases @ self._whole
        return features | {
            EMBEDDING_FEATURE: centrality,
            "centrality_rank": ranks(centrality) / len(candidates),
            "like_opening": self._phrases @ self._opening,
        }

    def shortlist_features(self, rows: Numbers, probabilities: Floats) -> Features:
        """Measure how near each shortlisted candidate is to the likely ones."""
        cosines = self._phrases[rows] @ self._phrases[rows].T
        np.fill_diagonal(cosines, 0)
        return {
            "like_the_likely": cosines @ probabilities / probabilities.sum(),
            "like_a_likelier": (cosines * (probabilities > probabilities[:, None])).max(axis=1),
            "likely_synonyms": (cosines - _RELATED).clip(min=0) @ probabilities,
        }

    def vectors(self, rows: Numbers) -> NDArray[np.int8]:
        """Give the network each candidate's phrase, edges, neighbours, lead-in and text."""
        candidates = self._candidates
        edges = unit(self._words.vectors[:, :_EDGE_DIMENSIONS])
        endings = unit(self._words.endings[:, :_EDGE_DIMENSIONS])

        # The lead-in is the words of the same sentence before the first occurrence.
        sentences = np.cumsum(candidates.text.gaps_with("."))
        firsts = candidates.firsts[rows].clip(min=0)
        leads = np.maximum(sentences.searchsorted(sentences[firsts]), firsts - _LEADING_WORDS)
        sums = np.vstack([np.zeros_like(edges[:1]), edges[candidates.text_words].cumsum(axis=0)])
        parts = (
            self._phrases[rows],
            edges[candidates.first_words[rows]],
            endings[candidates.last_words[rows]],
            self._before[rows] @ edges,
            self._after[rows] @ edges,
            unit(sums[firsts] - sums[leads]),
            np.tile(self._whole[:_EDGE_DIMENSIONS], (len(rows), 1)),
        )
        return np.asarray((np.hstack(parts) * 127).round(), np.int8)


def unit(vectors: Floats) -> Floats:
    """Scale each vector to length 1."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))
