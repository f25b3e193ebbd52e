"""A baseline as a model for `predict`: it reads the rows' texts, one language at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import SEVERAL_LANGUAGES
from kpcorpus.progress import Progress

Languages = tuple[str, ...]  # several for a joined row
Extract = Callable[[list[str], Languages, Progress], Iterable[list[str]]]  # a ranking for each text


@dataclass(frozen=True)
class Baseline:
    extract: Extract
    title: bool

    def predict(self, examples: Sequence[Example], progress: Progress) -> list[list[str]]:
        groups: defaultdict[Languages, list[int]] = defaultdict(list)
        for row, example in enumerate(examples):
            groups[_text_languages(example)].append(row)
        rankings: dict[int, list[str]] = {}
        for languages, rows in groups.items():
            texts = [self._text(examples[row]) for row in rows]
            for row, ranking in zip(rows, self.extract(texts, languages, progress), strict=True):
                rankings[row] = ranking
                progress.update("Predicting", len(rankings), len(examples))
        return [rankings[row] for row in range(len(examples))]

    def _text(self, example: Example) -> str:
        if self.title and example.title:
            return f"{example.title.rstrip('. ')}. {example.abstract}"
        return example.abstract


def _text_languages(example: Example) -> Languages:
    """A joined row names its languages only through its keyphrases."""
    joined = example.language == SEVERAL_LANGUAGES
    return tuple(sorted(example.languages)) if joined else (example.language,)
