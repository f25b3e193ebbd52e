"""How well each keyphrase, taken alone, fits each language. All weights are in nats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kpcorpus.builders.cleaning.language_model import Scores, language_model
from kpcorpus.builders.cleaning.languages import (
    column_languages,
    language_priors,
    scores_in,
    tagged_language,
)
from kpcorpus.builders.cleaning.theses.fields import Phrase
from kpcorpus.builders.cleaning.theses.vocabulary import familiarity
from kpcorpus.builders.cleaning.theses.whole_words import has_words
from kpcorpus.builders.documents import UNKNOWN_LANGUAGE

_SPELLING = 0.2  # a factor: the model counts each letter several times, so it is far too sure
_MAX_DOUBT = 14.0  # that spelling and vocabulary can cast on a language
_IN_ABSTRACT = 3.0
_TAGGED = 5.0
_NO_ABSTRACT = -0.3

_MIN_LEAD, _MIN_TOTAL_LEAD = 0.5, 1.0  # in spelling, for another language to be considered
_MAX_OTHER_LANGUAGES = 3
_MAX_TAGS = 8
_EVERYONES = ("la", UNKNOWN_LANGUAGE)  # species and formulas are written alike in every language
SEARCHED_CHARACTERS = 10_000


@dataclass(frozen=True, slots=True)
class Evidence:
    languages: list[str]  # the abstracts' first, then those that only keyphrases may have
    scores: list[list[float]]  # for each phrase, in each language
    present: list[list[bool]]  # for each phrase, in each abstract


def weigh(phrases: Sequence[Phrase], abstracts: Mapping[str, str]) -> Evidence:
    texts = {code: _searchable(text[:SEARCHED_CHARACTERS]) for code, text in abstracts.items()}
    wanted = [_searchable(phrase.text) for phrase in phrases]
    present = [[has_words(text, phrase) for text in texts.values()] for phrase in wanted]
    spellings = language_model().scores(wanted) * _SPELLING
    tags = _varying_tags(phrases)
    others = _other_languages(spellings[[not any(found) for found in present]], list(texts))
    languages = list(dict.fromkeys([*texts, *others, *filter(None, tags)]))

    scores = scores_in(spellings, languages) + np.transpose(familiarity(wanted, languages, texts))
    scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -_MAX_DOUBT)
    scores[:, : len(texts)] += np.multiply(present, _IN_ABSTRACT)
    scores[:, len(texts) :] += _NO_ABSTRACT
    for row, tag in enumerate(tags):
        if tag:
            scores[row, languages.index(tag)] += _TAGGED
    return Evidence(languages, scores.tolist(), present)


def _searchable(text: str) -> str:
    return text.lower().replace("’", "'")


def _varying_tags(phrases: Sequence[Phrase]) -> list[str | None]:
    """Each phrase's tag, or nothing: one tag on all of them is the deposit form's default."""
    if len({phrase.tag for phrase in phrases}) == 1:
        return []
    codes = (tagged_language(phrase.tag) for phrase in phrases)
    tags = [code if code in column_languages() else None for code in codes]
    return tags if 1 < len(set(tags) - {None}) <= _MAX_TAGS else []


def _other_languages(spellings: Scores, own: list[str]) -> list[str]:
    """English, and the languages that spell these phrases better than the abstracts' do."""
    found = ["en"] if len(spellings) else []
    while found and len(found) <= _MAX_OTHER_LANGUAGES:
        best = scores_in(spellings, [*own, *found, *_EVERYONES]).max(axis=1, keepdims=True)
        leads = np.maximum(spellings - best - _MIN_LEAD, 0).sum(axis=0)
        leads += language_priors() * _SPELLING
        if leads.max() < _MIN_TOTAL_LEAD:
            break
        found.append(column_languages()[leads.argmax()])
    return found
