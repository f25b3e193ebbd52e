"""Which differences in a table are significant, once all of its comparisons are allowed for.

Each pair of systems gets a paired randomisation test, in which every document's two scores are
swapped or not by chance. A difference is then judged against the largest one that chance gives
anywhere in the table (Westfall and Young 1993). Unlike Holm's, this correction never asks for a
smaller p-value than the number of draws can give.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from kpcorpus.train.scoring.metrics import Table, corpus_scores
from kpcorpus.train.scoring.protocols import Protocol

DRAWS = 2000
LEVEL = 0.05
_DRAWS_AT_ONCE = 100
_ROUNDING = 1e-9

Figures = tuple[Sequence[int], Sequence[int]]  # the places of some kinds, and of their metrics


def corrected_p_values(
    tests: Mapping[str, Mapping[str, Table]], figures: Figures, protocol: Protocol
) -> dict[tuple[str, frozenset[str]], Table]:
    """From documents' scores by test set and system, to p-values by test set and pair."""
    random = np.random.RandomState(0)
    observed = {}
    largest = np.zeros(DRAWS)
    for test, systems in tests.items():
        for pair, differences in _differences(systems, protocol, random):
            real, *by_chance = np.abs(differences[:, *figures])
            spread = np.sqrt(np.square(by_chance).mean(axis=0)).clip(min=_ROUNDING)
            observed[test, pair] = real / spread
            largest = np.maximum(largest, (by_chance / spread).max(axis=1))
    return {
        key: ((largest[:, None] >= sizes - _ROUNDING).sum(axis=0) + 1) / (DRAWS + 1)
        for key, sizes in observed.items()
    }


def _differences(
    systems: Mapping[str, Table], protocol: Protocol, random: np.random.RandomState
) -> Iterator[tuple[frozenset[str], Table]]:
    """For each pair, the real difference and then that of each draw."""
    if len(systems) < 2:
        return
    documents = np.stack(list(systems.values()), axis=1)
    count = len(documents)
    means = documents.mean(axis=0)
    signed = [means[None]]
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        signs = random.choice([-1.0, 1.0], size=(_DRAWS_AT_ONCE, count))
        signed.append(np.tensordot(signs / count, documents, axes=1))
    draws = np.concatenate(signed)
    for (one, first), (other, second) in combinations(enumerate(systems), 2):
        middle, half = (means[one] + means[other]) / 2, (draws[:, one] - draws[:, other]) / 2
        ours, theirs = (corpus_scores(middle + sign * half, protocol) for sign in (1, -1))
        yield frozenset((first, second)), ours - theirs
