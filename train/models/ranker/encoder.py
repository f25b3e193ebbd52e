"""Vectors for the words of any language, from a multilingual encoder's table of word pieces.

The encoder's layers are never run, so a text costs a few look-ups. A run keeps its own copy of the
table, and so predicts with no network.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from httpx2 import HTTPError
from numpy.typing import NDArray
from tokenizers import Tokenizer

from kpcorpus.progress import Progress
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies
from kpcorpus.train.models.ranker.index import Index

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILE, _TOKENIZER_FILE = "encoder.npz", "tokenizer.json"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_DIMENSIONS = 128
_ROWS_FOR_AXES = 60_000  # the commonest pieces come first
_MIN_DOCUMENTS = 3  # that have a word, for its rates to be learned from
_CACHED_WORDS = 200_000
_RIDGE = 10.0


class _Unigram(msgspec.Struct):
    vocab: list[tuple[str, float]]  # each piece with the logarithm of its probability


class _TokenizerFile(msgspec.Struct):
    model: _Unigram


@dataclass(frozen=True)
class Words:
    """What the encoder knows of some words, a row for each."""

    vectors: Floats  # of length 1
    endings: Floats  # the vector of the last piece
    rarity: Floats  # minus the logarithm of its probability, in text of 100 languages
    pieces: Floats

    @property
    def traits(self) -> Floats:
        sizes = [np.ones(len(self.rarity)), np.log(self.rarity), 1 / self.pieces]
        return np.column_stack([self.vectors, self.endings, *sizes]).astype(np.float32)


@dataclass(frozen=True)
class Encoder:
    tokenizer: str  # as JSON
    table: NDArray[np.int8]  # pieces by dimensions
    rarity: Floats  # of each piece
    # From a word's traits to how often such words start, end and are in a keyphrase. This carries
    # what one language teaches over to the others.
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

    def taught(self, frequencies: Frequencies) -> Self:
        """With a probe, fitted by ridge regression to the training set's words."""
        known = np.flatnonzero(frequencies.frequency >= _MIN_DOCUMENTS)
        documents = frequencies.frequency[known, None]
        traits = self.words([frequencies.lexicon.words[number] for number in known]).traits
        counts = (frequencies.starts, frequencies.ends, frequencies.in_present_keyphrase)
        rates = np.sqrt(np.column_stack(counts)[known] / documents)
        weighted = (traits * np.log(documents)).astype(float).T
        square = weighted @ traits + _RIDGE * np.eye(len(weighted))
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


def taught_encoder(index: Index, progress: Progress) -> Encoder | None:
    """The encoder with its probe, or None with a note if it cannot be had."""
    try:
        encoder = Encoder.download()
    except (OSError, HTTPError) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        progress.note(
            f"The ranker learns without the encoder {ENCODER}, and will be a little worse, "
            f"since the Hub did not give it: {cause}"
        )
        return None
    return encoder.taught(Frequencies(index, slice(None)))


def unit(vectors: Floats) -> Floats:
    """Each vector scaled to length 1."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9))
