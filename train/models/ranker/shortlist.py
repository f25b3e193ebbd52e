"""The likeliest candidates of a text, and what the second trees see of each beside its features.

The first trees judge each candidate alone, so they like `neural`, `neural network` and `deep neural
network` together. The second know what the first thought of each one's rivals.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kpcorpus.train.models.ranker.contexts import WordsInContext
from kpcorpus.train.models.ranker.features import Candidates, Columns
from kpcorpus.train.models.ranker.frequencies import Floats, Frequencies, Numbers
from kpcorpus.train.models.ranker.index import Phrase, Text, root
from kpcorpus.train.models.ranker.reading import Reading

_PRESENT, _ABSENT = 60, 20


def shortlist(reading: Reading, chances: Floats, words: WordsInContext) -> tuple[Numbers, Columns]:
    """The places of the likeliest candidates, and all columns for those."""
    text, frequencies, candidates, columns, meanings = reading
    rows = likeliest(np.argsort(-chances, kind="stable"), columns)
    phrases = list(candidates)
    best = {phrases[row]: candidates[phrases[row]] for row in rows}
    chances = chances[rows].clip(1e-9, 1 - 1e-6)
    return rows, (
        {name: values[rows] for name, values in columns.items()}
        | _against_rivals(best, chances, len(text.words))
        | _in_context(best, text, words)
        | _in_keyphrase_lists(best, chances, text, frequencies)
        | (meanings.against_rivals(rows, chances) if meanings else {})
    )


def likeliest(order: Numbers, columns: Columns) -> Numbers:
    """Of candidates in this order, the first that are in the abstract, then the first others."""
    present = columns["count"][order] > 0
    return np.concatenate([order[present][:_PRESENT], order[~present][:_ABSENT]])


def _in_keyphrase_lists(
    candidates: Candidates, chances: Floats, text: Text, frequencies: Frequencies
) -> Columns:
    """How often training's authors listed a candidate with the likely ones, or used its pairs."""
    together = frequencies.assigned_together(frequencies.number_assigned(candidates))
    assigned = together.diagonal().copy()
    np.fill_diagonal(together, 0)
    implied = together / (assigned + 2) * chances

    def times_assigned(words: Sequence[str]) -> Floats:
        numbers = [frequencies.lexicon.pair_numbers.get(pair, 0) for pair in pairwise(words)]
        return np.asarray(frequencies.pairs_assigned[numbers])

    inside = [times_assigned(phrase).tolist() or [-1] for phrase in candidates]
    across = times_assigned(["", *text.words, ""]).tolist()
    edges = [
        max(
            (across[at + n] for at in positions for n in (0, len(phrase)) if text.joins(at + n)),
            default=0,
        )
        for phrase, positions in candidates.items()
    ]
    return {
        "most_implied": implied.max(axis=1),
        "all_implied": implied.sum(axis=1),
        "implies": together @ chances / (assigned + 2),
        "min_pair_assigned": np.array(list(map(min, inside))),
        "max_pair_assigned": np.array(list(map(max, inside))),
        "edge_pair_assigned": np.array(edges),
    }


def _against_rivals(candidates: Candidates, chances: Floats, length: int) -> Columns:
    occurs = np.array(list(map(bool, candidates.values())))
    strengths = chances * occurs
    covers = np.zeros((len(candidates), length), np.float32)
    for row, (phrase, positions) in enumerate(candidates.items()):
        for position in positions:
            covers[row, position : position + len(phrase)] = 1
    has_root = _roots_of(list(candidates))
    overlaps, shared = _shares(covers), _shares(has_root)
    within, around = shared == 1, shared.T == 1  # the row's roots are all the column's, or reverse
    support = has_root * (strengths @ has_root)  # for each root, of all the phrases that have it
    columns = {
        "odds": np.log(chances / (1 - chances)),
        "rank": (strengths > chances[:, None]).sum(axis=1),
        "share_of_best": chances / chances.max(),
        "expected": np.full(len(chances), strengths.sum()),
        "absent_rivals": shared @ (chances * ~occurs),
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
        columns[f"best_{name}"] = (related * strengths).max(axis=1) / chances
        columns[f"all_{name}"] = related @ strengths
    return columns


def _roots_of(phrases: Sequence[Phrase]) -> Floats:
    """Phrases by roots."""
    numbers: dict[str, int] = {}
    own = [[numbers.setdefault(root(word), len(numbers)) for word in each] for each in phrases]
    matrix = np.zeros((len(phrases), len(numbers)), np.float32)
    for row, columns in enumerate(own):
        matrix[row, columns] = 1
    return matrix


def _shares(parts: Floats) -> Floats:
    """For each row, the share of its parts that each other row also has."""
    shares: Floats = parts @ parts.T / parts.sum(axis=1, keepdims=True).clip(min=1)
    np.fill_diagonal(shares, 0)
    return shares


def _in_context(candidates: Candidates, text: Text, words: WordsInContext) -> Columns:
    """Of a phrase that is not in the text, these are missing."""
    counts = np.array(list(map(len, candidates.values())))
    owners = np.repeat(np.arange(len(counts)), counts)
    starts = np.array([at for positions in candidates.values() for at in positions], dtype=np.intp)
    lengths = np.repeat(list(map(len, candidates)), counts)
    lasts = starts + lengths - 1

    def mean(values: Any) -> NDArray[Any]:
        sums = np.bincount(owners, values, len(counts))
        return np.where(counts > 0, sums / counts.clip(min=1), np.nan)

    def variety(values: Sequence[object]) -> NDArray[Any]:
        distinct = set(zip(owners.tolist(), values, strict=True))
        return np.bincount([owner for owner, _ in distinct], minlength=len(counts))

    def weakest_link(values: Floats) -> NDArray[Any]:
        listed = values.tolist()
        spans = zip(starts.tolist(), lasts.tolist(), strict=True)
        return mean([min(listed[start + 1 : last + 1], default=-1) for start, last in spans])

    sentences = np.cumsum(["." in gap for gap in text.gaps])
    capitals = np.array([text.written[start:end].isupper() for start, end in text.spans])
    vocabulary = set(text.words)
    initials = ["".join(word[0] for word in phrase) for phrase in candidates]
    columns = {
        "letters": np.array([sum(map(len, phrase)) for phrase in candidates]),
        "abbreviated": np.array(
            [len(each) > 1 and not vocabulary.isdisjoint((each, f"{each}s")) for each in initials]
        ),
        "in_capitals": mean(capitals[starts] & capitals[lasts]),
        "first_sentence": np.array([sentences[at[0]] if at else -1 for at in candidates.values()]),
        "mean_sentence": mean(sentences[starts] / sentences[-1]),
        "sentences": variety(sentences[starts].tolist()),
        # A phrase that always has one neighbour is part of a longer one.
        "words_before": variety([text.words[at - 1] if text.joins(at) else at for at in starts]),
        "words_after": variety([text.words[at] if text.joins(at) else at for at in lasts + 1]),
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
        columns |= {f"{name}_class_{n}": mean(values) for n, values in enumerate(classes.T)}
    return columns
