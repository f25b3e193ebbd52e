"""CopyRNN (Meng et al. 2017), which writes one keyphrase at a time and can copy unknown words.

A GRU encodes the text, and a GRU that attends and copies decodes each phrase. Decoder tensors have
the shape (documents, phrases, ...): all of a document's phrases, be they targets or beams, read one
encoding of it.

The sizes, the dropout, the six words, and the preset's clipping and 200 beams are from Meng et
al.'s code (memray/seq2seq-keyphrase, keyphrase/config.py), not checked against the paper. That code
differs in Adam at 1e-4, batches of 50, attention with coverage, and the decoder's own embeddings.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import regex
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers.utils import SAFE_WEIGHTS_NAME

from kpcorpus.dataset.examples import Example
from kpcorpus.train.models.neural.batches import Encoded, Footprint, Ids, as_ids, padded
from kpcorpus.train.models.neural.loader import VOCABULARY_FILE
from kpcorpus.train.models.neural.model import NeuralModel
from kpcorpus.train.models.prompts import titled, without_repeats
from kpcorpus.train.presets import COPYRNN, Settings

PADDING, UNKNOWN, START, END = range(4)
EMBEDDING_SIZE, HIDDEN_SIZE, DROPOUT = 150, 300, 0.5
IMPOSSIBLE = -1e4  # a score that softmax turns into 0; -inf would give NaN gradients
MAX_PHRASE_WORDS = 6
VOCABULARY_SIZE = 50_000
_RESERVED = ("<pad>", "<unk>", "<s>", "</s>")  # the words of the first four ids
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
        """Choose the most frequent words of texts and their keyphrases.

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
        """Number a text's unknown words, from the vocabulary's end on."""
        unknown = dict.fromkeys(word for word in source if word not in self._ids)
        return {word: number for number, word in enumerate(unknown, start=len(self))}

    def ids(self, words: Iterable[str], extension: dict[str, int]) -> list[int]:
        return [self._ids.get(word) or extension.get(word, UNKNOWN) for word in words]

    def spell(self, ids: Iterable[int], extension: Sequence[str]) -> str:
        return join_words(self.words[i] if i < len(self) else extension[i - len(self)] for i in ids)


class CopyRnn(NeuralModel):
    description = (
        "CopyRNN (Meng et al. 2017): an encoder and decoder with attention, which can copy words."
    )
    validation_beams = 10  # a beam is one keyphrase
    never_stops = True  # it gives a keyphrase for each beam, so `benchmark` chooses a length
    footprint = Footprint(source=2**16, target=2**16, tokens_per_transformer_token=4)
    max_output_tokens = MAX_PHRASE_WORDS

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(Network(len(vocabulary)), None, settings)
        self.max_input_tokens, self._vocabulary = settings.max_input_tokens, vocabulary

    @classmethod
    def untrained(cls, rows: Sequence[Example], settings: Settings) -> Self:
        if settings.model != COPYRNN:  # it goes on from an earlier run
            return super().untrained(rows, settings)
        documents = ((titled(r.title * settings.title, r.abstract), r.keyphrases) for r in rows)
        return cls(Vocabulary.learn(documents, VOCABULARY_SIZE), settings)

    @classmethod
    def _read(cls, checkpoint: str, settings: Settings) -> Self:
        folder = Path(checkpoint)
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
        """Encode rows with their keyphrases, each closed by `END` and decoded on its own."""
        return [self._encode(row, row.keyphrases) for row in rows]

    def prompts(self, rows: Sequence[Example]) -> list[Encoded]:
        return [self._encode(row, ()) for row in rows]

    def loss(self, examples: Sequence[Encoded]) -> Tensor:
        documents = [_phrases(example.target) for example in examples]
        words = max(len(phrase) for phrases in documents for phrase in phrases)
        block = np.full((len(documents), max(map(len, documents)), words), PADDING)
        for rows, phrases in zip(block, documents, strict=True):
            for row, phrase in zip(rows, phrases, strict=False):
                row[: len(phrase)] = phrase
        source = self._source(examples)
        return phrase_loss(self.network, source, torch.from_numpy(block).to(source))

    def generate(self, prompts: Sequence[Encoded], beams: int, merge: bool) -> list[list[str]]:
        """Rank the phrases of all beams whatever `merge` says, since a beam is one keyphrase."""
        found = likeliest_phrases(self.network, self._source(prompts), beams)
        return [
            without_repeats(self._vocabulary.spell(ids, prompt.unknown_words) for ids in phrases)
            for prompt, phrases in zip(prompts, found, strict=True)
        ]

    def _encode(self, row: Example, keyphrases: Sequence[str]) -> Encoded:
        words = split_words(self.source_text(row))
        source = words[: self.max_input_tokens - 1]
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

    def _source(self, examples: Sequence[Encoded]) -> Tensor:
        return padded((example.source for example in examples), PADDING, self.hardware.device)


