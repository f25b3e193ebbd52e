"""SingleRank and MultipartiteRank, which weigh candidates by PageRank."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from kpcorpus.errors import needs_extra
from kpcorpus.train.models.noun_phrases import Candidate, Document, NounPhraseBaseline, Weights

with needs_extra("baselines"):
    from scipy import sparse
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

_DAMPING = 0.85
_PAGERANK_STEPS = 100  # the error falls to 0.85 ** 100
_WINDOW = 10  # words that SingleRank links
_TOPIC_DISTANCE = 0.74  # candidates that share over a quarter of their stems form a topic
_FIRST_MENTION_BOOST = 1.1
_MAX_GRAPH_CANDIDATES = 2_000  # the graph is dense, so a book keeps its most frequent ones


class SingleRank(NounPhraseBaseline):
    """Wan and Xiao 2008: the sum of a phrase's words' PageRank in the co-occurrence graph."""

    @staticmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        for document in documents:
            content = [(at, word.stem) for at, word in enumerate(document.words) if word.tag != "-"]
            nodes = {stem: node for node, stem in enumerate(dict.fromkeys(s for _, s in content))}
            links = [
                (nodes[stem], nodes[other])
                for index, (at, stem) in enumerate(content)
                for later, other in content[index + 1 : index + _WINDOW]
                if later - at < _WINDOW and other != stem
            ]
            ends = np.array(links, dtype=np.int64).reshape(-1, 2).T
            graph = sparse.coo_array((np.ones(len(links)), tuple(ends)), shape=(len(nodes),) * 2)
            rank = _pagerank(graph + graph.T)
            yield np.array(
                [sum(rank[nodes[stem]] for stem in c.stems) for c in document.candidates]
            )


class MultipartiteRank(NounPhraseBaseline):
    """Boudin 2018: PageRank over candidates, linked across topics by how near they occur."""

    @staticmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        for document in documents:
            counts = np.array([len(candidate.positions) for candidate in document.candidates])
            kept = np.sort(np.argsort(-counts, kind="stable")[:_MAX_GRAPH_CANDIDATES])
            weights = np.zeros(len(counts))
            if len(kept) > 1:
                weights[kept] = _pagerank(
                    _multipartite_graph([document.candidates[i] for i in kept])
                )
            yield weights


def _multipartite_graph(candidates: list[Candidate]) -> Weights:
    topics = _topics(candidates)
    closeness = _closeness(candidates) * (topics[:, None] != topics[None, :])
    graph: Weights = closeness.copy()
    for topic in np.unique(topics):
        # A topic's first candidate is promoted with the links of its others.
        first, *others = np.flatnonzero(topics == topic)
        boost = _FIRST_MENTION_BOOST * math.exp(1 / (1 + candidates[first].positions[0]))
        graph[:, first] += boost * closeness[:, others].sum(axis=1)
    return graph


def _topics(candidates: list[Candidate]) -> NDArray[np.int32]:
    stems = dict.fromkeys(stem for candidate in candidates for stem in candidate.stems)
    columns = {stem: column for column, stem in enumerate(stems)}
    has_stem = sparse.lil_array((len(candidates), len(columns)))
    for row, candidate in enumerate(candidates):
        has_stem[row, [columns[stem] for stem in candidate.stems]] = 1
    shared = (has_stem @ has_stem.T).toarray()
    sizes = shared.diagonal()
    jaccard_distance = 1 - shared / (sizes[:, None] + sizes[None, :] - shared)
    tree = linkage(squareform(jaccard_distance, checks=False), method="average")
    return np.asarray(fcluster(tree, _TOPIC_DISTANCE, criterion="distance"))


def _closeness(candidates: list[Candidate]) -> Weights:
    """Sum, for each two candidates, 1 / gap over all pairs of their occurrences."""
    counts = [len(candidate.positions) for candidate in candidates]
    owners = np.repeat(np.arange(len(candidates)), counts)
    starts = np.concatenate([candidate.positions for candidate in candidates])
    lasts = starts + np.repeat([len(candidate.stems) - 1 for candidate in candidates], counts)
    closeness = np.zeros((len(candidates), len(candidates)))
    for owner, start, last in zip(owners, starts, lasts, strict=True):
        gaps = np.maximum(starts - last, start - lasts).clip(min=1)
        closeness[owner] += np.bincount(owners, 1 / gaps)
    return closeness


def _pagerank(graph: Weights | sparse.sparray) -> Weights:
    """Rank the nodes of a graph, in which `graph[i, j]` is the weight of the link from i to j."""
    outgoing = np.asarray(graph.sum(axis=1), dtype=np.float64)
    share = np.divide(1, outgoing, out=np.zeros_like(outgoing), where=outgoing > 0)
    incoming = graph.T
    rank = np.ones_like(outgoing)
    for _ in range(_PAGERANK_STEPS):
        rank = 1 - _DAMPING + _DAMPING * (incoming @ (rank * share))
    return rank
