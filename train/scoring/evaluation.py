"""The evaluation of rankings: scores from 0 to 1, and a signature that names every choice."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from kpcorpus import __version__
from kpcorpus.dataset.examples import Example, fingerprint
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.matching import stemmer_name
from kpcorpus.train.scoring.alignment import Aligner, Alignment
from kpcorpus.train.scoring.metrics import (
    METRICS,
    RESAMPLES,
    Table,
    corpus_scores,
    document_scores,
    interval,
    p_value,
    resampled_scores,
)
from kpcorpus.train.scoring.protocols import KINDS, Protocol, protocol_named

Value = TypeVar("Value")

Rankings = Sequence[Sequence[str]]  # for each example, its predicted keyphrases, best first


@dataclass(frozen=True)
class Scores(Generic[Value]):
    """By metric: `precision`, `recall` and `f1` at `5`, `10`, `M` and `O` (`f1@10`), and `map`."""

    all: dict[str, Value]
    present: dict[str, Value]
    absent: dict[str, Value]

    def __getitem__(self, kind: str) -> dict[str, Value]:
        return {"all": self.all, "present": self.present, "absent": self.absent}[kind]


@dataclass(frozen=True)
class LanguageScores:
    documents: int
    scores: Scores[float]


@dataclass(frozen=True)
class ClassRecall:
    keyphrases: int  # gold keyphrases of the class
    recall: float | None  # the share that any prediction matches; None if there are none


@dataclass(frozen=True)
class Comparison:
    """A paired bootstrap test against other predictions for the same documents."""

    scores: Scores[float]  # of the other predictions
    differences: Scores[float]  # positive where the other predictions are worse
    intervals: Scores[tuple[float, float]]  # of the differences, at 95%
    p_values: Scores[float]  # two-sided


@dataclass(frozen=True)
class Evaluation:
    signature: str  # scores compare only if their signatures are equal
    protocol: str
    documents: int
    scores: Scores[float]
    intervals: Scores[tuple[float, float]]  # at 95%
    prmu: dict[str, ClassRecall]
    languages: dict[str, LanguageScores]
    predictions_per_document: float  # distinct ones, on average
    absent_share: float  # of those predictions
    against: Comparison | None = None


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
    alignments = _align(examples, rankings, choices, progress)
    table = document_scores(alignments, choices)
    comparison = None
    if against is not None:
        other = document_scores(_align(examples, against, choices, progress), choices)
        comparison = _compare(table, other, choices, seed)
    predictions = [prediction for document in alignments for prediction in document.predictions]
    return Evaluation(
        signature=_signature(examples, choices, subset, seed),
        protocol=protocol,
        documents=len(examples),
        scores=_named(_overall(table, choices), float),
        intervals=_named(interval(resampled_scores(table, choices, seed)), _ends),
        prmu=_recall_by_class(alignments),
        languages=_by_language(examples, alignments, table, choices),
        predictions_per_document=len(predictions) / len(examples),
        absent_share=sum(not p.present for p in predictions) / max(len(predictions), 1),
        against=comparison,
    )


def mean_and_deviation(runs: Sequence[Scores[float]]) -> tuple[Scores[float], Scores[float] | None]:
    """Over several runs. One run has no sample standard deviation."""

    def over(statistic: Callable[[list[float]], float]) -> Scores[float]:
        return Scores(
            *(
                {name: statistic([run[kind][name] for run in runs]) for name in runs[0][kind]}
                for kind in KINDS
            )
        )

    return over(statistics.fmean), over(statistics.stdev) if len(runs) > 1 else None


def _align(
    examples: Sequence[Example], rankings: Rankings, protocol: Protocol, progress: Progress
) -> list[Alignment]:
    alignments = []
    for example, ranking in zip(examples, rankings, strict=True):
        alignments.append(Aligner(example, protocol).align(ranking))
        progress.update("Scoring", len(alignments), len(examples))
    return alignments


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


def _recall_by_class(alignments: Sequence[Alignment]) -> dict[str, ClassRecall]:
    gold = Counter(gold.prmu for document in alignments for gold in document.gold)
    found = Counter(gold.prmu for document in alignments for gold in document.matches() if gold)
    return {
        name: ClassRecall(gold[name], found[name] / gold[name] if gold[name] else None)
        for name in ("P", "R", "M", "U")
    }


def _by_language(
    examples: Sequence[Example], alignments: Sequence[Alignment], table: Table, protocol: Protocol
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
            part = document_scores([alignments[row].in_language(language) for row in own], protocol)
        scores[language] = LanguageScores(len(own), _named(_overall(part, protocol), float))
    return scores


def _named(table: Table, convert: Callable[[Any], Value]) -> Scores[Value]:
    return Scores(*(dict(zip(METRICS, map(convert, row), strict=True)) for row in table))


def _ends(pair: Table) -> tuple[float, float]:
    return float(pair[0]), float(pair[1])


def _signature(examples: Sequence[Example], protocol: Protocol, subset: str, seed: int) -> str:
    fields = {
        "protocol": protocol.name,
        "precision": "over-k" if protocol.pad else "over-predicted",
        "f1": protocol.f1,
        "stem": _stemmers(examples) if protocol.stem else "none",
        "presence": "title+abstract" if protocol.search_title else "abstract",
        "repeated-gold": "merged" if protocol.merge_gold else "kept",
        "no-gold": "zero",
        "tokens": "lower-words",
        "language": _languages(examples),
        "data": fingerprint(examples),
        "rows": len(examples),
        "subset": subset,
        "bootstrap": RESAMPLES,
        "seed": seed,
        "kpcorpus": __version__,
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items())


def _stemmers(examples: Sequence[Example]) -> str:
    languages = {language for example in examples for language in example.languages}
    return "+".join(sorted(set(map(stemmer_name, languages))))


def _languages(examples: Sequence[Example]) -> str:
    names = {
        f"{language}(assumed)" if example.language_assumed else language
        for example in examples
        for language in example.languages
    }
    return "+".join(sorted(names))
