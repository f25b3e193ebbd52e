"""Error analysis: what each system matched, missed and got wrong, and on which kinds of rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nsmallest
from pathlib import Path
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
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import read_data
from kpcorpus.progress import Progress
from kpcorpus.train.scoring.alignment import Alignment, Gold, Prediction, align
from kpcorpus.train.scoring.groups import LENGTH, groups_of, holds_keyword_list
from kpcorpus.train.scoring.predictions import check_complete, read_predictions
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.train.scoring.scores import GroupScores, ScoreTable, recall_by_class

SAMPLED_ROWS, LISTED = 200, 15
_METRICS = {"f1@5": "F1@5", "f1@M": "F1@M"}  # of each group, with their labels
_CLASSES = {"P": "Present", "R": "Reordered", "M": "Mixed", "U": "Unseen"}


class NearPair(NamedTuple):
    prediction: Prediction
    gold: Gold
    nearness: Nearness


def analyse_errors(
    data: str | Path,
    files: Mapping[str, str | Path],
    *,
    config: str | None,
    split: str,
    language: str | None,
    progress: Progress,
) -> ErrorAnalysis:
    """Analyse each named file of predictions, on the rows that all the files have.

    A file must cover the split, or the sample of it that `predict --limit` draws.
    """
    whole = read_data(data, config=config, split=split, language=language)
    systems = {name: read_predictions(file, whole.ids) for name, file in files.items()}
    for name, system in systems.items():
        if any(row.id not in system for row in whole.sampled(len(system) or None).examples):
            check_complete(system, whole.examples, files[name])
    rows, protocol = whole.sampled(min(map(len, systems.values()))), protocol_named("standard")
    examples = rows.examples
    aligned = {
        name: align(examples, [system[row.id] for row in examples], protocol, progress)
        for name, system in systems.items()
    }
    tables = [ScoreTable.of(documents, protocol) for documents in aligned.values()]
    # The same each time, and in no order of source or date, so that any first few are a sample.
    shown = nsmallest(
        SAMPLED_ROWS, enumerate(examples), key=lambda row: crc32(ascii(row[1].id).encode())
    )
    return ErrorAnalysis(
        split=rows.split,
        rows=len(examples),
        all_rows=len(whole.examples),
        signature=tables[0].signature(examples, rows.subset),
        systems=list(map(_system_errors, aligned, aligned.values(), tables)),
        breakdowns=list(_breakdowns(examples, list(aligned.values()), tables)),
        sample=[
            _judged_row(example, {name: own[place] for name, own in aligned.items()})
            for place, example in shown
        ],
        with_keyword_list=sum(map(holds_keyword_list, examples)),
    )


def near_pairs(wrong: Sequence[Prediction], missed: Sequence[Gold]) -> Iterator[NearPair]:
    """Pair each wrong prediction, best first, with the nearest missed keyphrase not yet paired.

    Two phrases are near if one has all the stems of the other, and at most twice as many.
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


def _system_errors(name: str, documents: Sequence[Alignment], table: ScoreTable) -> SystemErrors:
    outcomes = [document.outcome() for document in documents]
    matched = [pair for outcome in outcomes for pair in outcome.matched]
    missed = [gold.text for outcome in outcomes for gold in outcome.missed]
    wrong = [prediction.text for outcome in outcomes for prediction in outcome.wrong]
    near = [pair for outcome in outcomes for pair in near_pairs(outcome.wrong, outcome.missed)]
    found = Counter(gold.text.casefold() for _, gold in matched)
    right = Counter(prediction.text.casefold() for prediction, _ in matched)
    nearness = Counter(pair.nearness for pair in near)
    scores = table.scores()
    return SystemErrors(
        name=name,
        headline={metric.label: metric.of(scores) for metric in table.protocol.headline},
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
    examples: Sequence[Example], aligned: Sequence[list[Alignment]], tables: Sequence[ScoreTable]
) -> Iterator[Breakdown]:
    """Score the systems by the text's length, PRMU class, language and source."""

    def breakdown(name: str, systems: Sequence[Mapping[str, GroupScores]]) -> Breakdown:
        groups = []
        for label, group in systems[0].items():
            scores = (own[label].scores.all for own in systems)
            groups.append(Group(label, group.documents, [[s[m] for m in _METRICS] for s in scores]))
        return Breakdown(name, "rows", tuple(_METRICS.values()), groups)

    lengths, sources = (groups_of(examples, column) for column in (LENGTH, "source"))
    yield breakdown(LENGTH, [table.by_group(lengths) for table in tables])
    recalls = list(map(recall_by_class, aligned))
    classes = [
        Group(name, size, [[own[code].recall or 0.0] for own in recalls])
        for code, name in _CLASSES.items()
        if (size := recalls[0][code].keyphrases)
    ]
    yield Breakdown("PRMU", "keyphrases", ("Recall",), classes)
    systems = zip(tables, aligned, strict=True)
    yield breakdown("language", [table.by_language(examples, own) for table, own in systems])
    if any(example.source for example in examples):
        yield breakdown("source", [table.by_group(sources) for table in tables])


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
