"""Predictions by row id, read from JSON lines of `id` and `keyphrases`, a table or memory."""

from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from kpcorpus.dataset.data_files import TABLES, PlacedRows, Row, data_format
from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.reader import DataSource, is_stored, plain_items
from kpcorpus.errors import UsageError
from kpcorpus.tables import read_table
from kpcorpus.tables.rows import as_list

Predictions = Mapping[str, Sequence[str]]  # ranked keyphrases, by id


class _Line(msgspec.Struct):
    id: str | int
    keyphrases: list[str]


def read_predictions(
    source: DataSource, ids: Container[str], scored: Sequence[str] = ()
) -> Predictions:
    """Read a file, a mapping or rows. An id that is repeated, or not in `ids`, is an error.

    Lists in memory that have no id get the ids in `scored`, in that order.
    """
    if not is_stored(source):
        rows = _memory_rows(source, scored)
    elif Path(source).exists() and not Path(source).is_dir():
        rows = _file_rows(Path(source), ids)
    else:
        raise UsageError(f"{source} is not a file. Make predictions with: kpcorpus predict")
    predictions: dict[str, list[str]] = {}
    for place, row in rows:
        try:
            line = msgspec.convert(row, _Line)
        except msgspec.ValidationError as error:
            raise UsageError(
                f"{place}: {error}. A prediction has an `id` and a list of `keyphrases`."
            ) from None
        identifier = str(line.id)
        if identifier in predictions:
            raise UsageError(f"{place}: the id {identifier!r} is repeated.")
        if identifier not in ids:
            raise UsageError(
                f"{place}: the id {identifier!r} is unknown: it is not in the data. "
                "Check --config and --split."
            )
        predictions[identifier] = line.keyphrases
    return predictions


def check_complete(
    predictions: Predictions, examples: Sequence[Example], name: object, remedy: str = ""
) -> None:
    """Refuse the predictions called `name` unless every example has one."""
    if missing := [example.id for example in examples if example.id not in predictions]:
        raise UsageError(
            f"{name} is missing the id {missing[0]!r} ({len(missing):,} of {len(examples):,} rows "
            f"have no prediction).\nCheck --config and --split.{remedy}"
        )


def _file_rows(path: Path, ids: Container[str]) -> PlacedRows:
    for row in read_table(path, ("id", "keyphrases"), only_json=data_format(path) not in TABLES):
        # In a spreadsheet a list is one cell, and an apostrophe guards what looks like a formula.
        cells = dict(row.cells)
        if row.is_text and {"id", "keyphrases"} <= cells.keys():
            listed = as_list(written := cells["keyphrases"])
            cells["keyphrases"] = written.split(";") if listed is None else listed
            cells["id"] = cells["id"] if cells["id"] in ids else cells["id"].removeprefix("'")
        yield f"{path}, {row.place}", cells


def _memory_rows(source: Any, ids: Sequence[str]) -> PlacedRows:
    """Read predictions in memory: a mapping or Series by id, rows, or lists for `ids` in order."""
    is_series = hasattr(source, "to_frame") and hasattr(source, "index")
    has_ids = is_series and (source.index.name == "id" or source.index.dtype.kind == "O")
    if has_ids or isinstance(source, Mapping):
        source = [{"id": identifier, "keyphrases": each} for identifier, each in source.items()]
    items = list(plain_items(source))
    rows = [item if isinstance(item, dict) else {"keyphrases": item} for item in items]
    if rows and not any("id" in row for row in rows):
        if len(rows) != len(ids):
            raise UsageError(
                f"There are {len(rows):,} predictions with no id, for {len(ids):,} rows. "
                "Give a list of keyphrases for each row, in the rows' order."
            )
        rows = [row | {"id": identifier} for row, identifier in zip(rows, ids, strict=True)]
    return ((f"Predictions, row {number}", row) for number, row in enumerate(rows))


def prediction_rows(
    predictions: Predictions, confidences: Mapping[str, Sequence[float]] | None = None
) -> Iterator[Row]:
    for identifier, keyphrases in predictions.items():
        extra = {"confidences": list(confidences[identifier])} if confidences else {}
        yield {"id": identifier, "keyphrases": list(keyphrases), **extra}