def split_words(text: str) -> list[str]:
    """Split a text into words and punctuation marks, which show where phrases end."""
    return _WORD_OR_MARK.findall(text.lower())


def join_words(words: Iterable[str]) -> str:
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def _phrases(target: Ids) -> list[Ids]:
    return np.split(target, np.flatnonzero(target == END)[:-1] + 1)


class Encoding(NamedTuple):
    """Encoded documents. Each tensor has the shape (documents, positions, ...)."""

    words: Tensor
    states: Tensor
    attention_keys: Tensor
    copy_keys: Tensor


class Step(NamedTuple):
    """The decoder after a word. Each tensor has the shape (documents, phrases, ...)."""

    state: Tensor
    readout: Tensor  # what the next word is chosen from
    copy_scores: Tensor  # for each position of the document


class Network(nn.Module):
    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        encoded = 2 * HIDDEN_SIZE
        self.embedding = nn.Embedding(vocabulary_size, EMBEDDING_SIZE)
        self.rightward = nn.GRU(EMBEDDING_SIZE, HIDDEN_SIZE, batch_first=True)
        self.leftward = nn.GRU(EMBEDDING_SIZE, HIDDEN_SIZE, batch_first=True)
        self.bridge = nn.Linear(encoded, HIDDEN_SIZE)
        self.decoder = nn.GRUCell(EMBEDDING_SIZE + encoded, HIDDEN_SIZE)
        self.attention = nn.Linear(encoded, HIDDEN_SIZE, bias=False)
        self.readout = nn.Linear(HIDDEN_SIZE + encoded, HIDDEN_SIZE)
        self.copying = nn.Linear(encoded, HIDDEN_SIZE)
        self.generating = nn.Linear(HIDDEN_SIZE, vocabulary_size)
        self.dropout = nn.Dropout(DROPOUT)

    def encode(self, words: Tensor) -> Encoding:
        # Two GRUs over mirrored inputs ignore padding, as one bidirectional GRU over a packed
        # sequence would, whose backward pass is far slower on a CPU.
        lengths = (words != PADDING).sum(1, keepdim=True)
        mirror = (lengths - 1 - torch.arange(words.shape[1], device=words.device)).clamp(min=0)
        embedded = self._embed(words)
        rightward, _ = self.rightward(embedded)
        leftward, _ = self.leftward(embedded.take_along_dim(mirror[..., None], 1))
        states = torch.cat([rightward, leftward.take_along_dim(mirror[..., None], 1)], -1)
        return Encoding(words, states, self.attention(states), self.copying(states).tanh())

    def first_step(self, encoding: Encoding) -> Step:
        """Start the decoder, in a state that all of a document's phrases share."""
        real = (encoding.words != PADDING)[..., None]
        summary = (encoding.states * real).sum(1, keepdim=True) / real.sum(1, keepdim=True)
        start = torch.full_like(encoding.words[:, :1], START)
        return self._advance(
            encoding, self.bridge(summary).tanh(), start, torch.zeros_like(summary)
        )

    def next_step(self, encoding: Encoding, step: Step, words: Tensor) -> Step:
        """Read the word just written, and the places that it may have been copied from."""
        places = encoding.words[:, None] == words[..., None]
        weights = step.copy_scores.masked_fill(~places, IMPOSSIBLE).softmax(-1) * places
        return self._advance(encoding, step.state, words, weights @ encoding.states)

    def log_probabilities(self, readout: Tensor, copy_scores: Tensor) -> tuple[Tensor, Tensor]:
        """Score generating each word and copying each position, which compete in one softmax."""
        scores = torch.cat([self.generating(readout), copy_scores], -1).float().log_softmax(-1)
        size = self.generating.out_features
        return scores[..., :size], scores[..., size:]

    def _advance(self, encoding: Encoding, state: Tensor, words: Tensor, copied: Tensor) -> Step:
        inputs = torch.cat([self._embed(words), copied], -1)
        state = self.decoder(inputs.flatten(0, 1), state.flatten(0, 1)).unflatten(0, words.shape)
        context = _match(state, encoding.attention_keys, encoding).softmax(-1) @ encoding.states
        readout = self.readout(torch.cat([state, context], -1)).tanh()
        return Step(state, self.dropout(readout), _match(readout, encoding.copy_keys, encoding))

    def _embed(self, words: Tensor) -> Tensor:
        known = words.masked_fill(words >= self.embedding.num_embeddings, UNKNOWN)
        embedded: Tensor = self.dropout(self.embedding(known))
        return embedded


