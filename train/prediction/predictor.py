"""What `predict` and `benchmark` need of a model."""

from collections.abc import Sequence
from typing import Protocol

from kpcorpus.dataset.examples import Example
from kpcorpus.progress import Progress


class Predictor(Protocol):
    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        """Keyphrases for each example, best first. It reads no example's gold."""
