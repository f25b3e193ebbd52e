"""CopyRNN's network and beam search: a GRU encoder, and a GRU decoder that attends and copies.

Decoder tensors have the shape (documents, phrases, ...). All the phrases of a document, be they
targets or beams, read one encoding of it, which is therefore computed and stored once.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

PADDING, UNKNOWN, START, END = range(4)
EMBEDDING_SIZE, HIDDEN_SIZE, DROPOUT = 150, 300, 0.5
IMPOSSIBLE = -1e4  # a score that softmax turns into 0; -inf would give NaN gradients
MAX_PHRASE_WORDS = 6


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
        """The decoder at the start of a phrase, which all of a document's phrases share."""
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
        """Of generating each word and of copying each position, which compete in one softmax."""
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
    """The summed negative log-likelihood of `phrases`: (documents, phrases, words)."""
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
    """Up to `beams` phrases for each document, as word ids, the likeliest first."""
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
    """A score for each position. Unscaled, the scores swing too far for the network to settle."""
    scores: Tensor = queries @ keys.mT * HIDDEN_SIZE**-0.5
    return scores.masked_fill((encoding.words == PADDING)[:, None], IMPOSSIBLE)


def _next_words(network: Network, encoding: Encoding, step: Step) -> Tensor:
    """The log-probability of each word, generated or copied from any of its positions."""
    generated, copied = network.log_probabilities(step.readout, step.copy_scores)
    unknown_words = max(0, int(encoding.words.max()) + 1 - generated.shape[-1])
    positions = encoding.words[:, None].expand_as(copied)
    return pad(generated.exp(), (0, unknown_words)).scatter_add_(-1, positions, copied.exp()).log_()


def _best(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    best = scores.topk(min(count, scores.shape[1]))
    return best.values, best.indices


def _select(values: Tensor, phrases: Tensor) -> Tensor:
    return values.take_along_dim(phrases[..., None], 1)
