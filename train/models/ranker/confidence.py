"""From the stages' scores to a list for people: no variants, no guesses and true probabilities."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from kpcorpus.dataset.examples import Example
from kpcorpus.text.characters import unaccented
from kpcorpus.text.matching import stems, tokens
from kpcorpus.train.models.ranker.features import Features
from kpcorpus.train.models.ranker.index import NEIGHBOURS, Floats, Phrase
from kpcorpus.train.models.ranker.shortlist import Featurized

Platt = tuple[float, float]  # Platt's scaling: a slope and a shift of the logit

_FILE = "calibration.json"
_MIN_COVERAGE = 0.2
_HIGHEST_FLOOR = 0.15
_PRIOR = 2.0  # how firmly a few rows leave the probabilities as they are

# These were chosen on Krapivin and SemEval, for a ranker that had learned from Papyrus. It was too
# sure there, above all of single words and of phrases that the text lacks.
_IN_DOMAIN, _OUT_OF_DOMAIN = 0.6, 0.25  # times the usual familiarity
_FLATTENING, _PIVOT = 0.2, -2.2  # logits move so far towards the pivot
_LENGTH_BONUS, _USUAL_LENGTH = 0.7, 0.7  # in logits, by the base 2 logarithm of a phrase's words
_ABSENT_PENALTY = 1.0
_KNOWN_LANGUAGE = 0.85  # the share of a text's words that training knows


class Scored(NamedTuple):
    phrase: Phrase
    positions: list[int]
    present: bool  # in the abstract
    probability: float


def ranked(found: Featurized, probabilities: Floats, rows: Iterable[int]) -> list[Scored]:
    """List the candidates in these rows, best first."""
    phrases, positions = found.candidates.phrases, found.candidates.positions
    present, values = (found.features["count"] > 0).tolist(), probabilities.tolist()
    return _best_first(Scored(phrases[n], positions[n], present[n], values[n]) for n in rows)


def distinct(found: Featurized, probabilities: Floats, language: str) -> list[Scored]:
    """List the likeliest candidates. The best of a phrase's variants gets the probability of any.

    A phrase whose words the text lacks is kept only if a training text like this one had it.
    Votes alone would not do, since even a text that is like no other has nearest neighbours.
    """
    features, order = found.features, np.argsort(-probabilities, kind="stable")
    grounded = (features["min_root_count"] > 0) | (features["likeness"] >= _MIN_COVERAGE)
    merged: dict[Phrase, Scored] = {}
    for one in ranked(found, probabilities, found.likeliest(order[grounded[order]])):
        key = variant_key(one.phrase, language)
        if best := merged.get(key):
            merged[key] = best._replace(probability=either(best.probability, one.probability))
        else:
            merged[key] = one
    return _best_first(merged.values())


def either(one: float, other: float) -> float:
    """Give the probability of at least one of two independent events."""
    return 1 - (1 - one) * (1 - other)


def variant_key(words: Iterable[str], language: str) -> Phrase:
    """Give what phrases share that differ only in case, accents, punctuation and words' endings."""
    return tuple(unaccented(stem).removesuffix("s") for stem in stems(words, language))


def without_guesses(scored: Sequence[Scored], documents: int) -> list[Scored]:
    """Drop the unlikely phrases that are not in the text, the more so the fewer `documents` taught.

    Each of a few documents is a neighbour of most texts, so its keyphrases would go to them all.
    """
    floor = min(NEIGHBOURS / documents, _HIGHEST_FLOOR)
    return [one for one in scored if one.positions or one.probability >= floor]


def familiarity(features: Features, probabilities: Floats) -> float:
    """Multiply a text's similarity to its nearest neighbour by its expected known keyphrases."""
    return float(features["similarity"][0] * probabilities[features["assigned"] > 0].sum())


def hedged(features: Features, probabilities: Floats, out_of_domain: float) -> Floats:
    """Trust the training set less for a text whose authors may have other habits."""
    logits = logits_of(probabilities)
    shifts = _FLATTENING * (_PIVOT - logits)
    if features["known"][0] > _KNOWN_LANGUAGE:  # in another, there are no statistics to mislead
        shifts += _LENGTH_BONUS * (np.log2(features["words"].clip(max=3)) - _USUAL_LENGTH)
    shifts = np.where(features["count"] > 0, shifts, -_ABSENT_PENALTY)
    return np.asarray(expit(logits + out_of_domain * shifts))


class Calibration(msgspec.Struct, frozen=True):
    """What was measured on rows that the stages did not learn from."""

    present: Platt
    absent: Platt
    usual_familiarity: float = 0  # left at 0 for a small training set, to which all texts are new

    @classmethod
    def fit(cls, rows: Iterable[tuple[Example, Sequence[Scored]]], usual: float = 0) -> Self:
        """Fit it to whether each row's authors gave each scored phrase, or a variant."""
        marked: list[tuple[bool, float, bool]] = []
        for row, scored in rows:
            gold = {variant_key(tokens(f), row.language) for forms in row.variants for f in forms}
            for one in scored:
                is_right = variant_key(one.phrase, row.language) in gold
                marked.append((one.present, one.probability, is_right))
        present, probabilities, right = np.array(marked, float).reshape(-1, 3).T
        # Users read the top of a list, which the many unlikely phrases must not outweigh.
        weights = np.sqrt(probabilities)
        lines = [fit_platt(probabilities, right, weights * kind) for kind in (present, 1 - present)]
        return cls(lines[0], lines[1], usual)

    def out_of_domain(self, features: Features, probabilities: Floats) -> float:
        """Score a text from 0, if it is like those of training, to 1."""
        if not self.usual_familiarity:
            return 0
        relative = familiarity(features, probabilities) / self.usual_familiarity
        return float(np.interp(relative, (_OUT_OF_DOMAIN, _IN_DOMAIN), (1, 0)))

    def applied(self, scored: Sequence[Scored]) -> list[Scored]:
        """Correct the phrases' probabilities, and list them best first."""
        raw = [one.probability for one in scored]
        present, absent = (rescaled(raw, line).tolist() for line in (self.present, self.absent))
        return _best_first(
            one._replace(probability=(present if one.present else absent)[n])
            for n, one in enumerate(scored)
        )

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=cls)


def fit_platt(
    probabilities: ArrayLike, right: NDArray[Any], weights: NDArray[Any], prior: float = _PRIOR
) -> Platt:
    logits = logits_of(probabilities)

    def loss(line: Floats) -> float:
        scaled = line[0] * logits + line[1]
        misfit = weights @ (np.logaddexp(0, scaled) - right * scaled)
        return float(misfit + prior * ((line[0] - 1) ** 2 + line[1] ** 2) / 2)

    slope, shift = minimize(loss, [1, 0], bounds=[(0.1, None), (None, None)]).x
    return round(float(slope), 4), round(float(shift), 4)


def rescaled(probabilities: ArrayLike, line: Platt) -> Floats:
    return np.asarray(expit(line[0] * logits_of(probabilities) + line[1]))


def logits_of(probabilities: ArrayLike) -> Floats:
    return np.asarray(logit(np.clip(np.asarray(probabilities), 1e-9, 1 - 1e-6)))


def _best_first(scored: Iterable[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda one: -one.probability)
