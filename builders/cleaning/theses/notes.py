"""Telling abstracts from the notes that share their field: degrees, funding, versions.

Lengths are in bytes, which vary less between scripts than words or letters do.
"""

import re

from kpcorpus.builders.cleaning.theses.patterns import ABSTRACTS
from kpcorpus.records import Text

_NOTE = re.compile(ABSTRACTS["notes"])
_PLACEHOLDER = re.compile(rf"\W{{0,3}}{ABSTRACTS['placeholders']}", re.IGNORECASE)

_MIN_MARKED_BYTES, _MIN_UNMARKED_BYTES = 25, 80
_MAX_NOTE_BYTES = 600
_MAX_ASIDE_BYTES, _ASIDE_SHARE = 350, 1 / 5  # beside a much longer description
_OPENING_CHARACTERS = 200
_CITATION_SHARE = 0.6  # of words that are names or numbers; German prose stays below


def why_not_abstract(description: Text, longest_other: int) -> str | None:
    """The rule that leaves a description out, given the size of the record's longest other one."""
    if description.role == "note":
        return "note"
    text = description.value
    size = len(text.encode())
    if size <= _MAX_NOTE_BYTES and _PLACEHOLDER.fullmatch(text):
        return "placeholder"
    if description.role == "abstract":
        return "too_short" if size < _MIN_MARKED_BYTES or not any(map(str.isalpha, text)) else None
    if size > _MAX_NOTE_BYTES:
        # A long one may be an abstract with a note in it, unless the record has another.
        is_note = longest_other > _MAX_ASIDE_BYTES and reads_as_note(text[:_OPENING_CHARACTERS])
    else:
        is_aside = size < min(_MAX_ASIDE_BYTES, longest_other * _ASIDE_SHARE)
        is_note = (
            size < _MIN_UNMARKED_BYTES or is_aside or reads_as_note(text) or _is_citation(text)
        )
    return "note" if is_note else None


def reads_as_note(text: str) -> bool:
    return _NOTE.search(text.lower().replace("\n", " ")) is not None


def _is_citation(text: str) -> bool:
    words = text.split()
    names = sum(word[0].isupper() or any(map(str.isdigit, word)) for word in words)
    return len(words) > 5 and names > len(words) * _CITATION_SHARE and not text.isupper()
