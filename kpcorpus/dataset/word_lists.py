"""How common a word is in each of 42 languages, by wordfreq's lists. Scores are in nats."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np

from kpcorpus.dataset.language_tables import word_table
from kpcorpus.dataset.languages import WORD_LISTS, Scores
from kpcorpus.text.fingerprints import Hashes, word_hashes

WORD = re.compile(r"[^\W\d]{2,}")  # a lone letter is more often an initial or a symbol
EVERYDAY = 4.0  # above an unlisted word, or once in 100,000 words


def word_scores(words: Sequence[str], languages: Sequence[str]) -> Scores:
    """Give each word's (row) log-likelihood in each language (column), above an unlisted word's.

    A language that has no list gets the others' mean, which leaves the choice to spelling.
    """
    hashes = word_hashes(" ".join(words).casefold())
    table = np.array([_look_up(hashes, language) for language in languages])
    if unlisted := [at for at, code in enumerate(languages) if not len(_word_list(code)[0])]:
        table[unlisted] = table.sum(axis=0) / max(len(languages) - len(unlisted), 1)
    return table.T


def is_everyday_word(word: str, languages: Iterable[str]) -> bool:
    return any(_score(word, code) > EVERYDAY for code in languages)


def is_at_home(phrase: str, language: str, other: str) -> bool:
    """True if `language` has most of the phrase's words, and one more often than `other` has."""
    words = WORD.findall(phrase.casefold())
    is_ours = any(len(word) > 2 and _score(word, language) > _score(word, other) for word in words)
    return is_ours and 2 * sum(_score(word, language) > 0 for word in words) > len(words)


@lru_cache(maxsize=2**14)
def _score(word: str, language: str) -> float:
    return 0 if " " in word else float(_look_up(word_hashes(word.casefold()), language).sum())


def _look_up(words: Hashes, language: str) -> Scores:
    hashes, scores = _word_list(language)
    if not len(hashes):
        return np.zeros(len(words))
    places = hashes[:-1].searchsorted(words)
    return np.where(hashes[places] == words, scores[places], 0)


@cache
def _word_list(language: str) -> tuple[Hashes, Scores]:
    table = word_table(WORD_LISTS.get(language, language))
    return table["hashes"], table["scores"]
