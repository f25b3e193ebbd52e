"""Texts that hold their own list of keyphrases, from which a model can copy the answer."""

import re

from kpcorpus.dataset.examples import Example
from kpcorpus.text.matching import tokens

_LABEL = re.compile(
    r"(?:key[ -]*(?:words?|phrases)|index terms|mots?[ -]+cl[eé]f?s?|pala[bv]ras?[ -]+c[hl]aves?"
    r"|parole chiave|paraules clau|schl(?:ag|üssel)w[oö]rte?r?|trefwoorden|słowa kluczowe"
    r"|anahtar \w+ler|kata kunci|ключевые слова|关键词|キーワード)"
    r"(?: *[:：.–—-]|\n| {2})"
)
_LIST_WORDS = 30  # after a label
_UNLABELLED = 3  # keyphrases in a row, which prose would end with "and"


def holds_keyword_list(example: Example) -> bool:
    """Whether gold keyphrases follow a label such as "Keywords:", or most follow one another."""
    lowered = example.abstract.lower()
    gold = {f" {' '.join(words)} " for words in map(tokens, example.keyphrases) if words}
    for label in _LABEL.finditer(lowered):
        following = f" {' '.join(tokens(lowered[label.end() :][:1000])[:_LIST_WORDS])} "
        if gold and sum(phrase in following for phrase in gold) >= min(2, len(gold) / 2):
            return True
    return _most_in_a_row(lowered, gold) >= max(_UNLABELLED, 0.8 * len(gold))


def _most_in_a_row(text: str, phrases: set[str]) -> int:
    """The most different phrases that follow one another with only punctuation between them."""
    most, run = 0, set[str]()
    for item in re.split(r"[,;:.·•|\n，；、：。]", text):
        words = f" {' '.join(tokens(item))} " if len(item) < 200 else "-"
        if words in phrases:
            run.add(words)
            most = max(most, len(run))
        elif words.strip():
            run = set()
    return most
