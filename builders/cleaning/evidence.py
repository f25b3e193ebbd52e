"""How well each keyphrase, taken alone, fits each language. All weights are in nats.

Letters alone cannot tell that "insurance" is English, while "assurance" may be French.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain, pairwise, repeat, starmap

import numpy as np

from kpcorpus.builders.cleaning.documents import UNKNOWN_LANGUAGE, Phrase
from kpcorpus.dataset.languages import (
    WORD_LISTS,
    Scores,
    column_languages,
    language_model,
    language_priors,
    scores_in,
    tagged_language,
)

_MAX_OCCURRENCES = 20

_WORD = re.compile(r"[^\W\d]{2,}")  # a lone letter is more often an initial or a symbol
_UNLISTED = 2e-7  # the frequency taken for a word that is too rare for a list
_EVERYDAY = 4.0  # nats above that, or once in 100,000 words
_AT_HOME = 1.0  # nats: "Nietzsche" is commoner in German, and no less a French keyphrase for it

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
    languages: Sequence[str]  # the abstracts' first, then those that only keyphrases may have
    scores: list[list[float]]  # for each phrase, in each language
    present: list[list[bool]]  # for each phrase, in each abstract


def spellings_of(lists: Sequence[Sequence[Phrase]]) -> list[Scores]:
    """For each list, how well the letters of each phrase (row) fit each language (column)."""
    scores = language_model().scores([searchable(text) for each in lists for text, _ in each])
    scores *= _SPELLING
    return [scores[start:end] for start, end in pairwise(accumulate(map(len, lists), initial=0))]


def weigh(phrases: Sequence[Phrase], spellings: Scores, abstracts: Mapping[str, str]) -> Evidence:
    texts = [searchable(text[:SEARCHED_CHARACTERS]) for text in abstracts.values()]
    wanted = [searchable(phrase.text) for phrase in phrases]
    present = [[has_words(text, phrase) for text in texts] for phrase in wanted]
    tags = _varying_tags(phrases)
    others = _other_languages(spellings[[not any(found) for found in present]], list(abstracts))
    languages = tuple(dict.fromkeys([*abstracts, *others, *filter(None, tags)]))
    if len(languages) == 1:
        return Evidence(languages, [[0.0]] * len(phrases), present)

    scores = scores_in(spellings, languages) + _familiarity(wanted, languages, texts)
    scores = np.maximum(scores - scores.max(axis=1, keepdims=True), -_MAX_DOUBT)
    scores[:, : len(texts)] += np.multiply(present, _IN_ABSTRACT)
    scores[:, len(texts) :] += _NO_ABSTRACT
    for row, tag in enumerate(tags):
        if tag:
            scores[row, languages.index(tag)] += _TAGGED
    return Evidence(languages, scores.tolist(), present)


def searchable(text: str) -> str:
    return text.replace("’", "'").lower()  # in this order more texts are ASCII, which is quicker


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


def _familiarity(
    phrases: Sequence[str], languages: Sequence[str], abstracts: Sequence[str]
) -> Scores:
    """For each phrase and language, its log-likelihood above that of unknown words.

    The phrases and the abstracts, which are in the first of the languages, are lower-cased.
    """
    found = list(map(_WORD.findall, phrases))
    words = list(chain.from_iterable(found))
    tables = _listed_scores(list(map(str.casefold, words)), languages)
    for at, language in enumerate(languages):
        if at >= len(abstracts) and language != "en":
            tables[at] = [max(score - _AT_HOME, 0) for score in tables[at]]
    if len(abstracts) > 1:  # a lone one would win every word that two languages share
        for index, best in enumerate(map(max, *tables)):
            if best <= _EVERYDAY and len(words[index]) > 2:
                for table, text in zip(tables, abstracts, strict=False):
                    if has_words(text, words[index]):
                        table[index] = _EVERYDAY
    spans = list(starmap(slice, pairwise(accumulate(map(len, found), initial=0))))
    return np.array([list(map(sum, map(table.__getitem__, spans))) for table in tables]).T


def _listed_scores(words: Sequence[str], languages: Sequence[str]) -> list[list[float]]:
    """A language that has no list gets the others' mean, which leaves the choice to spelling."""
    lists = list(map(_word_list, languages))
    tables = [list(map(known.get, words, repeat(0.0))) for known in lists]
    if all(lists):
        return tables
    count = max(sum(map(bool, lists)), 1)
    mean = [sum(scores) / count for scores in zip(*tables, strict=True)]
    return [table if known else mean.copy() for table, known in zip(tables, lists, strict=True)]


def is_everyday_word(phrase: str, languages: Iterable[str]) -> bool:
    return any(_word_list(code).get(phrase.casefold(), 0.0) > _EVERYDAY for code in languages)


def is_at_home(phrase: str, language: str, other: str) -> bool:
    """Whether a language writes most of its words, and one of them more often than the other."""
    ours, theirs = _word_list(language), _word_list(other)
    words = _WORD.findall(phrase.casefold())
    is_ours = any(len(word) > 2 and ours.get(word, 0) > theirs.get(word, 0) for word in words)
    return is_ours and 2 * sum(word in ours for word in words) > len(words)


@cache
def _word_list(language: str) -> dict[str, float]:
    """Some 30,000 words, each with its log-likelihood above an unlisted word's."""
    from wordfreq import available_languages, cB_to_freq, read_cBpack

    path = available_languages("small").get(WORD_LISTS.get(language, language))
    listed: dict[str, float] = {}
    for band, words in enumerate(read_cBpack(path) if path else ()):
        # Rounded, so that the last bit of a logarithm cannot differ between machines.
        listed.update(dict.fromkeys(words, round(math.log1p(cB_to_freq(-band) / _UNLISTED), 3)))
    return listed


def has_words(text: str, phrase: str) -> bool:
    """Both are lower-cased. The word "bengal" is not in "le bengale"."""
    start, tries = -1, _MAX_OCCURRENCES
    while tries and (start := text.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        neighbours = text[start - 1 : start] + text[end : end + 1]
        # Scripts without spaces have no case either, and there any place may end a word.
        if not neighbours.islower():
            return True
        tries -= 1
    return False
