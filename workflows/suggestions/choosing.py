"""From a model's candidates to the keyphrases that a person is shown, and how good those are."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kpcorpus.builders.cleaning.documents import Row
from kpcorpus.dataset.examples import Example
from kpcorpus.store.suggested import phrase_fingerprint
from kpcorpus.text.matching import casings
from kpcorpus.train.models.interface import Confidences
from kpcorpus.train.models.ranker.confidence import Platt, either, fit_platt, rescaled
from kpcorpus.workflows.suggestions import Quality
from kpcorpus.workflows.suggestions.vocabulary import Vocabulary, Words, phrase_key

Trials = Sequence[tuple[Example, Confidences]]  # rows with keyphrases, and the model's candidates

_DIGITS = 3
_BINS = 10
_LONGEST_ACRONYM = 4
_LEAST_FITTED = 0.02  # the many candidates below it would outweigh those that are shown
_PRIOR = 4.0  # how firmly a few rows leave the confidences as they are


@dataclass(frozen=True)
class Chooser:
    """Picks the keyphrases to show from a model's candidates."""

    min_confidence: float
    top: int
    vocabulary: Vocabulary | None
    scaling: Platt = (1, 0)

    def choose(
        self, found: Confidences, row: Row | Example, known: Collection[int] = ()
    ) -> Confidences:
        """Pick the best few, but none of the subjects whose fingerprints are `known`."""
        distinct = self._distinct(found, row)
        confidences = rescaled(list(distinct.values()), self.scaling).round(_DIGITS).tolist()
        useful = (
            (phrase, confidence)
            for phrase, confidence in zip(distinct, confidences, strict=True)
            if confidence >= self.min_confidence and phrase_fingerprint(phrase) not in known
        )
        return dict(islice(useful, self.top))

    def calibrated(self, trials: Trials) -> Self:
        """Fit the confidences again, as another corpus's model or a vocabulary needs."""
        confidences, right = self._marked(trials, self._distinct)
        return replace(
            self, scaling=fit_platt(confidences, right, confidences >= _LEAST_FITTED, _PRIOR)
        )

    def quality(self, trials: Trials) -> Quality | None:
        if not trials:
            return None
        confidences, right = self._marked(trials, self.choose)
        gaps = np.bincount(
            np.minimum(confidences * _BINS, _BINS - 1).astype(int), confidences - right
        )
        count, gold = max(len(right), 1), sum(len(self._gold(row)) for row, _ in trials)
        return Quality(
            rows=len(trials),
            suggestions=len(right),
            precision=float(right.sum() / count),
            recall=float(right.sum() / max(gold, 1)),
            mean_confidence=float(confidences.sum() / count),
            calibration_error=float(np.abs(gaps).sum() / count),
        )

    def _distinct(self, found: Confidences, row: Row | Example) -> Confidences:
        if self.vocabulary:
            return _as_terms(found, row.language, self.vocabulary)
        kept = _without_nested(found, row.language)
        return {_without_capitals(phrase, row): confidence for phrase, confidence in kept.items()}

    def _gold(self, row: Example) -> set[frozenset[Words]]:
        """Give, for each of the authors' keyphrases, the keys of the phrases that match it."""
        gold = set()
        for forms in row.variants:
            if self.vocabulary:
                terms = (self.vocabulary.term_for(form, row.language) for form in forms)
                forms = tuple(filter(None, terms))
            gold.add(frozenset(phrase_key(form, row.language) for form in forms))
        return gold - {frozenset()}

    def _marked(
        self, trials: Trials, select: Callable[[Confidences, Example], Confidences]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool]]:
        """List each selected keyphrase's confidence, and whether the authors gave it."""
        confidences, right = [], []
        for row, found in trials:
            gold = frozenset().union(*self._gold(row))
            for phrase, confidence in select(found, row).items():
                confidences.append(confidence)
                right.append(phrase_key(phrase, row.language) in gold)
        return np.array(confidences, float), np.array(right, bool)


def _without_nested(found: Confidences, language: str) -> Confidences:
    """Keep only the likelier of two phrases such as "cloud forest" and "tropical cloud forest"."""
    kept: dict[str, frozenset[str]] = {}
    for phrase in found:
        own = frozenset(phrase_key(phrase, language))
        if own and not any(own <= other or other <= own for other in kept.values()):
            kept[phrase] = own
    return {phrase: found[phrase] for phrase in kept}


def _without_capitals(phrase: str, row: Row | Example) -> str:
    """Spell a phrase from a title in capitals as the abstract does, or else as a heading."""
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
    """Replace phrases with their terms. A term gets the probability of any of its labels."""
    terms: Confidences = {}
    for phrase, confidence in found.items():
        if term := vocabulary.term_for(phrase, language):
            terms[term] = either(terms.get(term, 0), confidence)
    return dict(sorted(terms.items(), key=lambda pair: -pair[1]))
