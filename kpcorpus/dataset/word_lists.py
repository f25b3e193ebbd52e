"""How common a word is in each of 42 languages, by wordfreq's lists. Scores are in nats."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat

import numpy as np

from kpcorpus.dataset.languages import WORD_LISTS, Scores

WORD = re.compile(r"[^\W\d]{2,}")  # a lone letter is more often an initial or a symbol
_UNLISTED = 2e-7  # the frequency taken for a word that is too rare for a list
EVERYDAY = 4.0  # above that, or once in 100,000 words


def word_scores(words: Sequence[str], languages: Sequence[str]) -> Scores:
    """Give each word's (row) log-likelihood in each language (column), above an unlisted word's.

    A language that has no list gets the others' mean, which leaves the choice to spelling.
    """
    folded, lists = list(map(str.casefold, words)), list(map(_word_list, languages))
    table = np.array([np.fromiter(map(one.get, folded, repeat(0.0)), float) for one in lists])
    if not all(lists):
        table[[not one for one in lists]] = table.sum(axis=0) / max(sum(map(bool, lists)), 1)
    return table.T


def is_everyday_word(word: str, languages: Iterable[str]) -> bool:
    return any(_word_list(code).get(word.casefold(), 0.0) > EVERYDAY for code in languages)


def is_at_home(phrase: str, language: str, other: str) -> bool:
    """True if `language` has most of the phrase's words, and one more often than `other` has."""
    ours, theirs = _word_list(language), _word_list(other)
    words = WORD.findall(phrase.casefold())
    is_ours = any(len(word) > 2 and ours.get(word, 0) > theirs.get(word, 0) for word in words)
    return is_ours and 2 * sum(word in ours for word in words) > len(words)


@cache
def _word_list(language: str) -> dict[str, float]:
    """Load a language's 30,000 commonest words with their scores, or none if it has no list."""
    from wordfreq import available_languages, cB_to_freq, read_cBpack

    path = available_languages("small").get(WORD_LISTS.get(language, language))
    listed: dict[str, float] = {}
    for band, words in enumerate(read_cBpack(path) if path else ()):
        # Rounded, so that the last bit of a logarithm cannot differ between machines.
        listed.update(zip(words, repeat(round(math.log1p(cB_to_freq(-band) / _UNLISTED), 3))))
    return listed
