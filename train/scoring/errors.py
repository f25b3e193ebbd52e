"""Error analysis: what each system matched, missed and got wrong, and on which kinds of rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from typing import NamedTuple, get_args
from zlib import crc32

from kpcorpus.dataset.error_analysis import (
    Breakdown,
    ErrorAnalysis,
    FalseAlarm,
    Group,
    JudgedGold,
    JudgedPrediction,
    JudgedRow,
    Miss,
    NearMiss,
    Nearness,
    SystemErrors,
)
from kpcorpus.dataset.examples import Data, Example
from kpcorpus.progress import Progress
from kpcorpus.train.scoring.alignment import Alignment, Gold, Prediction
from kpcorpus.train.scoring.documents import ScoredDocuments
from kpcorpus.train.scoring.evaluation import recall_by_class, scores_of, signature
from kpcorpus.train.scoring.groups import LENGTH, groups_of
from kpcorpus.train.scoring.keyword_lists import holds_keyword_list
from kpcorpus.train.scoring.metrics import Table, metric_label
from kpcorpus.train.scoring.predictions import Predictions, Subset
from kpcorpus.train.scoring.protocols import Protocol

SAMPLED_ROWS, LISTED = 200, 15
_GROUP_METRICS = ("f1@5", "f1@M")
_CLASSES = {"P": "Present", "R": "Reordered", "M": "Mixed", "U": "Unseen"}


class NearPair(NamedTuple):
    prediction: Prediction
    gold: Gold
    nearness: Nearness


def error_analysis(
    whole: Data, systems: Mapping[str, Predictions], protocol: Protocol, progress: Progress
) -> ErrorAnalysis:
    """Analyse named systems, each of which covers the rows or a `sample`, on the rows all have."""
    rows = Subset.sampled(whole, min(map(len, systems.values())))
    examples = rows.data.examples
    scored = {
        name: ScoredDocuments.of(examples, [own[e.id] for e in examples], protocol, None, progress)
        for name, own in systems.items()
    }
    # The same each time, and in no order of source or date, so that any first few are a sample.
    shown = nsmallest(
        SAMPLED_ROWS, enumerate(examples), key=lambda row: crc32(ascii(row[1].id).encode())
    )
    return ErrorAnalysis(
        split=rows.data.split,
        rows=len(examples),
        all_rows=len(whole.examples),
        signature=signature(examples, protocol, rows.name),
        systems=[_system_errors(name, documents) for name, documents in scored.items()],
        breakdowns=list(_breakdowns(examples, list(scored.values()), protocol)),
        sample=[
            _judged_row(example, {name: own.alignments[place] for name, own in scored.items()})
            for place, example in shown
        ],
        with_keyword_list=sum(map(holds_keyword_list, examples)),
    )


def near_pairs(wrong: Sequence[Prediction], missed: Sequence[Gold]) -> Iterator[NearPair]:
    """Pair each wrong prediction, best first, with the nearest missed keyphrase that is free.

    Two are near if one has all the stems of the other, and at most twice as many.
    """
    free = [(gold, [(code, set(stems.split())) for code, stems in gold.keys]) for gold in missed]
    for prediction in wrong if free else ():
        own = {language: set(stems.split()) for language, stems in sorted(prediction.keys)}
        near = [
            (abs(surplus := len(ours) - len(theirs)), place, surplus)
            for place, (_, forms) in enumerate(free)
            for language, theirs in forms
            if (ours := own.get(language))
            and (ours <= theirs or theirs <= ours)
            and 2 * len(ours & theirs) >= len(ours | theirs)
        ]
        if near:
            _, place, surplus = min(near)
            nearness: Nearness = "longer" if surplus > 0 else "shorter" if surplus else "reordered"
            yield NearPair(prediction, free.pop(place)[0], nearness)


def _system_errors(name: str, documents: ScoredDocuments) -> SystemErrors:
    outcomes = [alignment.outcome() for alignment in documents.alignments]
    matched = [pair for outcome in outcomes for pair in outcome.matched]
    missed = [gold.text for outcome in outcomes for gold in outcome.missed]
    wrong = [prediction.text for outcome in outcomes for prediction in outcome.wrong]
    near = [pair for outcome in outcomes for pair in near_pairs(outcome.wrong, outcome.missed)]
    found = Counter(gold.text.casefold() for _, gold in matched)
    right = Counter(prediction.text.casefold() for prediction, _ in matched)
    nearness = Counter(pair.nearness for pair in near)
    scores = scores_of(documents.table, documents.protocol)
    return SystemErrors(
        name=name,
        headline={
            f"{kind} {metric_label(metric)}": scores[kind][metric]
            for kind, metric in documents.protocol.headline
        },
        matched=len(matched),
        missed=len(missed),
        wrong=len(wrong),
        nearness={kind: nearness[kind] for kind in get_args(Nearness)},
        misses=[
            Miss(text, rows, rows + found[text.casefold()])
            for (text,), rows in _commonest(zip(missed))
        ],
        false_alarms=[
            FalseAlarm(text, rows, rows + right[text.casefold()])
            for (text,), rows in _commonest(zip(wrong))
        ],
        near_misses=[
            NearMiss(ours, theirs, rows)
            for (ours, theirs), rows in _commonest((p.prediction.text, p.gold.text) for p in near)
        ],
    )


def _commonest(items: Iterable[tuple[str, ...]]) -> list[tuple[tuple[str, ...], int]]:
    """Count tuples of phrases, whatever their capitals. Each is spelt as it first was."""
    spellings: dict[tuple[str, ...], tuple[str, ...]] = {}
    spelt = (spellings.setdefault(tuple(map(str.casefold, item)), item) for item in items)
    return Counter(spelt).most_common(LISTED)


def _breakdowns(
    examples: Sequence[Example], systems: Sequence[ScoredDocuments], protocol: Protocol
) -> Iterator[Breakdown]:
    def by_rows(name: str, tables: Sequence[Mapping[str, Table]]) -> Breakdown:
        groups = []
        for label, rows in tables[0].items():
            scores = (scores_of(own[label], protocol).all for own in tables)
            groups.append(Group(label, len(rows), [[s[m] for m in _GROUP_METRICS] for s in scores]))
        return Breakdown(name, "rows", tuple(map(metric_label, _GROUP_METRICS)), groups)

    lengths, sources = (groups_of(examples, column) for column in (LENGTH, "source"))
    yield by_rows(LENGTH, [system.by_group(lengths) for system in systems])
    recalls = [recall_by_class(system.alignments) for system in systems]
    classes = [
        Group(name, size, [[own[code].recall or 0.0] for own in recalls])
        for code, name in _CLASSES.items()
        if (size := recalls[0][code].keyphrases)
    ]
    yield Breakdown("PRMU", "keyphrases", ("Recall",), classes)
    yield by_rows("language", [system.by_language() for system in systems])
    if any(example.source for example in examples):
        yield by_rows("source", [system.by_group(sources) for system in systems])


def _judged_row(example: Example, alignments: Mapping[str, Alignment]) -> JudgedRow:
    found, predictions = Counter[str](), {}
    for name, alignment in alignments.items():
        outcome = alignment.outcome()
        found.update({gold.text for _, gold in outcome.matched})
        judged = {p: JudgedPrediction(p.text, "wrong", None) for p in alignment.predictions}
        judged |= {p: JudgedPrediction(p.text, "matched", gold.text) for p, gold in outcome.matched}
        for near, gold, _ in near_pairs(outcome.wrong, outcome.missed):
            judged[near] = JudgedPrediction(near.text, "near", gold.text)
        predictions[name] = list(judged.values())
    golds = next(iter(alignments.values())).gold
    return JudgedRow(
        example, [JudgedGold(g.text, g.prmu, found[g.text]) for g in golds], predictions
    )
