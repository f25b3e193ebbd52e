"""The evaluation of rankings: scores from 0 to 1, and a signature that names every choice."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from kpcorpus import __version__
from kpcorpus.dataset.examples import Example, fingerprint
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.matching import stemmer_name
from kpcorpus.train.scoring.alignment import Alignment
from kpcorpus.train.scoring.documents import Rankings, ScoredDocuments
from kpcorpus.train.scoring.groups import groups_of
from kpcorpus.train.scoring.keyword_lists import holds_keyword_list
from kpcorpus.train.scoring.metrics import (
    ALL_METRICS,
    RESAMPLES,
    Table,
    corpus_scores,
    interval,
    p_value,
    resampled_scores,
)
from kpcorpus.train.scoring.protocols import KINDS, Protocol, protocol_named
from kpcorpus.train.scoring.semantic import PhraseVectors

Value = TypeVar("Value")


@dataclass(frozen=True)
class Scores(Generic[Value]):
    """By metric: `precision`, `recall`, `f1` and `ndcg` at `5`, `10`, `M` and `O`, and `map`.

    They are named like `f1@10`. On request, `semantic_f1` and its precision and recall follow.
    """

    all: dict[str, Value]
    present: dict[str, Value]
    absent: dict[str, Value]

    def __getitem__(self, kind: str) -> dict[str, Value]:
        return {"all": self.all, "present": self.present, "absent": self.absent}[kind]


@dataclass(frozen=True)
class GroupScores:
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
    languages: dict[str, GroupScores]
    predictions_per_document: float  # distinct ones, on average
    absent_share: float  # of those predictions
    against: Comparison | None = None
    repetition: float = 0.0  # the share of a row's predicted stems that repeat another, on average
    by: dict[str, dict[str, GroupScores]] = field(default_factory=dict)  # by column, then value
    with_keyword_list: int = 0  # rows whose text holds its own keyphrases as a list
    scores_without_lists: Scores[float] | None = None  # on the other rows, if some hold one


def score(
    examples: Sequence[Example],
    rankings: Rankings,
    protocol: str = "standard",
    *,
    against: Rankings | None = None,
    subset: str = "all",
    seed: int = 0,
    vectors: PhraseVectors | None = None,
    by: Sequence[str] = (),
    per_document: Path | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Score one ranking for each example. `subset` tells the signature how they were chosen."""
    choices = protocol_named(protocol)
    documents = ScoredDocuments.of(examples, rankings, choices, vectors, progress)
    if per_document:
        documents.write(per_document)
    comparison = None
    if against is not None:
        other = ScoredDocuments.of(examples, against, choices, vectors, progress)
        comparison = _compare(documents.table, other.table, choices, seed)
    predictions = [each for document in documents.alignments for each in document.predictions]
    unlisted = [not holds_keyword_list(example) for example in examples]
    return Evaluation(
        signature=signature(examples, choices, subset, seed, vectors),
        protocol=protocol,
        documents=len(examples),
        scores=scores_of(documents.table, choices),
        intervals=intervals_of(documents.table, choices, seed),
        prmu=recall_by_class(documents.alignments),
        languages=_groups(documents.by_language(), choices),
        predictions_per_document=len(predictions) / len(examples),
        absent_share=sum(not p.present for p in predictions) / max(len(predictions), 1),
        against=comparison,
        repetition=statistics.fmean(documents.repetitions),
        by={name: _groups(documents.by_group(groups_of(examples, name)), choices) for name in by},
        with_keyword_list=unlisted.count(False),
        scores_without_lists=scores_of_part(documents.table, unlisted, choices),
    )


def scores_of(documents: Table, protocol: Protocol) -> Scores[float]:
    return _named(_overall(documents, protocol), float)


def scores_of_part(
    documents: Table, kept: Sequence[bool], protocol: Protocol
) -> Scores[float] | None:
    """Those of the `kept` documents, unless these are all or none."""
    return scores_of(documents[kept], protocol) if any(kept) and not all(kept) else None


def intervals_of(
    documents: Table, protocol: Protocol, seed: int = 0
) -> Scores[tuple[float, float]]:
    return _named(interval(resampled_scores(documents, protocol, seed)), _ends)


def mean_and_deviation(runs: Sequence[Scores[float]]) -> tuple[Scores[float], Scores[float] | None]:
    """Over several runs. One run has no sample standard deviation."""

    names = min((run.all for run in runs), key=len)  # an older run has fewer

    def over(statistic: Callable[[list[float]], float]) -> Scores[float]:
        return Scores(
            *(
                {name: statistic([run[kind][name] for run in runs]) for name in names}
                for kind in KINDS
            )
        )

    return over(statistics.fmean), over(statistics.stdev) if len(runs) > 1 else None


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


def recall_by_class(alignments: Sequence[Alignment]) -> dict[str, ClassRecall]:
    gold = Counter(gold.prmu for document in alignments for gold in document.gold)
    found = Counter(gold.prmu for document in alignments for gold in document.matches() if gold)
    return {
        name: ClassRecall(gold[name], found[name] / gold[name] if gold[name] else None)
        for name in ("P", "R", "M", "U")
    }


def _groups(tables: dict[str, Table], protocol: Protocol) -> dict[str, GroupScores]:
    return {name: GroupScores(len(own), scores_of(own, protocol)) for name, own in tables.items()}


def _named(table: Table, convert: Callable[[Any], Value]) -> Scores[Value]:
    metrics = ALL_METRICS[: table.shape[1]]
    return Scores(*(dict(zip(metrics, map(convert, row), strict=True)) for row in table))


def _ends(pair: Table) -> tuple[float, float]:
    return float(pair[0]), float(pair[1])


def signature(
    examples: Sequence[Example],
    protocol: Protocol,
    subset: str,
    seed: int = 0,
    vectors: PhraseVectors | None = None,
) -> str:
    fields = {
        "protocol": protocol.name,
        "precision": "over-k" if protocol.pad else "over-predicted",
        "f1": protocol.f1,
        "stem": _stemmers(examples) if protocol.stem else "none",
        "presence": "title+abstract" if protocol.search_title else "abstract",
        "repeated-gold": "merged" if protocol.merge_gold else "kept",
        "no-gold": "zero",
        "tokens": "normalised-words" if protocol.normalise else "lower-words",
        **({"embedder": vectors.name} if vectors else {}),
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
        language + f"({'assumed' if language == 'en' else 'detected'})" * example.language_assumed
        for example in examples
        for language in example.languages
    }
    return "+".join(sorted(names))
