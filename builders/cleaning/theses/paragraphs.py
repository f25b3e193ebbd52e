"""An abstract that comes as a field for each paragraph, as ProQuest's do."""

import re
from collections.abc import Sequence

from kpcorpus.builders.cleaning.theses.notes import reads_as_note
from kpcorpus.records import Text

_TOPIC_WORD = re.compile(r"\w{6,}")
_COMPARED_CHARACTERS = 2_000
# The share of the shorter text's topic words that the other has too.
_SAME_TOPIC, _SAME_TEXT = 0.12, 0.6


def continues(paragraphs: Sequence[Text], following: Text) -> bool:
    """Whether `following` is more of an abstract, and neither a note nor another version of it."""
    if paragraphs[0].role or following.role:  # a field that is marked as an abstract is a whole one
        return False
    opening = " ".join(paragraph.value[:_COMPARED_CHARACTERS] for paragraph in paragraphs[:2])
    texts = opening, following.value[:_COMPARED_CHARACTERS]
    fewer, more = sorted((set(_TOPIC_WORD.findall(text.lower())) for text in texts), key=len)
    shared = len(fewer & more) / max(len(fewer), 1)
    return _SAME_TOPIC <= shared < _SAME_TEXT and not any(map(reads_as_note, texts))
