"""The scores of each document, and what is made of them: groups by a column, and a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kpcorpus.dataset.data_files import TABLES, data_format, write_rows
from kpcorpus.dataset.examples import Example
from kpcorpus.progress import Progress
from kpcorpus.text.matching import stems, tokens
from kpcorpus.train.scoring.alignment import Aligner, Alignment
from kpcorpus.train.scoring.groups import Groups, largest_first
from kpcorpus.train.scoring.metrics import ALL_METRICS, Table, document_scores
from kpcorpus.train.scoring.protocols import KINDS, Protocol
from kpcorpus.train.scoring.semantic import PhraseVectors

Rankings = Sequence[Sequence[str]]  # for each example, its predicted keyphrases, best first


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
        groups = largest_first([example.languages for example in self.examples])
        if sum(map(len, groups.values())) == len(self.examples):
            return self.by_group(groups)
        return {
            language: document_scores(
                [self.alignments[row].in_language(language) for row in rows],
                self.protocol,
                self.vectors,
            )
            for language, rows in groups.items()
        }

    def by_group(self, groups: Groups) -> dict[str, Table]:
        return {label: self.table[rows] for label, rows in groups.items()}

    def write(self, path: Path) -> None:
        """As JSON lines, or as a table if the file's name says so."""
        lines = self._lines()
        write_rows(path, map(_flat, lines) if data_format(path) in TABLES else lines, "evaluate")

    def _lines(self) -> Iterator[dict[str, Any]]:
        metrics = ALL_METRICS[: self.table.shape[-1]]
        for example, alignment, repetition, scores in zip(
            self.examples, self.alignments, self.repetitions, self.table.tolist(), strict=True
        ):
            matched, missed, wrong = alignment.outcome()
            yield {
                "id": example.id,
                "language": example.language,
                "matched": [gold.text for _, gold in matched],
                "missed": [gold.text for gold in missed],
                "wrong": [prediction.text for prediction in wrong],
                "gold": len(alignment.gold),
                "gold_present": sum(gold.present for gold in alignment.gold),
                "predictions": len(alignment.predictions),
                "repetition": repetition,
                "scores": {
                    kind: dict(zip(metrics, own, strict=True))
                    for kind, own in zip(KINDS, scores, strict=True)
                },
            }


def _repetition(ranking: Sequence[str], language: str) -> float:
    """The share of the predictions' stems that repeat an earlier one, as in KPEval."""
    words = stems((word for keyphrase in ranking for word in tokens(keyphrase)), language)
    return 1 - len(set(words)) / len(words) if words else 0.0


def _flat(line: dict[str, Any]) -> dict[str, Any]:
    scores = line.pop("scores")
    columns = {f"{kind}:{name}": value for kind in scores for name, value in scores[kind].items()}
    return line | columns
