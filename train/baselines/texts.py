"""What a baseline reads of the examples: their texts, one language at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from kpcorpus.data import Example
from kpcorpus.progress import Progress
from kpcorpus.train.evaluation.judging import languages_of

Languages = tuple[str, ...]  # several for a joined row
Extract = Callable[[list[str], Languages], Iterable[list[str]]]


def extract_by_language(
    extract: Extract, examples: Sequence[Example], title: bool, progress: Progress
) -> list[list[str]]:
    groups: defaultdict[Languages, list[int]] = defaultdict(list)
    for row, example in enumerate(examples):
        groups[tuple(sorted(languages_of(example)))].append(row)
    rankings: dict[int, list[str]] = {}
    for languages, rows in groups.items():
        texts = [_text(examples[row], title) for row in rows]
        for row, ranking in zip(rows, extract(texts, languages), strict=True):
            rankings[row] = ranking
            progress.update("Predicting", len(rankings), len(examples))
    return [rankings[row] for row in range(len(examples))]


def _text(example: Example, title: bool) -> str:
    if title and example.title:
        return f"{example.title.rstrip('. ')}. {example.abstract}"
    return example.abstract
