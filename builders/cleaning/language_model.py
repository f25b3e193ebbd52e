"""py3langid's model, applied to many short texts at once.

The library walks its automaton byte by byte in Python and scores one text a call, which would
take most of a build's time. Here NumPy does both, in whole numbers, so that every machine agrees.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]

_LONGEST_FEATURE = 6  # bytes: the automaton's state depends on no more than these
_STEPS_PER_NAT = 16  # the model's log-probabilities, from -15 to 0, then fit in a byte
_MAX_BYTES = 250  # read of each text, so that its costs add up within 16 bits


@dataclass(frozen=True)
class LanguageModel:
    labels: list[str]  # one for each column of scores; a language with two scripts has two
    _transitions: NDArray[np.uint32]
    _transition_offsets: NDArray[np.intp]
    _features: NDArray[np.intp]
    _costs: NDArray[np.uint8]

    def scores(self, texts: Sequence[str]) -> Scores:
        """The log-likelihood of each short text (row) in each language (column), caseless."""
        # No feature holds a zero byte, so none spans two texts.
        encoded = [f"\0 {text.lower()} ".encode(errors="replace")[:_MAX_BYTES] for text in texts]
        costs = self._costs.take(self._features_at(b"".join(encoded)), axis=0)
        starts = list(accumulate(map(len, encoded[:-1]), initial=0))
        # Adding four columns at a time, as one 64-bit number, is four times as fast.
        totals = np.add.reduceat(costs.astype(np.uint16).view(np.uint64), starts).view(np.uint16)
        return totals[:, : len(self.labels)] / -_STEPS_PER_NAT

    def _features_at(self, text: bytes) -> NDArray[np.intp]:
        """The longest feature that ends at each byte, by reading up to all of them in step."""
        letters = np.frombuffer(bytes(_LONGEST_FEATURE - 1) + text, np.uint8).astype(np.intp)
        states = np.zeros(len(text), np.uint32)
        for back in range(_LONGEST_FEATURE):
            offsets = self._transition_offsets.take(states)
            offsets += letters[back : back + len(text)]
            states = self._transitions.take(offsets)
        return self._features.take(states)


@cache
def language_model() -> LanguageModel:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    likelihoods, _, labels, transitions, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    # A last row of zeros is what the automaton's -1, "no feature here", picks.
    costs = np.zeros((len(likelihoods) + 1, len(labels) + -len(labels) % 4), np.uint8)
    costs[:-1, : len(labels)] = _cost_of_each_half_float()[likelihoods.view(np.uint16)]
    offsets = np.asarray(rows, np.intp) * 256
    return LanguageModel(labels, np.array(transitions), offsets, np.asarray(features), costs)


def _cost_of_each_half_float() -> NDArray[np.uint8]:
    """Looking the 65,536 values up is much quicker than arithmetic on 14 million of them."""
    values = np.nan_to_num(np.arange(2**16, dtype=np.uint16).view(np.float16)).astype(np.float32)
    return np.rint(values * -_STEPS_PER_NAT).clip(0, 255).astype(np.uint8)
