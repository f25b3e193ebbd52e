"""Telling abstracts from the notes that share their field: degrees, funding, versions."""

import re
from collections.abc import Sequence

from kpcorpus.builders.cleaning.theses.patterns import ABSTRACTS, any_of

_NOTE = re.compile(any_of(ABSTRACTS["notes"]))
_PLACEHOLDER = re.compile(rf"\W{{0,3}}{any_of(ABSTRACTS['placeholders'])}", re.IGNORECASE)

# Lengths are in bytes, which are nearer than words or letters to the same in every script.
_MIN_MARKED_BYTES = 40
_MIN_UNMARKED_BYTES = 100
_MAX_NOTE_BYTES = 600
_MAX_ASIDE_BYTES, _ASIDE_SHARE = 400, 1 / 3


def why_not_abstract(text: str, marked: bool, all_texts: Sequence[str]) -> str | None:
    """The rule that leaves a description out. `marked` is for one that its source calls abstract."""
    size = len(text.encode())
    if size > _MAX_NOTE_BYTES:
        return None
    if _PLACEHOLDER.fullmatch(text):
        return "placeholder"
    if marked:
        return "too_short" if size < _MIN_MARKED_BYTES else None
    longest = max(len(other.encode()) for other in all_texts)
    is_aside = size < min(_MAX_ASIDE_BYTES, longest * _ASIDE_SHARE)
    if size < _MIN_UNMARKED_BYTES or is_aside or _NOTE.search(text.lower()):
        return "note"
    return None
