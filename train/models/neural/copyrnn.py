"""CopyRNN (Meng et al. 2017), which writes one keyphrase at a time and can copy unknown words."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import regex
import torch
from safetensors.torch import load_file, save_file
from transformers.utils import SAFE_WEIGHTS_NAME

from kpcorpus.dataset.examples import Example
from kpcorpus.train.models.neural.copyrnn_network import (
    END,
    MAX_PHRASE_WORDS,
    PADDING,
    UNKNOWN,
    Network,
    likeliest_phrases,
    phrase_loss,
)
from kpcorpus.train.models.neural.generator import Encoded, Footprint, Ids, as_ids, padded
from kpcorpus.train.models.neural.texts import source_text
from kpcorpus.train.models.prompts import without_repeats
from kpcorpus.train.presets import Settings

VOCABULARY_FILE = "copyrnn-vocabulary.json"
VOCABULARY_SIZE = 50_000
_RESERVED = ("<pad>", "<unk>", "<s>", "</s>")  # in the order of the network's ids
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_WORD_OR_MARK = regex.compile(rf"[\w--{_UNSPACED}]+|\S", regex.VERSION1)
_NEEDLESS_SPACE = regex.compile(
    rf" (?=[-/'’,.:;)+#%])|(?<=[-/'’(]) |(?<=\d [.,:]) (?=\d)|(?<={_UNSPACED}) (?={_UNSPACED})"
)


class Vocabulary:
    """Lower-cased words, and ids for them that reach past its end into each document."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(words)}

    @classmethod
    def learn(cls, documents: Iterable[tuple[str, Iterable[str]]], size: int) -> Self:
        """The most frequent words of texts and their keyphrases.

        A word of one document alone is left to be copied, where it can be. Otherwise a small
        corpus would fit whole, and the network would never learn to handle an unknown word.
        """
        uses: Counter[str] = Counter()
        seen: set[str] = set()
        needed: set[str] = set()
        for text, keyphrases in documents:
            source, target = split_words(text), split_words(" ".join(keyphrases))
            uses.update(source + target)
            needed |= seen.intersection(source + target) | set(target).difference(source)
            seen.update(source + target)
        frequent = [word for word, _ in uses.most_common() if word in needed]
        return cls([*_RESERVED, *frequent[:size]])

    def __len__(self) -> int:
        return len(self.words)

    def extension(self, source: Iterable[str]) -> dict[str, int]:
        """Ids, from the vocabulary's end on, for the words of a text that it lacks."""
        unknown = dict.fromkeys(word for word in source if word not in self._ids)
        return {word: number for number, word in enumerate(unknown, start=len(self))}

    def ids(self, words: Iterable[str], extension: dict[str, int]) -> list[int]:
        return [self._ids.get(word) or extension.get(word, UNKNOWN) for word in words]

    def spell(self, ids: Iterable[int], extension: Sequence[str]) -> str:
        return join_words(self.words[i] if i < len(self) else extension[i - len(self)] for i in ids)


class CopyRnn:
    validation_beams = 10  # a beam is one keyphrase
    tokenizer = None
    footprint = Footprint(source=2**16, target=2**16, lightness=4)
    max_output_tokens = MAX_PHRASE_WORDS
    languages: frozenset[str] = frozenset()

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.network = Network(len(vocabulary))
        self.max_input_tokens = settings.max_input_tokens
        self._vocabulary = vocabulary
        self._settings = settings

    @classmethod
    def untrained(cls, rows: Sequence[Example], settings: Settings) -> Self:
        documents = ((source_text(row, settings), row.keyphrases) for row in rows)
        return cls(Vocabulary.learn(documents, VOCABULARY_SIZE), settings)

    @classmethod
    def load(cls, folder: Path, settings: Settings) -> Self:
        model = cls(Vocabulary(json.loads((folder / VOCABULARY_FILE).read_bytes())), settings)
        model.network.load_state_dict(load_file(folder / SAFE_WEIGHTS_NAME))
        return model

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Copies, because on a GPU a GRU's weights are views of one buffer.
        weights = {name: w.to("cpu", copy=True) for name, w in self.network.state_dict().items()}
        save_file(weights, folder / SAFE_WEIGHTS_NAME)
        (folder / VOCABULARY_FILE).write_text(json.dumps(self._vocabulary.words), "ascii")

    def encode(self, rows: Sequence[Example]) -> list[Encoded]:
        """A target is the row's keyphrases, each closed by `END` and decoded on its own."""
        return [self._encode(row, row.keyphrases) for row in rows]

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        return [self._encode(row, ()) for row in rows]

    def loss(self, examples: Sequence[Encoded]) -> torch.Tensor:
        documents = [_phrases(example.target) for example in examples]
        words = max(len(phrase) for phrases in documents for phrase in phrases)
        block = np.full((len(documents), max(map(len, documents)), words), PADDING)
        for rows, phrases in zip(block, documents, strict=True):
            for row, phrase in zip(rows, phrases, strict=False):
                row[: len(phrase)] = phrase
        source = self._source(examples)
        return phrase_loss(self.network, source, torch.from_numpy(block).to(source))

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        """The beams are always merged, since each is one keyphrase."""
        found = likeliest_phrases(self.network, self._source(prompts), beams)
        return [
            without_repeats(self._vocabulary.spell(ids, prompt.unknown_words) for ids in phrases)
            for prompt, phrases in zip(prompts, found, strict=True)
        ]

    def _encode(self, row: Example, keyphrases: Sequence[str]) -> Encoded:
        words = split_words(source_text(row, self._settings))
        source = words[: self._settings.max_input_tokens - 1]
        extension = self._vocabulary.extension(source)
        phrases = [phrase for phrase in map(split_words, keyphrases) if phrase]
        target = [
            word
            for phrase in phrases
            for word in (*self._vocabulary.ids(phrase[:MAX_PHRASE_WORDS], extension), END)
        ]
        return Encoded(
            as_ids([*self._vocabulary.ids(source, extension), END]),
            as_ids(target),
            source_truncated=len(source) < len(words),
            target_truncated=any(len(phrase) > MAX_PHRASE_WORDS for phrase in phrases),
            unknown_words=() if keyphrases else tuple(extension),
        )

    def _source(self, examples: Sequence[Encoded]) -> torch.Tensor:
        device = self.network.embedding.weight.device
        return padded((example.source for example in examples), PADDING, device)


def split_words(text: str) -> list[str]:
    """Words and punctuation marks, which show the network where phrases end."""
    return _WORD_OR_MARK.findall(text.lower())


def join_words(words: Iterable[str]) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def _phrases(target: Ids) -> list[Ids]:
    return np.split(target, np.flatnonzero(target == END)[:-1] + 1)
