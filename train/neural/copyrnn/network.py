"""The network: a bidirectional GRU encoder, and a GRU decoder that attends and copies.

Decoder tensors have the shape (documents, phrases, ...). All the phrases of a document, be they
targets or beams, read one encoding of it, which is therefore computed and stored once.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kpcorpus.train.neural.copyrnn.vocabulary import PADDING, START, UNKNOWN

EMBEDDING_SIZE, HIDDEN_SIZE, DROPOUT = 150, 300, 0.5
IMPOSSIBLE = -1e4  # a score that softmax turns into 0; -inf would give NaN gradients


class Memory(NamedTuple):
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

    def encode(self, words: Tensor) -> Memory:
        # Two GRUs over mirrored inputs ignore padding, as one bidirectional GRU over a packed
        # sequence would, whose backward pass is far slower on a CPU.
        lengths = (words != PADDING).sum(1, keepdim=True)
        mirror = (lengths - 1 - torch.arange(words.shape[1], device=words.device)).clamp(min=0)
        embedded = self._embed(words)
        rightward, _ = self.rightward(embedded)
        leftward, _ = self.leftward(embedded.take_along_dim(mirror[..., None], 1))
        states = torch.cat([rightward, leftward.take_along_dim(mirror[..., None], 1)], -1)
        return Memory(words, states, self.attention(states), self.copying(states).tanh())

    def first_step(self, memory: Memory) -> Step:
        """The decoder at the start of a phrase, which all of a document's phrases share."""
        real = (memory.words != PADDING)[..., None]
        summary = (memory.states * real).sum(1, keepdim=True) / real.sum(1, keepdim=True)
        start = torch.full_like(memory.words[:, :1], START)
        return self._advance(memory, self.bridge(summary).tanh(), start, torch.zeros_like(summary))

    def next_step(self, memory: Memory, step: Step, words: Tensor) -> Step:
        """Read the word just written, and the places that it may have been copied from."""
        places = memory.words[:, None] == words[..., None]
        weights = step.copy_scores.masked_fill(~places, IMPOSSIBLE).softmax(-1) * places
        return self._advance(memory, step.state, words, weights @ memory.states)

    def log_probabilities(self, readout: Tensor, copy_scores: Tensor) -> tuple[Tensor, Tensor]:
        """Of generating each word and of copying each position, which compete in one softmax."""
        scores = torch.cat([self.generating(readout), copy_scores], -1).float().log_softmax(-1)
        size = self.generating.out_features
        return scores[..., :size], scores[..., size:]

    def _advance(self, memory: Memory, state: Tensor, words: Tensor, copied: Tensor) -> Step:
        inputs = torch.cat([self._embed(words), copied], -1)
        state = self.decoder(inputs.flatten(0, 1), state.flatten(0, 1)).unflatten(0, words.shape)
        context = _match(state, memory.attention_keys, memory).softmax(-1) @ memory.states
        readout = self.readout(torch.cat([state, context], -1)).tanh()
        return Step(state, self.dropout(readout), _match(readout, memory.copy_keys, memory))

    def _embed(self, words: Tensor) -> Tensor:
        known = words.masked_fill(words >= self.embedding.num_embeddings, UNKNOWN)
        embedded: Tensor = self.dropout(self.embedding(known))
        return embedded


def _match(queries: Tensor, keys: Tensor, memory: Memory) -> Tensor:
    """A score for each position. Unscaled, the scores swing too far for the network to settle."""
    scores: Tensor = queries @ keys.mT * HIDDEN_SIZE**-0.5
    return scores.masked_fill((memory.words == PADDING)[:, None], IMPOSSIBLE)


def phrase_loss(network: Network, source: Tensor, phrases: Tensor) -> Tensor:
    """The summed negative log-likelihood of `phrases`: (documents, phrases, words)."""
    memory = network.encode(source)
    steps = [Step(*(part.expand(-1, phrases.shape[1], -1) for part in network.first_step(memory)))]
    for words in phrases.unbind(-1)[:-1]:
        steps.append(network.next_step(memory, steps[-1], words))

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
