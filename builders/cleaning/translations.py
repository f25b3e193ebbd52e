"""A field that holds an abstract and then its translation."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from kpcorpus.builders.cleaning.documents import UNKNOWN_LANGUAGE
from kpcorpus.builders.cleaning.doubtful_languages import checked_language
from kpcorpus.dataset.languages import (
    COMMON_LANGUAGES,
    best_path,
    column_languages,
    language_model,
    language_priors,
    likeliest,
    samples,
    scores_in,
)

_SAMPLES, _SAMPLE_CHARACTERS = 3, 64
_SURE_NATS = 25  # a smaller lead over the next language calls for more samples
_MIXED_NATS = 12  # the lead of another language in one sample that calls for reading it all
# A sentence or line. Joined fields often lack the space after the full stop.
_SENTENCE = re.compile(
    r".{1,400}?(?:(?<! [A-Z])[.!?][\"”»)]?(?:\s|(?=[^\W\d_]{2}))|[。\n]|$)|.{400}", re.DOTALL
)
_SWITCH_NATS, _SWITCH_NATS_PER_CHARACTER = 30, 0.02
_PURE_NATS_PER_CHARACTER = 0.25  # a sentence that opens with a foreign title leads by less
_MIN_PART_BYTES, _MIN_PART_SHARE = 130, 0.25  # of the longest part


class Guess(NamedTuple):
    """What a few samples say of a text's language."""

    language: str | None  # a common one that leads clearly
    mixed: Sequence[str]  # the samples' languages, if they disagree


def guess_languages(texts: Iterable[str]) -> dict[str, Guess]:
    sampled = {text: samples(text, _SAMPLES, _SAMPLE_CHARACTERS) for text in texts if text}
    scores = language_model().scores(list(chain.from_iterable(sampled.values())))
    counts = np.array(list(map(len, sampled.values())), np.intp)
    starts = counts.cumsum() - counts
    totals = np.add.reduceat(scores, starts) + language_priors()
    columns = totals.argmax(axis=1)
    rivals = (totals > totals.max(axis=1, keepdims=True) - _SURE_NATS).sum(axis=1) - 1
    leads = scores.max(axis=1) - scores[np.arange(len(scores)), columns.repeat(counts)]
    are_mixed = np.maximum.reduceat(leads, starts) > _MIXED_NATS
    guesses = {}
    for index, text in enumerate(sampled):
        language = column_languages()[columns[index]]
        if are_mixed[index]:
            guesses[text] = Guess(None, likeliest(scores[starts[index] :][: counts[index]]))
        else:
            is_sure = not rivals[index] and language in COMMON_LANGUAGES
            guesses[text] = Guess(language if is_sure else None, ())
    return guesses


def split_by_language(text: str, guess: Guess) -> list[tuple[str, str]]:
    """Split a field into its abstracts, each after its language. Quotations are not split off."""
    language = guess.language or checked_language(text)
    if not guess.mixed:
        return [(language, text)]
    parts = _runs(text, sorted({language, *guess.mixed}))
    if len(parts) > 1:  # a list of species is no translation
        parts = [
            (code if code in COMMON_LANGUAGES else checked_language(part), part)
            for code, part in parts
        ]
    sizes = [len(part.encode()) for _, part in parts]
    is_one_each = 1 < len(parts) == len(dict(parts).keys() - {UNKNOWN_LANGUAGE})
    if is_one_each and min(sizes) >= max(_MIN_PART_BYTES, max(sizes) * _MIN_PART_SHARE):
        return parts
    return [(language, text)]


def _runs(text: str, languages: list[str]) -> list[tuple[str, str]]:
    """Split a text into stretches of one language each. Give none if one is itself a mixture."""
    sentences = _SENTENCE.findall(text)
    in_each = language_model().scores(sentences)
    leads = in_each.max(axis=1) - scores_in(in_each, languages).max(axis=1)
    languages = sorted({*languages, *likeliest(in_each[leads > _SWITCH_NATS])})  # a third one
    scores = scores_in(in_each, languages)
    switch = _SWITCH_NATS + _SWITCH_NATS_PER_CHARACTER * len(text)
    _, path = best_path(scores.tolist(), 0, [switch] * len(scores))
    runs = []
    for state, run in groupby(range(len(path)), key=path.__getitem__):
        indices = list(run)
        part = "".join(sentences[index] for index in indices).strip()
        totals = np.sort(scores[indices].sum(axis=0))
        if len(totals) > 1 and totals[-1] - totals[-2] < _PURE_NATS_PER_CHARACTER * len(part):
            return []
        runs.append((languages[state], part))
    return runs
