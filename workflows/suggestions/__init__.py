"""The steps of `suggest`, and what it reports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Quality:
    """The suggestions for test rows are scored against the authors' keyphrases, from 0 to 1."""

    rows: int
    suggestions: int
    precision: float  # the share of them that the authors gave
    recall: float  # the share of the authors' that are suggested; with a vocabulary, of its terms
    mean_confidence: float
    calibration_error: float  # the mean gap between confidence and precision, over ten bins


@dataclass(frozen=True)
class SuggestResult:
    files: tuple[Path, ...]
    records: int  # that have a text and no keyphrases; with `accepted`, the items to be edited
    records_with_keyphrases: int  # of those, in the files
    keyphrases: int
    quality: Quality | None = None  # None without test rows that the model has not seen
