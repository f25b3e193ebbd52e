"""Predicting keyphrases for DATA, or for one text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kpcorpus.dataset.examples import (
    Example,
    language_option,
    note_language,
    to_example,
)
from kpcorpus.dataset.reader import locate, read_data
from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_FIELD_CHARACTERS
from kpcorpus.progress import SILENT, Progress
from kpcorpus.train.models.interface import checked_rankings
from kpcorpus.train.models.registry import open_model
from kpcorpus.train.scoring.predictions import by_id, write_predictions

_TEXT_ID = "text"


@dataclass(frozen=True)
class PredictResult:
    keyphrases: dict[str, list[str]]  # by id, best first; `evaluate` takes this as it is


def predict(
    model: str | Path,
    data: str | Path | None = None,
    *,
    text: str | None = None,
    out: str | Path | None = None,
    config: str | None = None,
    split: str = "test",
    limit: int | None = None,
    language: str | None = None,
    top: int | None = None,
    title: bool | None = None,
    embedder: str | None = None,
    beams: int | None = None,
    merge_beams: bool = False,
    progress: Progress = SILENT,
) -> PredictResult:
    """Predict with a model's name, or the folder or Hub id of a run, and write to `out`.

    Give either DATA, whose rows need no keyphrases, or one `text`, which gets the id `text`.
    `top` is the most keyphrases for a row. `title` says whether a baseline reads the title,
    `embedder` is KeyBERT's model, and `beams` and `merge_beams` are for neural runs.
    """
    options = _given(
        top=top, title=title, embedder=embedder, beams=beams, merge_beams=merge_beams or None
    )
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
        _prepare_output(Path(out), data, config)
    keyphrases = by_id(examples, run_model(model, examples, options, progress))
    if out is not None:
        write_predictions(Path(out), keyphrases)
    return PredictResult(keyphrases)


def run_model(
    model: str | Path, examples: Sequence[Example], options: Mapping[str, Any], progress: Progress
) -> list[list[str]]:
    for example in examples:
        if len(example.title) + len(example.abstract) > MAX_FIELD_CHARACTERS:
            raise UsageError(
                f"The row {example.id!r} has more than {MAX_FIELD_CHARACTERS:,} characters."
            )
    rankings = checked_rankings(open_model(model, options), examples, progress)
    return [ranking[: options.get("top")] for ranking in rankings]


def _given(**options: Any) -> dict[str, Any]:
    """What is left at None is the model's own choice."""
    for name in ("top", "beams"):
        if options[name] is not None and options[name] < 1:
            raise UsageError(f"--{name} must be at least 1.")
    return {name: value for name, value in options.items() if value is not None}


def _example_of(text: str, language: str | None, progress: Progress) -> Example:
    if not text.strip():
        raise UsageError("The text is empty.")
    if language is None:
        progress.note("The text is taken for English (--language).")
    return to_example({"abstract": text}, _TEXT_ID, language_option(language), labelled=False)


def _prepare_output(out: Path, data: str | Path | None, config: str | None) -> None:
    if out.is_dir():
        raise UsageError(f"--out must be a file, and {out} is a folder.")
    if data is not None and out.exists() and any(map(out.samefile, _files_of(data, config))):
        raise UsageError(f"--out would replace a file of the data, {data}. Give another.")
    out.parent.mkdir(parents=True, exist_ok=True)


def _files_of(data: str | Path, config: str | None) -> list[Path]:
    if not Path(data).is_dir():
        return [Path(data)] if Path(data).exists() else []
    location = locate(data, config)
    return [path for split in location.splits for path in location.files(split)]
