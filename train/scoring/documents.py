"""The scores of each document, and what is made of them: groups by a column, and a file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from kpcorpus.dataset.data_files import TABLES, data_format, write_rows
from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError, unknown_choice
from kpcorpus.progress import Progress
from kpcorpus.text.matching import stems, tokens
from kpcorpus.train.scoring.alignment import Aligner, Alignment
from kpcorpus.train.scoring.metrics import ALL_METRICS, Table, document_scores
from kpcorpus.train.scoring.protocols import KINDS, Protocol
from kpcorpus.train.scoring.semantic import PhraseVectors

Rankings = Sequence[Sequence[str]]  # for each example, its predicted keyphrases, best first

NO_VALUE = "(none)"


@dataclass(frozen=True)
class ScoredDocuments:
    examples: Sequence[Example]
    alignments: list[Alignment]
    repetitions: list[float]
    table: Table
    protocol: Protocol
    vectors: PhraseVectors | None

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        rankings: Rankings,
        protocol: Protocol,
        vectors: PhraseVectors | None,
        progress: Progress,
    ) -> Self:
        alignments, repetitions = [], []
        for example, ranking in zip(examples, rankings, strict=True):
            alignments.append(Aligner(example, protocol).align(ranking))
            repetitions.append(_repetition(ranking, example.languages[0]))
            progress.update("Scoring", len(alignments), len(examples))
        if vectors:
            vectors.add(alignments)
        table = document_scores(alignments, protocol, vectors)
        return cls(examples, alignments, repetitions, table, protocol, vectors)

    def by_language(self) -> dict[str, Table]:
        """A joined row counts for each of its languages, with that one's keyphrases."""
        groups = _largest_first([example.languages for example in self.examples])
        if sum(map(len, groups.values())) == len(self.examples):
            return {language: self.table[rows] for language, rows in groups.items()}
        return {
            language: document_scores(
                [self.alignments[row].in_language(language) for row in rows],
                self.protocol,
                self.vectors,
            )
            for language, rows in groups.items()
        }

    def by_column(self, column: str) -> dict[str, Table]:
        """A row with several values, as in `categories`, counts for each."""
        groups = _largest_first([_values(example, column) for example in self.examples])
        return {value: self.table[rows] for value, rows in groups.items()}

    def write(self, path: Path) -> None:
        """As JSON lines, or as a table if the file's name says so."""
        lines = self._lines()
        write_rows(path, map(_flat, lines) if data_format(path) in TABLES else lines, "evaluate")

    def _lines(self) -> Iterator[dict[str, Any]]:
        metrics = ALL_METRICS[: self.table.shape[-1]]
        for example, alignment, repetition, scores in zip(
            self.examples, self.alignments, self.repetitions, self.table.tolist(), strict=True
        ):
            yield {
                "id": example.id,
                "language": example.language,
                "gold": len(alignment.gold),
                "gold_present": sum(gold.present for gold in alignment.gold),
                "predictions": len(alignment.predictions),
                "repetition": repetition,
                "scores": {
                    kind: dict(zip(metrics, own, strict=True))
                    for kind, own in zip(KINDS, scores, strict=True)
                },
            }


def check_column(examples: Sequence[Example], column: str) -> None:
    """Before the work: a misspelt column would put every row in one group."""
    names = [field.name for field in fields(Example) if field.name != "other_columns"]
    known = dict.fromkeys([*names, *(name for row in examples for name in row.other_columns)])
    if column not in known:
        raise unknown_choice("column", column, known)
    if all(_values(example, column) == [NO_VALUE] for example in examples):
        raise UsageError(f"--by {column}: no row has a value in that column.")


def _values(example: Example, column: str) -> list[str]:
    own = hasattr(example, column)
    value = getattr(example, column) if own else example.other_columns.get(column)
    values = value if isinstance(value, list | tuple) else [value]
    return list(dict.fromkeys(str(each) for each in values if each not in (None, ""))) or [NO_VALUE]


def _largest_first(values: Sequence[Sequence[str]]) -> dict[str, list[int]]:
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for row, own in enumerate(values):
        for value in own:
            groups[value].append(row)
    return dict(sorted(groups.items(), key=lambda item: (-len(item[1]), item[0])))


def _repetition(ranking: Sequence[str], language: str) -> float:
    """The share of the predictions' stems that repeat an earlier one, as in KPEval."""
    words = stems((word for keyphrase in ranking for word in tokens(keyphrase)), language)
    return 1 - len(set(words)) / len(words) if words else 0.0


def _flat(line: dict[str, Any]) -> dict[str, Any]:
    scores = line.pop("scores")
    columns = {f"{kind}:{name}": value for kind in scores for name, value in scores[kind].items()}
    return line | columns
