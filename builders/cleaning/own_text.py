"""A record's own titles and abstracts, in which its authors' keywords tend to occur."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

SEARCHED_CHARACTERS = 10_000
_NOTE_CHARACTERS = 250
_MAX_OCCURRENCES = 20


class OwnText:
    def __init__(self, titles: Sequence[str], descriptions: Sequence[str]) -> None:
        self.titles, self.descriptions = titles, descriptions

    @cached_property
    def _parts(self) -> list[str]:
        # A short note beside the abstract may well name the discipline.
        least = min(max(map(len, self.descriptions), default=0), _NOTE_CHARACTERS)
        return [*self.titles, *(text for text in self.descriptions if len(text) >= least)]

    @cached_property
    def as_written(self) -> str:
        return " ".join(self._parts)[:SEARCHED_CHARACTERS].replace("\n", " ")

    @cached_property
    def searched(self) -> str:
        return " ".join(map(searchable, self._parts))[:SEARCHED_CHARACTERS].replace("\n", " ")

    def uses(self, phrase: str) -> bool:
        """True if the text has the phrase as whole words, in any letter case."""
        wanted = searchable(phrase).strip(" .")
        return bool(wanted) and has_words(self.searched, wanted)


@lru_cache(maxsize=2**12)  # each step of a batch asks again
def searchable(text: str) -> str:
    # In this order more texts are ASCII, which is quicker.
    return text[:SEARCHED_CHARACTERS].replace("’", "'").lower()


def has_words(text: str, phrase: str) -> bool:
    """True if a lower-cased text has the phrase as words. "bengal" is not in "le bengale"."""
    start, tries = -1, _MAX_OCCURRENCES
    while tries and (start := text.find(phrase, start + 1)) >= 0:
        end = start + len(phrase)
        # Scripts without spaces have no case either, and there any place may end a word.
        if not (text[start - 1 : start] + text[end : end + 1]).islower():
            return True
        tries -= 1
    return False
