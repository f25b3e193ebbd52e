"""A text's likeliest candidates, and the features that only the reranker has of each.

The first stage scores each candidate alone, so it likes `neural`, `neural network` and `deep neural
network` together. The reranker knows how the first stage scored each one's competitors.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.models.ranker.contexts import WordsInContext
from kpcorpus.train.models.ranker.embeddings import EmbeddedText, Embeddings
from kpcorpus.train.models.ranker.features import Candidates, Features, featurize, find_candidates
from kpcorpus.train.models.ranker.index import Floats, Frequencies, Numbers, Phrase, Text

_PRESENT, _ABSENT = 60, 20


class Featurized(NamedTuple):
    """A text's candidates with their features, as the first stage takes them."""

    candidates: Candidates
    features: Features
    frequencies: Frequencies
    embedded: EmbeddedText | None

    @classmethod
    def of(cls, text: Text, frequencies: Frequencies, embeddings: Embeddings | None) -> Self | None:
        """Find and describe a text's candidates, or give None if it has none."""
        votes = frequencies.votes(text)
        if not (candidates := find_candidates(text, frequencies, votes)):
            return None
        features = featurize(candidates, frequencies, votes)
        embedded = EmbeddedText(candidates, embeddings) if embeddings else None
        if embedded:
            features |= embedded.features()
        return cls(candidates, features, frequencies, embedded)

    @property
    def text(self) -> Text:
        return self.candidates.text

    def likeliest(self, order: Numbers) -> Numbers:
        """Take from a ranking its first candidates in the abstract, and then its first others."""
        present = self.features["count"][order] > 0
        return np.concatenate([order[present][:_PRESENT], order[~present][:_ABSENT]])


def shortlist(
    found: Featurized, probabilities: Floats, words: WordsInContext
) -> tuple[Numbers, Features]:
    """Give the rows of the likeliest candidates, and the reranker's features for those."""
    rows = found.likeliest(np.argsort(-probabilities, kind="stable"))
    best, probabilities = found.candidates.subset(rows), probabilities[rows].clip(1e-9, 1 - 1e-6)
    return rows, (
        {name: values[rows] for name, values in found.features.items()}
        | _from_competitors(best, probabilities)
        | _from_context(best, words)
        | _from_keyphrase_lists(best, probabilities, found.frequencies)
        | (found.embedded.shortlist_features(rows, probabilities) if found.embedded else {})
    )


def _from_competitors(candidates: Candidates, probabilities: Floats) -> Features:
    occurs = candidates.counts > 0
    strengths = probabilities * occurs
    covers = np.zeros((len(candidates), len(candidates.text.words)), np.float32)
    for row, start, end in zip(candidates.owners, candidates.starts, candidates.ends, strict=True):
        covers[row, start:end] = 1
    has_root = _root_matrix(candidates.roots)
    overlaps, shared = _shares(covers), _shares(has_root)
    within, around = shared == 1, shared.T == 1  # the row's roots are all the column's, or reverse
    support = has_root * (strengths @ has_root)  # for each root, of all the phrases that have it
    features = {
        "odds": np.log(probabilities / (1 - probabilities)),
        "rank": (strengths > probabilities[:, None]).sum(axis=1),
        "share_of_best": probabilities / probabilities.max(),
        "expected": np.full(len(candidates), strengths.sum()),
        "absent_rivals": shared @ (probabilities * ~occurs),
        "max_support": support.max(axis=1) - strengths,
        "min_support": np.where(has_root, support, np.inf).min(axis=1) - strengths,
    }
    for name, related in (
        ("wider", within & ~around),
        ("narrower", around & ~within),
        ("alike", within & around),
        ("overlapping", overlaps),
        ("sharing", shared),
    ):
        features[f"best_{name}"] = (related * strengths).max(axis=1) / probabilities
        features[f"all_{name}"] = related @ strengths
    return features


def _root_matrix(phrases: Sequence[Phrase]) -> Floats:
    """Mark, in a matrix of phrases by roots, the roots that each phrase has."""
    numbers: dict[str, int] = {}
    own = [[numbers.setdefault(root, len(numbers)) for root in roots] for roots in phrases]
    matrix = np.zeros((len(phrases), len(numbers)), np.float32)
    for row, columns in enumerate(own):
        matrix[row, columns] = 1
    return matrix


