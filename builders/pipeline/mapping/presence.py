"""How far each keyphrase occurs in its document, for `prmu` and the papers' statistics."""

from collections.abc import Iterable
from typing import NamedTuple

from kpcorpus.builders.documents import Keyphrase, Row
from kpcorpus.matching import StemmedText, tokens

PRMU = "PRMU"


class Presence(NamedTuple):
    prmu: int  # an index into PRMU
    is_substring: bool  # of the lower-cased abstract: the Papyrus paper's "present"
    missing_words: int  # a bit for each word that is no substring; 0 is its "broken present"


_PRESENT = Presence(0, True, 0)


class RowText:
    def __init__(self, row: Row, words: list[str]) -> None:
        self._abstract = row.abstract.lower()
        # PyStemmer's Porter, since NLTK's would take a quarter of a build.
        stemmer = "porter" if row.language == "en" else row.language
        self._stemmed = StemmedText(tokens(row.title) + words, stemmer)

    def presence(self, keyphrase: Keyphrase) -> Presence:
        prmu = PRMU.index(self._stemmed.prmu(keyphrase.text))
        for variant in keyphrase.variants:
            prmu = min(prmu, PRMU.index(self._stemmed.prmu(variant)))
        lowered = keyphrase.text.lower()
        if lowered in self._abstract:
            return Presence(prmu, True, 0)
        missing = (word not in self._abstract for word in lowered.split()[:63])
        return Presence(prmu, False, sum(bit << place for place, bit in enumerate(missing)))


def presence_by_language(
    keyphrase: Keyphrase, language: str, texts: dict[str, RowText]
) -> dict[str, Presence]:
    """Presence in its own row, and in the others if they could add to that in a joined row."""
    own = texts[language].presence(keyphrase)
    if own == _PRESENT:
        return {language: own}
    return {
        code: own if code == language else text.presence(keyphrase) for code, text in texts.items()
    }


def best_of(found: Iterable[Presence]) -> Presence:
    """Presence in several rows together, each stemmed in its own language."""
    prmu, is_substring, missing_words = len(PRMU), False, -1
    for presence in found:
        prmu = min(prmu, presence.prmu)
        is_substring |= presence.is_substring
        missing_words &= presence.missing_words
    return Presence(prmu, is_substring, missing_words)
