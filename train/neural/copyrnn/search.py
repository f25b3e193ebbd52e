"""Beam search for a document's likeliest phrases."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from kpcorpus.train.neural.copyrnn.network import Memory, Network, Step
from kpcorpus.train.neural.copyrnn.vocabulary import END

MAX_PHRASE_WORDS = 6


def likeliest_phrases(network: Network, source: Tensor, beams: int) -> list[list[list[int]]]:
    """Up to `beams` phrases for each document, as word ids, the likeliest first."""
    memory = network.encode(source)
    step = network.first_step(memory)
    scores = torch.zeros(len(source), 1, device=source.device)
    prefixes = source.new_zeros(len(source), 1, 0)
    ended_scores, ended = scores[:, :0], source.new_zeros(len(source), 0, MAX_PHRASE_WORDS)

    for length in range(MAX_PHRASE_WORDS + 1):
        continued = scores[..., None] + _next_words(network, memory, step)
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
        step = network.next_step(memory, Step(*(_select(part, parents) for part in step)), words)

    return [
        [[word for word in phrase if word != END] for phrase in phrases[possible].tolist()]
        for phrases, possible in zip(ended.cpu(), ended_scores.isfinite().cpu(), strict=True)
    ]


def _next_words(network: Network, memory: Memory, step: Step) -> Tensor:
    """The log-probability of each word, generated or copied from any of its positions."""
    generated, copied = network.log_probabilities(step.readout, step.copy_scores)
    unknown_words = max(0, int(memory.words.max()) + 1 - generated.shape[-1])
    positions = memory.words[:, None].expand_as(copied)
    return pad(generated.exp(), (0, unknown_words)).scatter_add_(-1, positions, copied.exp()).log_()


def _best(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    best = scores.topk(min(count, scores.shape[1]))
    return best.values, best.indices


def _select(values: Tensor, phrases: Tensor) -> Tensor:
    return values.take_along_dim(phrases[..., None], 1)
