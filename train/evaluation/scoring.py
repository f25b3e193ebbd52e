"""Scoring rankings that are in memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from kpcorpus.dataset.examples import Example
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.evaluation.bootstrap import interval, p_value, resampled_scores
from kpcorpus.train.evaluation.judging import Judge, Judged
from kpcorpus.train.evaluation.metrics import METRICS, Table, corpus_scores, document_scores
from kpcorpus.train.evaluation.protocols import Protocol, protocol_named
from kpcorpus.train.evaluation.results import (
    ClassRecall,
    Comparison,
    Evaluation,
    LanguageScores,
    Scores,
)
from kpcorpus.train.evaluation.signature import signature

Rankings = Sequence[Sequence[str]]  # for each example, its predicted keyphrases, best first
_Value = TypeVar("_Value")


def score(
    examples: Sequence[Example],
    rankings: Rankings,
    protocol: str = "standard",
    *,
    against: Rankings | None = None,
    subset: str = "all",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Evaluation:
    """Score one ranking for each example. `subset` tells the signature how they were chosen."""
    choices = protocol_named(protocol)
    judged = _judge(examples, rankings, choices, progress)
    table = document_scores(judged, choices)
    comparison = None
    if against is not None:
        other = document_scores(_judge(examples, against, choices, progress), choices)
        comparison = _compare(table, other, choices, seed)
    predictions = [prediction for document in judged for prediction in document.predictions]
    return Evaluation(
        signature=signature(examples, choices, subset, seed),
        protocol=protocol,
        documents=len(examples),
        scores=_named(_overall(table, choices), float),
        intervals=_named(interval(resampled_scores(table, choices, seed)), _ends),
        prmu=_recall_by_class(judged),
        languages=_by_language(examples, judged, table, choices),
        predictions_per_document=len(predictions) / len(examples),
        absent_share=sum(not p.present for p in predictions) / max(len(predictions), 1),
        against=comparison,
    )


def _judge(
    examples: Sequence[Example], rankings: Rankings, protocol: Protocol, progress: Progress
) -> list[Judged]:
    judged = []
    for example, ranking in zip(examples, rankings, strict=True):
        judged.append(Judge(example, protocol).judge(ranking))
        progress.update("Scoring", len(judged), len(examples))
    return judged


def _overall(table: Table, protocol: Protocol) -> Table:
    return corpus_scores(table.mean(axis=0), protocol)


def _compare(ours: Table, theirs: Table, protocol: Protocol, seed: int) -> Comparison:
    difference = _overall(ours, protocol) - _overall(theirs, protocol)
    resampled = resampled_scores(ours, protocol, seed) - resampled_scores(theirs, protocol, seed)
    return Comparison(
        scores=_named(_overall(theirs, protocol), float),
        differences=_named(difference, float),
        intervals=_named(interval(resampled), _ends),
        p_values=_named(p_value(difference, resampled), float),
    )


def _recall_by_class(judged: Sequence[Judged]) -> dict[str, ClassRecall]:
    gold = Counter(gold.prmu for document in judged for gold in document.gold)
    found = Counter(gold.prmu for document in judged for gold in document.matches() if gold)
    return {
        name: ClassRecall(gold[name], found[name] / gold[name] if gold[name] else None)
        for name in ("P", "R", "M", "U")
    }


def _by_language(
    examples: Sequence[Example], judged: Sequence[Judged], table: Table, protocol: Protocol
) -> dict[str, LanguageScores]:
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, example in enumerate(examples):
        for language in example.languages:
            rows[language].append(row)
    has_joined_rows = sum(map(len, rows.values())) > len(examples)
    scores = {}
    for language, own in sorted(rows.items(), key=lambda item: (-len(item[1]), item[0])):
        part = table[own]
        if has_joined_rows:
            part = document_scores([judged[row].in_language(language) for row in own], protocol)
        scores[language] = LanguageScores(len(own), _named(_overall(part, protocol), float))
    return scores


def _named(table: Table, convert: Callable[[Any], _Value]) -> Scores[_Value]:
    return Scores(*(dict(zip(METRICS, map(convert, row), strict=True)) for row in table))


def _ends(pair: Table) -> tuple[float, float]:
    return float(pair[0]), float(pair[1])
