"""Baselines that weigh noun phrases, and the two simplest: FirstPhrases and TF-IDF."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from kpcorpus.progress import Progress
from kpcorpus.train.models.baselines.extractors import Baseline, Languages
from kpcorpus.train.models.baselines.noun_phrases import MAX_WORDS, Document, read_documents

Weights = NDArray[np.float64]

_TIES = 9  # decimals past which weights are equal, so that the earlier phrase wins everywhere


class NounPhraseBaseline(Baseline):
    reads_title = True

    @staticmethod
    @abstractmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        """A weight for each candidate of each document."""

    def extract(
        self, texts: list[str], languages: Languages, progress: Progress
    ) -> Iterator[list[str]]:
        documents = read_documents(texts, languages, progress)
        for document, weights in zip(documents, self.weigh(documents), strict=True):
            best = np.argsort(-weights.round(_TIES), kind="stable")[: self.top]
            yield [document.candidates[index].text for index in best]


class FirstPhrases(NounPhraseBaseline):
    """The earlier, the better."""

    @staticmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        for document in documents:
            yield -np.arange(len(document.candidates), dtype=np.float64)


class TfIdf(NounPhraseBaseline):
    """Frequency in the document, times rarity among the documents that are given."""

    @staticmethod
    def weigh(documents: Sequence[Document]) -> Iterator[Weights]:
        wanted = {candidate.stems for document in documents for candidate in document.candidates}
        frequencies = Counter(
            stems for document in documents for stems in _runs(document) if stems in wanted
        )
        for document in documents:
            yield np.array(
                [
                    len(candidate.positions)
                    * math.log2((len(documents) + 1) / frequencies[candidate.stems])
                    for candidate in document.candidates
                ]
            )


def _runs(document: Document) -> set[tuple[str, ...]]:
    stems = tuple(word.stem for word in document.words)
    lengths = range(1, MAX_WORDS + 1)
    return {stems[start : start + length] for start in range(len(stems)) for length in lengths}
