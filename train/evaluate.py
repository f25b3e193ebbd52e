"""Scoring predictions against DATA, with no row silently left out."""

from collections.abc import Sequence
from pathlib import Path

from kpcorpus.corpus import check_output
from kpcorpus.dataset.examples import Example, note_language
from kpcorpus.dataset.memory import DataSource, name_of
from kpcorpus.dataset.reader import read_data
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.predict import PredictResult
from kpcorpus.train.scoring.evaluation import Evaluation, score
from kpcorpus.train.scoring.groups import check_column
from kpcorpus.train.scoring.predictions import Predictions, Subset, read_predictions
from kpcorpus.train.scoring.protocols import protocol_named
from kpcorpus.train.scoring.semantic import PhraseVectors

_MAX_SEED = 2**32 - 1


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

    They are a JSON lines file, a mapping by id, rows with `id` and `keyphrases`, or a list for each
    row. Every row needs one, unless `limit` keeps only a sample of them or `allow_missing` keeps
    only those that have one. `language` is that of rows which state none. `against` adds a paired
    test with other predictions, and `seed` seeds the bootstrap. `semantic` adds KPEval's scores,
    with `embedder`. `by` names columns to score each value or range of, or `length`.
    `per_document` is a file for each row's scores, and what it matched, missed and got wrong.
    """
    protocol_named(protocol)
    if not 0 <= seed <= _MAX_SEED:
        raise UsageError(f"--seed must be from 0 to {_MAX_SEED}.")
    if embedder and not semantic:
        raise UsageError("--embedder needs --semantic.")
    whole = read_data(data, config=config, split=split, language=language)
    note_language(whole, language, progress)
    ids = {example.id for example in whole.examples}
    asked = Subset.sampled(whole, limit)
    sources = [predictions] if against is None else [predictions, against]
    examples: Sequence[Example] = asked.data.examples
    systems = [
        read_predictions(
            source.keyphrases if isinstance(source, PredictResult) else source,
            ids,
            [example.id for example in examples],
        )
        for source in sources
    ]
    subset, count = asked.name, len(examples)
    for source, system in zip(sources, systems, strict=True):
        examples = _predicted(examples, system, name_of(source), allow_missing)
    if missing := count - len(examples):
        progress.note(f"{missing:,} of {count:,} rows have no prediction, and are left out.")
        subset = f"{subset}+allow-missing({missing})".removeprefix("all+")
    ours, *theirs = ([system[example.id] for example in examples] for system in systems)
    columns = [by] if isinstance(by, str) else by
    for column in columns:
        check_column(examples, column)
    if per_document is not None:
        check_output(Path(per_document), "evaluate", [data, *sources])
    return score(
        examples,
        ours,
        protocol,
        against=theirs[0] if theirs else None,
        subset=subset,
        seed=seed,
        vectors=PhraseVectors(embedder, progress) if semantic else None,
        by=columns,
        per_document=None if per_document is None else Path(per_document),
        progress=progress,
    )


def _predicted(
    examples: Sequence[Example], predictions: Predictions, name: str, allow_missing: bool
) -> list[Example]:
    missing = [example.id for example in examples if example.id not in predictions]
    if len(missing) == len(examples) or (missing and not allow_missing):
        remedy = "" if allow_missing else " To score a subset, give --limit or --allow-missing."
        raise UsageError(
            f"{name} is missing the id {missing[0]!r} "
            f"({len(missing):,} of {len(examples):,} rows have no prediction).\n"
            f"Check --config and --split.{remedy}"
        )
    return [example for example in examples if example.id in predictions]
