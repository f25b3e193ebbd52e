"""Predicting keyphrases for DATA, or for one text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import shorten
from typing import Any, Unpack

from pydantic_core import to_json

from kpcorpus.config.model_options import ModelOptions, with_options
from kpcorpus.config.sources import Columns
from kpcorpus.corpus import check_output
from kpcorpus.dataset.data_files import TABLES, Row, data_format, write_rows
from kpcorpus.dataset.examples import Example, note_language
from kpcorpus.dataset.reader import DataSource, read_data, stream_data
from kpcorpus.errors import UsageError
from kpcorpus.exports.identity import identify
from kpcorpus.exports.layouts import Fields
from kpcorpus.outputs import remove_output, replacing_output
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.leakage import seen_in_training
from kpcorpus.train.models.interface import checked_confidences, checked_rankings
from kpcorpus.train.models.llm import LanguageModel
from kpcorpus.train.models.prompts import with_prompt_and_shots
from kpcorpus.train.models.registry import FoundModel, find_model, refuse_options
from kpcorpus.train.scoring.predictions import prediction_rows


@dataclass(frozen=True)
class PredictResult:
    keyphrases: dict[str, list[str]]  # by id, best first; `evaluate` takes this as it is
    seen_in_training: int | None = None  # rows, near-copies included; None if it cannot be checked
    seen_ids: tuple[str, ...] = ()
    unreadable: int | None = None  # among a language model's replies
    settings: dict[str, Any] = field(default_factory=dict)  # a language model's, with its prompt
    # For each of a row's keyphrases, the chance that its authors would give it, if the model knows.
    confidences: dict[str, list[float]] | None = None


@with_options
def predict(
    model: str | Path,
    data: DataSource | None = None,
    *,
    text: str | None = None,
    out: str | Path | None = None,
    config: str | None = None,
    split: str = "test",
    limit: int | None = None,
    language: str | None = None,
    progress: Progress = SILENT,
    **options: Unpack[ModelOptions],
) -> PredictResult:
    """Predict with a model's name, `llm:NAME`, or a trained one's folder or Hub id.

    Give either DATA, whose rows need no keyphrases, or one `text`, which gets the id `text`.
    `out` gets JSON lines, or by its ending a table that also names each record.
    `top` is the most keyphrases for a row, and `title` says whether the model reads titles.
    `embedder` is KeyBERT's model, and `beams` and `merge_beams` are for neural runs. A language
    model may be behind an `endpoint`, and see `shots` rows of `shots_from`, by default DATA's
    `train` split. `prompt` is a file, and `separator` is what someone else's seq2seq model writes
    between keyphrases.
    """
    if data is not None and text is None:
        rows = read_data(
            data, config=config, split=split, limit=limit, language=language, labelled=False
        )
        note_language(rows, language, progress)
        examples = rows.examples
    elif text is not None and data is None:
        examples = (_example_of(text, language, progress),)
    else:
        raise UsageError("Give either DATA or a text.")
    if out is not None:
        check_output(Path(out), "predict", [data, options.get("shots_from"), options.get("prompt")])
        check_output(_settings_file(Path(out)), "predict")
    found = find_model(model)
    refuse_options(options, found.options, str(found))
    seen = seen_in_training(found, examples)
    if seen.ids:
        progress.note(
            f"{len(seen.ids):,} of {len(examples):,} rows were seen in training, such as "
            f"{seen.ids[0]!r}, so a score on them is inflated. "
            "`kpcorpus benchmark` also scores the others alone."
        )
    if seen.doubt and found.run:  # of other models, nobody expects a check
        progress.note(seen.doubt)
    given = with_prompt_and_shots(options, data, config, language)
    result = run_model(found, examples, given, progress)
    if out is not None:
        write_result(Path(out), result, examples)
    return replace(result, seen_in_training=seen.count, seen_ids=seen.ids or ())


def run_model(
    found: FoundModel, examples: Sequence[Example], options: Mapping[str, Any], progress: Progress
) -> PredictResult:
    """Load a model and predict, with its confidences or its settings where it has them."""
    model, top, ids = found.load(options), options.get("top"), [row.id for row in examples]
    if model.has_confidences:
        rows = dict(zip(ids, checked_confidences(model, examples, progress, top), strict=True))
        confidences = {row: list(own.values()) for row, own in rows.items()}
        return PredictResult({row: list(own) for row, own in rows.items()}, confidences=confidences)
    keyphrases = dict(zip(ids, checked_rankings(model, examples, progress, top), strict=True))
    if isinstance(model, LanguageModel):
        return PredictResult(keyphrases, unreadable=model.unreadable, settings=model.settings)
    return PredictResult(keyphrases)


def write_result(path: Path, result: PredictResult, examples: Sequence[Example]) -> None:
    """Write predictions, and beside them a language model's settings, which no run records."""
    record = _settings_file(path)
    if result.settings:
        with replacing_output(record, "predict") as draft:
            fields = result.settings | {"unreadable": result.unreadable}
            draft.write_bytes(to_json(fields, indent=2) + b"\n")
    else:
        remove_output(record, "predict")
    rows = prediction_rows(result.keyphrases, result.confidences)
    if data_format(path) in TABLES:  # for people, to whom a row's number says nothing
        rows = (_names(example) | row for example, row in zip(examples, rows, strict=True))
    write_rows(path, rows, "predict")


def _names(example: Example) -> Row:
    """Give what people know a row by, such as its DOI or its id in the exporting database."""
    own = {"title": example.title, "abstract": example.abstract, "url": example.url}
    fields = Fields("table", {**example.other_columns, **own}, Columns())
    return {
        "id": example.id,
        "document": example.document or identify(fields).key,
        "doi": fields.doi,
        "url": example.url,
        "title": example.title or shorten(example.abstract, 100),
    }


def _settings_file(predictions: Path) -> Path:
    return predictions.with_name(f"{predictions.name}.settings")


def _example_of(text: str, language: str | None, progress: Progress) -> Example:
    if not isinstance(text, str):
        raise UsageError("`text` is one string. Give several as DATA: predict(model, texts)")
    if not text.strip():
        raise UsageError("The text is empty.")
    [example] = stream_data([{"id": "text", "abstract": text}], language=language, labelled=False)
    if language is None:
        progress.note(
            f"The text's language seems to be {example.language!r}. If not, give --language."
        )
    return example
