"""How usual a phrase's words are in a language, by wordfreq's lists and by the abstracts.

Letters alone cannot tell that "insurance" is English, while "assurance" may be French.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from kpcorpus.builders.cleaning.languages import WORD_LISTS
from kpcorpus.builders.cleaning.theses.whole_words import has_words

_WORD = re.compile(r"[^\W\d]{2,}")  # a lone letter is more often an initial or a symbol
_UNLISTED = 2e-7  # the frequency taken for a word that is too rare for a list
_EVERYDAY = 4.0  # nats above that, or once in 100,000 words
_AT_HOME = 1.0  # nats: "Nietzsche" is commoner in German, and no less a French keyphrase for it


def familiarity(
    phrases: Sequence[str], languages: Sequence[str], abstracts: Mapping[str, str]
) -> list[list[float]]:
    """For each language and phrase, its log-likelihood above that of unknown words.

    The phrases and the abstracts are lower-cased.
    """
    words = [_WORD.findall(phrase) for phrase in phrases]
    distinct = {word for found in words for word in found}
    tables = _listed_scores(distinct, languages)
    for language in tables.keys() - {*abstracts, "en"}:
        tables[language] = {
            word: max(score - _AT_HOME, 0) for word, score in tables[language].items()
        }
    # A lone abstract would win every word that two languages share.
    if len(abstracts) > 1:
        everyday = {word for table in tables.values() for word in table if table[word] > _EVERYDAY}
        for word in distinct - everyday:
            for language, text in abstracts.items():
                if word in text and len(word) > 2 and has_words(text, word):
                    tables[language][word] = _EVERYDAY
    return [[sum(map(table.__getitem__, found)) for found in words] for table in tables.values()]


def is_everyday_word(phrase: str, languages: Iterable[str]) -> bool:
    return any(_word_list(code).get(phrase.casefold(), 0.0) > _EVERYDAY for code in languages)


def _listed_scores(words: set[str], languages: Sequence[str]) -> dict[str, dict[str, float]]:
    """A language that has no list gets the others' mean, which leaves the choice to spelling."""
    listed = {
        language: {word: known.get(word.casefold(), 0.0) for word in words}
        for language in languages
        if (known := _word_list(language))
    }
    return {
        language: listed[language] if language in listed else _mean(words, list(listed.values()))
        for language in languages
    }


def _mean(words: set[str], tables: list[dict[str, float]]) -> dict[str, float]:
    return {word: sum(table[word] for table in tables) / max(len(tables), 1) for word in words}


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
