"""From a model's candidates to the keyphrases that a person is shown, and how good those are."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kpcorpus.builders.cleaning.documents import Row
from kpcorpus.dataset.examples import Example
from kpcorpus.store.suggested import phrase_fingerprint
from kpcorpus.text.matching import casings
from kpcorpus.workflows.suggestions.vocabulary import Vocabulary, Words, variant_key

Confidences = dict[str, float]  # keyphrases, best first
Tried = Sequence[tuple[Example, Confidences]]  # rows with keyphrases, and the model's candidates

_DIGITS = 3
_BINS = 10
_LONGEST_ACRONYM = 4
_LEAST_FITTED = 0.02  # the many candidates below it would outweigh those that are shown
_PRIOR = 4.0  # how firmly a few rows leave the confidences as they are


@dataclass(frozen=True)
class Quality:
    """Of the suggestions for test rows, against their authors' keyphrases. Shares are 0 to 1."""

    rows: int
    suggestions: int
    precision: float  # the share of them that the authors gave
    recall: float  # the share of the authors' that are suggested; with a vocabulary, of its terms
    mean_confidence: float
    calibration_error: float  # the mean gap between confidence and precision, over ten bins


@dataclass(frozen=True)
class Chooser:
    min_confidence: float
    top: int
    vocabulary: Vocabulary | None
    scaling: tuple[float, float] = (1, 0)  # Platt's: a slope and a shift of the log-odds

    def choose(
        self, found: Confidences, row: Row | Example, known: Collection[int] = ()
    ) -> Confidences:
        """The best few, but none of the subjects whose fingerprints are `known`."""
        distinct = self._distinct(found, row)
        chances = _scaled(_log_odds(distinct.values()), self.scaling).round(_DIGITS).tolist()
        useful = (
            (phrase, chance)
            for phrase, chance in zip(distinct, chances, strict=True)
            if chance >= self.min_confidence and phrase_fingerprint(phrase) not in known
        )
        return dict(islice(useful, self.top))

    def calibrated(self, tried: Tried) -> Self:
        """Fit the confidences to these rows: to another corpus's model, or to a vocabulary."""
        chances, right = self._marked(tried, self._distinct)
        kept = chances >= _LEAST_FITTED
        return replace(self, scaling=_fitted(_log_odds(chances[kept]), right[kept]))

    def quality(self, tried: Tried) -> Quality | None:
        if not tried:
            return None
        chances, right = self._marked(tried, self.choose)
        gaps = np.bincount(np.minimum(chances * _BINS, _BINS - 1).astype(int), chances - right)
        count, gold = max(len(right), 1), sum(len(self._gold(row)) for row, _ in tried)
        return Quality(
            rows=len(tried),
            suggestions=len(right),
            precision=float(right.sum() / count),
            recall=float(right.sum() / max(gold, 1)),
            mean_confidence=float(chances.sum() / count),
            calibration_error=float(np.abs(gaps).sum() / count),
        )

    def _distinct(self, found: Confidences, row: Row | Example) -> Confidences:
        if self.vocabulary:
            return _as_terms(found, row.language, self.vocabulary)
        kept = _without_nested(found, row.language)
        return {_without_capitals(phrase, row): chance for phrase, chance in kept.items()}

    def _gold(self, row: Example) -> set[frozenset[Words]]:
        """For each of the authors' keyphrases, the variant keys of what counts as it."""
        gold = set()
        for forms in row.variants:
            if self.vocabulary:
                terms = (self.vocabulary.term_for(form, row.language) for form in forms)
                forms = tuple(filter(None, terms))
            gold.add(frozenset(variant_key(form, row.language) for form in forms))
        return gold - {frozenset()}

    def _marked(
        self, tried: Tried, select: Callable[[Confidences, Example], Confidences]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool]]:
        """The confidence of each selected keyphrase, and whether the authors gave it."""
        chances, right = [], []
        for row, found in tried:
            gold = frozenset().union(*self._gold(row))
            for phrase, chance in select(found, row).items():
                chances.append(chance)
                right.append(variant_key(phrase, row.language) in gold)
        return np.array(chances, float), np.array(right, bool)


def _without_nested(found: Confidences, language: str) -> Confidences:
    """Of "cloud forest" and "tropical cloud forest", a reader needs only the likelier."""
    kept: dict[str, frozenset[str]] = {}
    for phrase in found:
        own = frozenset(variant_key(phrase, language))
        if own and not any(own <= other or other <= own for other in kept.values()):
            kept[phrase] = own
    return {phrase: found[phrase] for phrase in kept}


def _without_capitals(phrase: str, row: Row | Example) -> str:
    """A phrase from a title in capitals, as the abstract spells it or else as a heading."""
    letters = list(filter(str.isalpha, row.title))
    if not (
        phrase.isupper()
        and phrase in row.title
        and 2 * sum(map(str.isupper, letters)) > len(letters)
    ):
        return phrase
    if spelt := re.search(rf"(?i)\b{re.escape(phrase)}\b", row.abstract):
        return spelt[0]
    is_acronym = len(phrase) <= _LONGEST_ACRONYM
    return phrase if is_acronym else phrase[0] + casings(phrase[1:], row.language)[0].lower()


def _as_terms(found: Confidences, language: str, vocabulary: Vocabulary) -> Confidences:
    """A term's confidence is the chance that the authors would give any of its labels."""
    terms: Confidences = {}
    for phrase, chance in found.items():
        if term := vocabulary.term_for(phrase, language):
            terms[term] = 1 - (1 - terms.get(term, 0)) * (1 - chance)
    return dict(sorted(terms.items(), key=lambda pair: -pair[1]))


def _log_odds(chances: Iterable[float]) -> NDArray[np.float64]:
    clipped = np.fromiter(chances, float).clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _scaled(odds: NDArray[np.float64], scaling: Sequence[float]) -> NDArray[np.float64]:
    return np.asarray(1 / (1 + np.exp(-(scaling[0] * odds + scaling[1]))))


def _fitted(odds: NDArray[np.float64], right: NDArray[np.bool]) -> tuple[float, float]:
    from scipy.optimize import minimize

    def loss(line: NDArray[np.float64]) -> float:
        scaled = line[0] * odds + line[1]
        misfit = (np.logaddexp(0, scaled) - right * scaled).sum()
        return float(misfit + _PRIOR * ((line[0] - 1) ** 2 + line[1] ** 2) / 2)

    slope, shift = minimize(loss, [1, 0], bounds=[(0.1, None), (None, None)]).x
    return float(slope), float(shift)
