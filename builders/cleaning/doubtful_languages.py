"""A second opinion on a text's language, where the model's letters are easily misled.

The model knows 140 languages and always names one. Names of species make English look like Latin,
and Corsican looks like Ligurian. A language's short words are those that no subject changes.
"""

import re
import unicodedata
from collections import Counter

from kpcorpus.builders.cleaning.documents import UNKNOWN_LANGUAGE
from kpcorpus.dataset.languages import (
    COMMON_LANGUAGES,
    KNOWN_SCRIPTS,
    column_languages,
    language_model,
    language_of,
    samples,
)
from kpcorpus.dataset.word_lists import is_everyday_word

_SAMPLES, _SAMPLE_CHARACTERS = 8, 120
_READ_CHARACTERS = 3_000
# Leads over the next language, in nats for each byte.
_WIDE_LEAD, _CLEAR_LEAD, _SOME_LEAD, _NO_LEAD = 1.0, 0.65, 0.3, 0.1
_RIVALS = 4
_SHORT_WORD = re.compile(r"(?<![\w'’.-])[^\W\d_]{1,4}(?![\w'’.-])")
_MIN_WORDS = 3
_OWN_WORDS = 0.9  # the share of the short words that a language must have


def checked_language(text: str) -> str:
    """Name a text's main language, or `und` if it seems to be none that the model knows."""
    guess = language_of(text)
    if guess == UNKNOWN_LANGUAGE:
        return guess
    script = _script(text)
    if script != "LATIN":
        return guess if script in KNOWN_SCRIPTS else UNKNOWN_LANGUAGE
    leads = _leads(text, guess)
    lead = min(leads.values())
    # These draw texts that are not theirs: Latin, and the dialects that have no two-letter code.
    is_magnet = guess == "la" or len(guess) > 2
    if lead >= (_NO_LEAD if guess in COMMON_LANGUAGES else _CLEAR_LEAD) and not is_magnet:
        return guess
    rivals = [code for code in sorted(leads, key=leads.__getitem__) if code in COMMON_LANGUAGES]
    words = [word for word in _SHORT_WORD.findall(text[:_READ_CHARACTERS]) if word.islower()]
    if len(words) >= _MIN_WORDS:
        for code in (guess, *rivals[:_RIVALS]):
            if sum(is_everyday_word(word, [code]) for word in words) >= _OWN_WORDS * len(words):
                return code
    elif guess in COMMON_LANGUAGES:
        return guess
    return guess if lead >= (_WIDE_LEAD if is_magnet else _SOME_LEAD) else UNKNOWN_LANGUAGE


def _script(text: str) -> str:
    letters = filter(str.isalpha, "".join(samples(text, _SAMPLES, _SAMPLES)))
    scripts = Counter(unicodedata.name(letter, "?").split()[0] for letter in letters)
    return max(scripts, key=scripts.__getitem__, default="LATIN")


def _leads(text: str, guess: str) -> dict[str, float]:
    """Measure how far the guessed language is ahead of each other one, in nats for each byte."""
    stretches = samples(text, _SAMPLES, _SAMPLE_CHARACTERS)
    totals = language_model().scores(stretches).sum(axis=0) / len("".join(stretches).encode())
    best = dict(sorted(zip(column_languages(), totals.tolist(), strict=True), key=lambda x: x[1]))
    return {code: best[guess] - score for code, score in best.items() if code != guess}