def phrase_loss(network: Network, source: Tensor, phrases: Tensor) -> Tensor:
    """Sum the negative log-likelihood of `phrases`, of the shape (documents, phrases, words)."""
    encoding = network.encode(source)
    steps = [
        Step(*(part.expand(-1, phrases.shape[1], -1) for part in network.first_step(encoding)))
    ]
    for words in phrases.unbind(-1)[:-1]:
        steps.append(network.next_step(encoding, steps[-1], words))

    # Most of the block is padding, which is spared the costly scoring of the vocabulary.
    real = phrases != PADDING
    generated, copied = network.log_probabilities(
        torch.stack([step.readout for step in steps], 2)[real],
        torch.stack([step.copy_scores for step in steps], 2)[real],
    )
    wanted = phrases[real][:, None]
    known = wanted < generated.shape[-1]
    ways = [
        generated.gather(-1, wanted * known).masked_fill(~known, IMPOSSIBLE),
        copied.masked_fill(source[real.nonzero()[:, 0]] != wanted, IMPOSSIBLE),
    ]
    return -torch.cat(ways, -1).logsumexp(-1).sum()


def likeliest_phrases(network: Network, source: Tensor, beams: int) -> list[list[list[int]]]:
    """Find up to `beams` phrases for each document, as word ids, the likeliest first."""
    encoding = network.encode(source)
    step = network.first_step(encoding)
    scores = torch.zeros(len(source), 1, device=source.device)
    prefixes = source.new_zeros(len(source), 1, 0)
    ended_scores, ended = scores[:, :0], source.new_zeros(len(source), 0, MAX_PHRASE_WORDS)

    for length in range(MAX_PHRASE_WORDS + 1):
        continued = scores[..., None] + _next_words(network, encoding, step)
        if length:
            ended = torch.cat([ended, pad(prefixes, (0, MAX_PHRASE_WORDS - length), value=END)], 1)
            ended_scores, kept = _best(torch.cat([ended_scores, continued[..., END]], 1), beams)
            ended = _select(ended, kept)
        continued[..., : END + 1] = -torch.inf
        scores, chosen = _best(continued.flatten(1), beams)
        # A phrase only gets less likely as it grows.
        settled = ended.shape[1] == beams and bool((scores[:, 0] < ended_scores[:, -1]).all())
        if settled or length == MAX_PHRASE_WORDS:
            break
        parents, words = chosen // continued.shape[-1], chosen % continued.shape[-1]
        prefixes = torch.cat([_select(prefixes, parents), words[..., None]], -1)
        step = network.next_step(encoding, Step(*(_select(part, parents) for part in step)), words)

    return [
        [[word for word in phrase if word != END] for phrase in phrases[possible].tolist()]
        for phrases, possible in zip(ended.cpu(), ended_scores.isfinite().cpu(), strict=True)
    ]


def _match(queries: Tensor, keys: Tensor, encoding: Encoding) -> Tensor:
    """Score each position. Unscaled, the scores swing too far for the network to settle."""
    scores: Tensor = queries @ keys.mT * HIDDEN_SIZE**-0.5
    return scores.masked_fill((encoding.words == PADDING)[:, None], IMPOSSIBLE)


def _next_words(network: Network, encoding: Encoding, step: Step) -> Tensor:
    """Give the log-probability of each word, generated or copied from any of its positions."""
    generated, copied = network.log_probabilities(step.readout, step.copy_scores)
    unknown_words = max(0, int(encoding.words.max()) + 1 - generated.shape[-1])
    positions = encoding.words[:, None].expand_as(copied)
    return pad(generated.exp(), (0, unknown_words)).scatter_add_(-1, positions, copied.exp()).log_()


def _best(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    best = scores.topk(min(count, scores.shape[1]))
    return best.values, best.indices


def _select(values: Tensor, phrases: Tensor) -> Tensor:
    return values.take_along_dim(phrases[..., None], 1)