def _shares(parts: Floats) -> Floats:
    """Give, for each row, the share of its parts that each other row also has."""
    shares: Floats = parts @ parts.T / parts.sum(axis=1, keepdims=True).clip(min=1)
    np.fill_diagonal(shares, 0)
    return shares


def _from_context(candidates: Candidates, words: WordsInContext) -> Features:
    """Describe where each phrase occurs. An absent one gets missing values."""
    text, starts, lasts = candidates.text, candidates.starts, candidates.ends - 1

    def mean(values: Any) -> NDArray[Any]:
        return candidates.mean(values, if_absent=np.nan)

    def variety(values: Sequence[object]) -> NDArray[Any]:
        distinct = set(zip(candidates.owners.tolist(), values, strict=True))
        return np.bincount([owner for owner, _ in distinct], minlength=len(candidates))

    def weakest_link(values: Floats) -> NDArray[Any]:
        listed = values.tolist()
        spans = zip(starts.tolist(), lasts.tolist(), strict=True)
        return mean([min(listed[start + 1 : last + 1], default=-1) for start, last in spans])

    sentences = np.cumsum(text.gaps_with("."))
    capitals = np.array([text.written[start:end].isupper() for start, end in text.spans])
    vocabulary = set(text.words)
    initials = ["".join(word[0] for word in phrase) for phrase in candidates.phrases]
    features = {
        "letters": np.array([sum(map(len, phrase)) for phrase in candidates.phrases]),
        "abbreviated": np.array(
            [len(each) > 1 and not vocabulary.isdisjoint((each, f"{each}s")) for each in initials]
        ),
        "in_capitals": mean(capitals[starts] & capitals[lasts]),
        "first_sentence": np.where(candidates.counts > 0, sentences[candidates.firsts], -1),
        "mean_sentence": mean(sentences[starts] / sentences[-1]),
        "sentences": variety(sentences[starts].tolist()),
        # A phrase that always has one neighbour is part of a longer one.
        "words_before": variety([text.words[at - 1] if text.joins[at] else at for at in starts]),
        "words_after": variety([text.words[at] if text.joins[at] else at for at in lasts + 1]),
        "pair_count": weakest_link(words.pair_counts),
        "follows": weakest_link(words.follows),
        "precedes": weakest_link(words.precedes),
        "tie_before": mean(words.precedes[starts]),
        "tie_after": mean(np.append(words.follows, 0)[lasts + 1]),
    }
    for name, classes in (
        ("first", words.classes[starts]),
        ("last", words.classes[lasts]),
        ("before", words.classes_before[starts]),
        ("after", words.classes_after[lasts]),
    ):
        features |= {f"{name}_class_{n}": mean(values) for n, values in enumerate(classes.T)}
    return features


def _from_keyphrase_lists(
    candidates: Candidates, probabilities: Floats, frequencies: Frequencies
) -> Features:
    """Count how often authors listed a candidate with the likely ones, or used its bigrams."""
    together = frequencies.assigned_together(frequencies.number_assigned(candidates.phrases))
    assigned = together.diagonal().copy()
    np.fill_diagonal(together, 0)
    implied = together / (assigned + 2) * probabilities

    def times_assigned(words: Sequence[str]) -> Floats:
        numbers = [frequencies.lexicon.pair_numbers.get(pair, 0) for pair in pairwise(words)]
        return np.asarray(frequencies.pairs_assigned[numbers])

    inside = [times_assigned(phrase).tolist() or [-1] for phrase in candidates.phrases]
    across = times_assigned(["", *candidates.text.words, ""]) * candidates.text.joins
    at_edges = np.zeros(len(candidates))
    for gaps in (candidates.starts, candidates.ends):
        np.maximum.at(at_edges, candidates.owners, across[gaps])
    return {
        "most_implied": implied.max(axis=1),
        "all_implied": implied.sum(axis=1),
        "implies": together @ probabilities / (assigned + 2),
        "min_pair_assigned": np.array(list(map(min, inside))),
        "max_pair_assigned": np.array(list(map(max, inside))),
        "edge_pair_assigned": at_edges,
    }
