"""A text with its candidates, and all that is known of each before any is judged."""

from typing import NamedTuple, Self

from kpcorpus.train.models.ranker.encoder import Encoder
from kpcorpus.train.models.ranker.features import Candidates, Columns, featurize
from kpcorpus.train.models.ranker.frequencies import Frequencies
from kpcorpus.train.models.ranker.index import Text
from kpcorpus.train.models.ranker.meanings import Meanings


class Reading(NamedTuple):
    text: Text
    frequencies: Frequencies
    candidates: Candidates
    columns: Columns
    meanings: Meanings | None

    @classmethod
    def of(cls, text: Text, frequencies: Frequencies, encoder: Encoder | None) -> Self | None:
        """None if the text has no candidate."""
        candidates, columns = featurize(text, frequencies)
        if not candidates:
            return None
        if encoder is None:
            return cls(text, frequencies, candidates, columns, None)
        meanings = Meanings(text, candidates, encoder)
        return cls(text, frequencies, candidates, columns | meanings.columns(), meanings)
