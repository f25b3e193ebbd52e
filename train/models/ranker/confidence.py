"""From the trees' chances to a list that a person can use: no variants, no guesses, true odds."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import stems, tokens
from kpcorpus.train.models.ranker.frequencies import NEIGHBOURS, Floats
from kpcorpus.train.models.ranker.index import Phrase
from kpcorpus.train.models.ranker.reading import Reading
from kpcorpus.train.models.ranker.shortlist import likeliest

_FILE = "calibration.json"
_MIN_LIKENESS = 0.2
_HIGHEST_FLOOR = 0.15
_PRIOR = 2.0  # how firmly a few rows leave the trees' own chances as they are


class Choice(NamedTuple):
    phrase: Phrase
    positions: list[int]
    present: bool  # in the abstract
    chance: float


def choices(reading: Reading, chances: Floats, language: str) -> list[Choice]:
    """The likeliest candidates, best first. Of a phrase's variants, the best stands for all.

    A phrase whose words the text lacks is kept only if a training text like this one had it.
    Votes alone would not do, since even a text that is like no other has nearest neighbours.
    """
    candidates, columns = reading.candidates, reading.columns
    grounded = (columns["min_root_count"] > 0) | (columns["likeness"] >= _MIN_LIKENESS)
    order = np.argsort(-chances, kind="stable")
    rows, present = likeliest(order[grounded[order]], columns), columns["count"] > 0
    phrases = list(candidates)
    best: dict[Phrase, Choice] = {}
    for row in sorted(rows, key=lambda row: -chances[row]):
        phrase = phrases[row]
        choice = Choice(phrase, candidates[phrase], bool(present[row]), float(chances[row]))
        best.setdefault(_variant_key(phrase, language), choice)
    return list(best.values())


def without_guesses(found: Sequence[Choice], documents: int) -> list[Choice]:
    """Drop the unlikely phrases that are not in the text, the more so the fewer `documents` taught.

    Each of a few documents is a neighbour of most texts, so its keyphrases would go to them all.
    """
    floor = min(NEIGHBOURS / documents, _HIGHEST_FLOOR)
    return [choice for choice in found if choice.positions or choice.chance >= floor]


def are_right(found: Sequence[Choice], example: Example) -> list[bool]:
    """Whether the authors gave each choice, or a variant of it."""
    forms = (tokens(form) for variants in example.variants for form in variants)
    gold = {_variant_key(form, example.language) for form in forms}
    return [_variant_key(choice.phrase, example.language) in gold for choice in found]


def _variant_key(words: Iterable[str], language: str) -> Phrase:
    """Variants differ only in case, accents, punctuation and their words' endings."""
    return tuple(
        "".join(
            letter
            for letter in unicodedata.normalize("NFD", stem)
            if not "\u0300" <= letter <= "\u036f"
        ).removesuffix("s")
        for stem in stems(words, language)
    )


class Calibration(msgspec.Struct, frozen=True):
    """Platt's scaling: a slope and a shift of the log-odds, for each kind of phrase."""

    present: tuple[float, float]
    absent: tuple[float, float]
    usual_familiarity: float = 0  # left at 0 for a small training set, to which all texts are new

    @classmethod
    def of(cls, found: Sequence[Choice], right: Sequence[bool], usual: float = 0) -> Self:
        """Fit it to choices for rows that the trees did not learn from."""
        odds, labels = _odds(found), np.array(right, bool)
        present = np.array([choice.present for choice in found], bool)
        lines = [_fitted(odds[kind], labels[kind]) for kind in (present, ~present)]
        return cls(lines[0], lines[1], usual)

    def applied(self, found: Sequence[Choice]) -> list[Choice]:
        """The choices with their chances corrected, best first."""
        corrected = []
        for choice, odds in zip(found, _odds(found), strict=True):
            slope, shift = self.present if choice.present else self.absent
            corrected.append(choice._replace(chance=float(expit(slope * odds + shift))))
        return sorted(corrected, key=lambda choice: -choice.chance)

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=cls)


def _odds(found: Sequence[Choice]) -> Floats:
    return np.asarray(logit(np.clip([choice.chance for choice in found], 1e-9, 1 - 1e-6)))


def _fitted(odds: Floats, right: Floats) -> tuple[float, float]:
    # Users read the top of a list, which the many unlikely phrases must not outweigh.
    weights = np.sqrt(expit(odds))

    def loss(line: Floats) -> float:
        corrected = line[0] * odds + line[1]
        misfit = weights @ (np.logaddexp(0, corrected) - right * corrected)
        return float(misfit + _PRIOR * ((line[0] - 1) ** 2 + line[1] ** 2) / 2)

    slope, shift = minimize(loss, [1, 0], bounds=[(0.1, None), (None, None)]).x
    return round(float(slope), 4), round(float(shift), 4)
