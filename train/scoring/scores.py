"""Scores from 0 to 1, for all rows or for groups, and the signature that names every choice."""

import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from kpcorpus import __version__
from kpcorpus.dataset.examples import Example, fingerprint
from kpcorpus.text.matching import stemmer_name
from kpcorpus.train.scoring.alignment import Alignment, Rankings, align
from kpcorpus.train.scoring.groups import Groups, largest_first
from kpcorpus.train.scoring.metrics import (
    ALL_METRICS,
    Floats,
    PhraseVectors,
    corpus_scores,
    document_scores,
)
from kpcorpus.train.scoring.protocols import KINDS, Protocol

Value = TypeVar("Value")
_RESAMPLES, _RESAMPLES_AT_ONCE = 1000, 50  # the batches bound the memory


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


Intervals = Scores[tuple[float, float]]  # at 95%


@dataclass(frozen=True)
class GroupScores:
    documents: int
    scores: Scores[float]


@dataclass(frozen=True)
class ClassRecall:
    keyphrases: int  # gold keyphrases of the PRMU class
    recall: float | None  # the share that any prediction matches; None if there are none


@dataclass(frozen=True)
class Comparison:
    """A paired bootstrap test (Koehn 2004) against other predictions for the same documents."""

    scores: Scores[float]  # of the other predictions
    differences: Scores[float]  # positive where the other predictions are worse
    intervals: Intervals  # of the differences
    p_values: Scores[float]  # two-sided


@dataclass(frozen=True)
class ScoreTable:
    """Every metric of each document for one system. Indexing selects documents, as in NumPy."""

    values: Floats
    protocol: Protocol
    vectors: PhraseVectors | None = None

    @classmethod
    def of(
        cls,
        documents: Sequence[Alignment],
        protocol: Protocol,
        vectors: PhraseVectors | None = None,
    ) -> Self:
        return cls(document_scores(documents, protocol, vectors), protocol, vectors)

    def __getitem__(self, documents: Any) -> Self:
        return replace(self, values=self.values[documents])

    def scores(self) -> Scores[float]:
        return _named(self._overall())

    def of_document(self, place: int) -> Scores[float]:
        return _named(self.values[place])

    def scores_without(self, left_out: Sequence[bool]) -> Scores[float] | None:
        """Score the documents that are not left out, unless those are all or none."""
        is_part = any(left_out) and not all(left_out)
        return self[np.logical_not(left_out)].scores() if is_part else None

    def intervals(self, seed: int = 0) -> Intervals:
        return _intervals(self._resampled(seed))

    def compare(self, other: "ScoreTable", seed: int) -> Comparison:
        difference = self._overall() - other._overall()
        resampled = self._resampled(seed) - other._resampled(seed)
        # How often so large a difference, either way, arises once the true one is set to 0.
        as_large = np.abs(resampled - difference) >= np.abs(difference) - 1e-12
        p_values = _named((as_large.sum(axis=0) + 1) / (_RESAMPLES + 1))
        return Comparison(other.scores(), _named(difference), _intervals(resampled), p_values)

    def by_group(self, groups: Groups) -> dict[str, GroupScores]:
        return {name: GroupScores(len(rows), self[rows].scores()) for name, rows in groups.items()}

    def by_language(
        self, examples: Sequence[Example], documents: Sequence[Alignment]
    ) -> dict[str, GroupScores]:
        """Score each language apart. A joined row counts for each, with that one's keyphrases."""
        groups = largest_first([example.languages for example in examples])
        if all(len(example.languages) == 1 for example in examples):
            return self.by_group(groups)
        parts = {
            code: [documents[row].in_language(code) for row in groups[code]] for code in groups
        }
        return {
            code: GroupScores(len(part), self.of(part, self.protocol, self.vectors).scores())
            for code, part in parts.items()
        }

    def signature(self, examples: Sequence[Example], subset: str, seed: int = 0) -> str:
        """Name every choice that the scores of these examples depend on."""
        protocol = self.protocol
        languages = {(code, row.language_assumed) for row in examples for code in row.languages}
        stemmers = {stemmer_name(code) for code, _ in languages} if protocol.stem else {"none"}
        names = (
            code + ("(assumed)" if code == "en" else "(detected)") * is_unstated
            for code, is_unstated in languages
        )
        fields = {
            "protocol": protocol.name,
            "precision": "over-k" if protocol.pad else "over-predicted",
            "f1": protocol.f1,
            "stem": "+".join(sorted(stemmers)),
            "presence": "title+abstract" if protocol.search_title else "abstract",
            "repeated-gold": "merged" if protocol.merge_gold else "kept",
            "no-gold": "zero",
            "tokens": "normalised-words" if protocol.normalise else "lower-words",
            **({"embedder": self.vectors.name} if self.vectors else {}),
            "language": "+".join(sorted(names)),
            "data": fingerprint(examples),
            "rows": len(examples),
            "subset": subset,
            "bootstrap": _RESAMPLES,
            "seed": seed,
            "kpcorpus": __version__,
        }
        return "|".join(f"{name}:{value}" for name, value in fields.items())

    def _overall(self) -> Floats:
        return corpus_scores(self.values.mean(axis=0), self.protocol)

    def _resampled(self, seed: int) -> Floats:
        """Score each resample of the documents. One seed draws the same ones for any system."""
        count, means = len(self.values), []
        # Unlike the newer generators, this one's stream is the same in every version of NumPy.
        random = np.random.RandomState(seed)
        for _ in range(_RESAMPLES // _RESAMPLES_AT_ONCE):
            draws = random.randint(count, size=(_RESAMPLES_AT_ONCE, count), dtype=np.int32)
            weights = np.array([np.bincount(draw, minlength=count) for draw in draws]) / count
            means.append(np.tensordot(weights, self.values, axes=1))
        return corpus_scores(np.concatenate(means), self.protocol)


def score_rankings(
    examples: Sequence[Example],
    rankings: Rankings,
    protocol: Protocol,
    vectors: PhraseVectors | None = None,
) -> ScoreTable:
    return ScoreTable.of(align(examples, rankings, protocol), protocol, vectors)


def recall_by_class(documents: Sequence[Alignment]) -> dict[str, ClassRecall]:
    gold = Counter(gold.prmu for document in documents for gold in document.gold)
    found = Counter(gold.prmu for document in documents for gold in document.matches() if gold)
    return {
        name: ClassRecall(gold[name], found[name] / gold[name] if gold[name] else None)
        for name in ("P", "R", "M", "U")
    }


def mean_of(
    runs: Sequence[Scores[float]], statistic: Callable[[list[float]], float] = statistics.fmean
) -> Scores[float]:
    """Average each score over several runs, or apply another statistic."""
    names = min((run.all for run in runs), key=len)  # a run of an older release has fewer metrics
    return Scores(
        *({n: statistic([run[kind][n] for run in runs]) for n in names} for kind in KINDS)
    )


def deviation_of(runs: Sequence[Scores[float]]) -> Scores[float] | None:
    """Give each score's sample standard deviation, which a single run does not have."""
    return mean_of(runs, statistics.stdev) if len(runs) > 1 else None


def _intervals(resampled: Floats) -> Intervals:
    return _named(np.moveaxis(np.percentile(resampled, (2.5, 97.5), axis=0), 0, -1), tuple)


def _named(values: Floats, convert: Callable[[Any], Any] = float) -> Scores[Any]:
    metrics = ALL_METRICS[: values.shape[1]]
    return Scores(*(dict(zip(metrics, map(convert, row), strict=True)) for row in values.tolist()))
