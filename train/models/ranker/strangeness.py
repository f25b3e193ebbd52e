"""Caution with a text that is unlike the training set, whose authors may have other habits.

The constants were chosen on Krapivin and SemEval, for a ranker that had learned from Papyrus. It
was too sure there, above all of single words and of phrases that the text lacks.
"""

import numpy as np
from scipy.special import expit, logit

from kpcorpus.train.models.ranker.frequencies import Floats
from kpcorpus.train.models.ranker.reading import Reading

_FAMILIAR, _STRANGE = 0.6, 0.25  # times the usual familiarity
_FLATTENING, _PIVOT = 0.2, -2.2  # log-odds move so far towards the pivot
_LENGTH_BONUS, _USUAL_LENGTH = 0.7, 0.7  # in log-odds, by the base 2 logarithm of a phrase's words
_ABSENT_PENALTY = 1.0
_KNOWN_LANGUAGE = 0.85  # the share of a text's words that training knows


def familiarity(reading: Reading, chances: Floats) -> float:
    """A text's similarity to its nearest in training, times its expected known keyphrases."""
    columns = reading.columns
    return float(columns["similarity"][0] * chances[columns["assigned"] > 0].sum())


def strangeness(reading: Reading, chances: Floats, usual: float) -> float:
    """From 0 to 1, given the `usual` familiarity of held-out training rows, or 0 if unknown."""
    if not usual:
        return 0
    return float(np.interp(familiarity(reading, chances) / usual, (_STRANGE, _FAMILIAR), (1, 0)))


def cautious(reading: Reading, chances: Floats, strange: float) -> Floats:
    columns, odds = reading.columns, logit(chances.clip(1e-9, 1 - 1e-6))
    shifts = _FLATTENING * (_PIVOT - odds)
    if columns["known"][0] > _KNOWN_LANGUAGE:  # in another, there are no statistics to mislead
        shifts += _LENGTH_BONUS * (np.log2(columns["words"].clip(max=3)) - _USUAL_LENGTH)
    shifts = np.where(columns["count"] > 0, shifts, -_ABSENT_PENALTY)
    return np.asarray(expit(odds + strange * shifts))
