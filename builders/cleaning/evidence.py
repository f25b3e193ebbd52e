"""How well each keyphrase, taken alone, fits each language. All weights are in nats.

Letters alone cannot tell that "insurance" is English, while "assurance" may be French.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kpcorpus.builders.cleaning.documents import UNKNOWN_LANGUAGE, Phrase
from kpcorpus.builders.cleaning.own_text import has_words, searchable
from kpcorpus.dataset.languages import (
    Scores,
    column_languages,
    is_column_of,
    language_model,
    language_priors,
    scores_in,
    tagged_language,
)
from kpcorpus.dataset.word_lists import EVERYDAY, WORD, word_scores

_AT_HOME = 1.0  # nats: "Nietzsche" is commoner in German, and no less a French keyphrase for it

_SPELLING = 0.2  # a factor: the model counts each letter several times, so it is far too sure
_MAX_DOUBT = 14.0  # that spelling and vocabulary can cast on a language
_IN_TEXT = 3.0
_TAGGED = 5.0
_NO_ABSTRACT = -0.3

_MIN_LEAD, _MIN_TOTAL_LEAD = 0.5, 1.0  # in spelling, for another language to be considered
_MAX_OTHER_LANGUAGES = 3
_MAX_TAGS = 8
_EVERYONES = ("la", UNKNOWN_LANGUAGE)  # species and formulas are written alike in every language


class Evidence(NamedTuple):
    languages: Sequence[str]  # the abstracts' first, then those that only keyphrases may have
    scores: list[list[float]]  # for each phrase, in each language
    present: list[list[bool]]  # for each phrase, in each abstract


def weigh(
    lists: Sequence[Sequence[Phrase]], abstracts: Sequence[Mapping[str, str]]
) -> list[Evidence]:
    """Score each list of phrases, given its record's abstracts by language."""
    texts = [{code: searchable(text) for code, text in own.items()} for own in abstracts]
    wanted = [[searchable(text) for text, _ in phrases] for phrases in lists]
    present = [
        [[has_words(text, phrase) for text in own.values()] for phrase in phrases]
        for phrases, own in zip(wanted, texts, strict=True)
    ]
    spellings = language_model().scores(list(chain(*wanted))) * _SPELLING
    owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    absent = ~np.fromiter(map(any, chain(*present)), bool)
    tags, alike = list(map(_varying_tags, lists)), defaultdict(list)
    for at, codes in enumerate(_candidates(spellings[absent], owners[absent], texts)):
        alike[tuple(dict.fromkeys([*codes, *filter(None, tags[at])])), len(texts[at])].append(at)

    found = {}
    for (languages, count), group in alike.items():  # NumPy pays only on many lists at once
        scores = np.zeros((sum(len(lists[at]) for at in group), len(languages)))
        if len(languages) > 1 and len(scores):
            phrases = [(phrase, texts[at]) for at in group for phrase in wanted[at]]
            scores = scores_in(spellings[np.isin(owners, group, kind="table")], languages)
            scores += _familiarity(phrases, languages, count)
            scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -_MAX_DOUBT)
            scores[:, :count] += np.array([row for at in group for row in present[at]]) * _IN_TEXT
            scores[:, count:] += _NO_ABSTRACT
        rows = iter(scores.tolist())
        for at in group:
            found[at] = Evidence(languages, list(islice(rows, len(lists[at]))), present[at])
            for row, tag in compress(enumerate(tags[at]), tags[at]):
                found[at].scores[row][languages.index(str(tag))] += _TAGGED
    return [found[at] for at in range(len(lists))]


def _varying_tags(phrases: Sequence[Phrase]) -> list[str | None]:
    """Give the phrases' language tags if they differ. One tag on all is a form's default."""
    if len({phrase.tag for phrase in phrases}) == 1:
        return []
    codes = (tagged_language(phrase.tag) for phrase in phrases)
    tags = [code if code in column_languages() else None for code in codes]
    return tags if 1 < len(set(tags) - {None}) <= _MAX_TAGS else []


def _candidates(
    spellings: Scores, owners: NDArray[np.intp], own: Sequence[Iterable[str]]
) -> list[list[str]]:
    """List each record's own languages, English, and those that spell its absent phrases better."""
    found = list(map(list, own))
    for at in set(owners.tolist()):
        found[at].append("en")
    for _ in range(_MAX_OTHER_LANGUAGES):
        if not len(owners):
            break
        lists, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
        known = np.array([is_column_of((*found[at], *_EVERYONES)) for at in lists.tolist()])
        best = spellings.max(axis=1, where=known.repeat(sizes, axis=0), initial=-np.inf)
        leads = np.add.reduceat(np.maximum(spellings - best[:, None] - _MIN_LEAD, 0), starts)
        leads += language_priors() * _SPELLING
        has_other = leads.max(axis=1) >= _MIN_TOTAL_LEAD
        for at, column in zip(lists[has_other], leads[has_other].argmax(axis=1), strict=True):
            found[at].append(column_languages()[column])
        spellings, owners = spellings[has_other.repeat(sizes)], owners[has_other.repeat(sizes)]
    return found


def _familiarity(
    phrases: Sequence[tuple[str, Mapping[str, str]]], languages: Sequence[str], abstracts: int
) -> Scores:
    """Give each phrase's log-likelihood in each language, above that of unknown words.

    Each phrase comes with its record's abstracts, which are in the first of the languages.
    """
    found = [WORD.findall(phrase) for phrase, _ in phrases]
    words, owners = list(chain(*found)), np.repeat(np.arange(len(found)), list(map(len, found)))
    table = word_scores(words, languages)
    foreign = [at for at, code in enumerate(languages) if at >= abstracts and code != "en"]
    table[:, foreign] = np.maximum(table[:, foreign] - _AT_HOME, 0)
    if abstracts > 1:  # a lone one would win every word that two languages share
        rare = np.flatnonzero(table.max(axis=1) <= EVERYDAY)
        for at, owner in zip(rare.tolist(), owners[rare].tolist(), strict=True):
            for column, text in enumerate(phrases[owner][1].values()):
                if len(words[at]) > 2 and has_words(text, words[at]):
                    table[at, column] = EVERYDAY
    return np.array([np.bincount(owners, column, len(found)) for column in table.T], float).T
