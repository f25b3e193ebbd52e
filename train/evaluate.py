"""Scoring predictions against DATA, with no row silently left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from kpcorpus.corpus import check_output
from kpcorpus.dataset.data_files import TABLES, Row, data_format, write_rows
from kpcorpus.dataset.examples import Data, Example, note_language
from kpcorpus.dataset.reader import DataSource, name_of, read_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.text.matching import stems, tokens
from kpcorpus.train.predict import PredictResult
from kpcorpus.train.scoring.alignment import Alignment, Rankings, align
from kpcorpus.train.scoring.groups import checked_columns, groups_of, holds_keyword_list
from kpcorpus.train.scoring.metrics import PhraseVectors
from kpcorpus.train.scoring.predictions import check_complete, read_predictions
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.train.scoring.scores import (
    ClassRecall,
    Comparison,
    GroupScores,
    Intervals,
    Scores,
    ScoreTable,
    recall_by_class,
)

_MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Evaluation:
    """The scores of some predictions, from 0 to 1."""

    signature: str  # scores compare only if their signatures are equal
    protocol: str
    documents: int
    scores: Scores[float]
    intervals: Intervals
    prmu: dict[str, ClassRecall]
    languages: dict[str, GroupScores]
    predictions_per_document: float  # distinct ones, on average
    absent_share: float  # of those predictions
    against: Comparison | None = None
    repetition: float = 0.0  # the share of a row's predicted stems that repeat another, on average
    by: dict[str, dict[str, GroupScores]] = field(default_factory=dict)  # by column, then value
    with_keyword_list: int = 0  # rows whose text holds its own keyphrases as a list
    scores_without_lists: Scores[float] | None = None  # on the other rows, if some hold one


def evaluate(
    data: DataSource,
    predictions: DataSource | PredictResult,
    *,
    protocol: str = "standard",
    config: str | None = None,
    split: str = "test",
    limit: int | None = None,
    language: str | None = None,
    allow_missing: bool = False,
    against: DataSource | PredictResult | None = None,
    seed: int = 0,
    semantic: bool = False,
    embedder: str | None = None,
    by: str | Sequence[str] = (),
    per_document: str | Path | None = None,
    progress: Progress = SILENT,
) -> Evaluation:
    """Score ranked keyphrases against DATA's.

    `predictions` is a JSON lines file, a mapping by id, rows with `id` and `keyphrases`, or a list
    for each row. Every row needs a prediction, unless `limit` keeps a sample of the rows or
    `allow_missing` keeps those that have one. `language` is for rows that state none. `against`
    adds a paired test with other predictions, and `seed` seeds the bootstrap. `semantic` adds
    KPEval's scores, with `embedder`. `by` names columns, or `length`, whose values or ranges are
    also scored apart. `per_document` is a file for each row's scores and errors.
    """
    choices = protocol_named(protocol)
    if not 0 <= seed <= _MAX_SEED:
        raise UsageError(f"--seed must be from 0 to {_MAX_SEED}.")
    if embedder and not semantic:
        raise UsageError("--embedder needs --semantic.")
    rows = read_data(data, config=config, split=split, limit=limit, language=language)
    note_language(rows, language, progress)
    sources = [predictions] if against is None else [predictions, against]
    examples, rankings = _predicted_rows(rows, sources, allow_missing)
    subset, total = rows.subset, len(rows.examples)
    if missing := total - len(examples):
        progress.note(f"{missing:,} of {total:,} rows have no prediction, and are left out.")
        subset = f"{subset}+allow-missing({missing})".removeprefix("all+")
    columns = checked_columns(examples, by)
    if per_document is not None:
        check_output(Path(per_document), "evaluate", [data, *sources])

    vectors = PhraseVectors(embedder, progress) if semantic else None
    aligned = [align(examples, system, choices, progress) for system in rankings]
    table, *others = (ScoreTable.of(system, choices, vectors) for system in aligned)
    documents, repetitions = aligned[0], list(map(_repetition, examples, rankings[0]))
    if per_document is not None:
        is_table = data_format(Path(per_document)) in TABLES
        lines = _document_lines(examples, documents, repetitions, table, is_table)
        write_rows(Path(per_document), lines, "evaluate")
    predicted = [each for document in documents for each in document.predictions]
    with_list = list(map(holds_keyword_list, examples))
    return Evaluation(
        signature=table.signature(examples, subset, seed),
        protocol=protocol,
        documents=len(examples),
        scores=table.scores(),
        intervals=table.intervals(seed),
        prmu=recall_by_class(documents),
        languages=table.by_language(examples, documents),
        predictions_per_document=len(predicted) / len(examples),
        absent_share=sum(not each.present for each in predicted) / max(len(predicted), 1),
        against=table.compare(others[0], seed) if others else None,
        repetition=fmean(repetitions),
        by={column: table.by_group(groups_of(examples, column)) for column in columns},
        with_keyword_list=sum(with_list),
        scores_without_lists=table.scores_without(with_list),
    )


def _predicted_rows(
    rows: Data, sources: Sequence[DataSource | PredictResult], allow_missing: bool
) -> tuple[Sequence[Example], list[Rankings]]:
    """Give the examples that every source has predicted, and each source's rankings for them."""
    examples, systems = list(rows.examples), []
    for source in sources:
        given = source.keyphrases if isinstance(source, PredictResult) else source
        system = read_predictions(given, rows.ids, [example.id for example in rows.examples])
        predicted = [example for example in examples if example.id in system]
        if not (allow_missing and predicted):
            remedy = "" if allow_missing else " To score a subset, give --limit or --allow-missing."
            check_complete(system, examples, name_of(source), remedy)
        examples = predicted
        systems.append(system)
    return examples, [[system[example.id] for example in examples] for system in systems]


def _repetition(example: Example, ranking: Sequence[str]) -> float:
    """Give the share of a ranking's stems that repeat an earlier stem, as KPEval does."""
    words = stems((word for phrase in ranking for word in tokens(phrase)), example.languages[0])
    return 1 - len(set(words)) / len(words) if words else 0.0


def _document_lines(
    examples: Sequence[Example],
    documents: Sequence[Alignment],
    repetitions: Sequence[float],
    table: ScoreTable,
    flat: bool,
) -> Iterator[Row]:
    """Give each row's errors and scores. With `flat`, each score is a column of its own."""
    for place, (example, document) in enumerate(zip(examples, documents, strict=True)):
        matched, missed, wrong = document.outcome()
        scores = vars(table.of_document(place))
        columns = ((f"{k}:{metric}", value) for k in scores for metric, value in scores[k].items())
        yield {
            "id": example.id,
            "language": example.language,
            "matched": [gold.text for _, gold in matched],
            "missed": [gold.text for gold in missed],
            "wrong": [prediction.text for prediction in wrong],
            "gold": len(document.gold),
            "gold_present": sum(gold.present for gold in document.gold),
            "predictions": len(document.predictions),
            "repetition": repetitions[place],
            **(dict(columns) if flat else {"scores": scores}),
        }
