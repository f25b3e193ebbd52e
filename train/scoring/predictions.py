"""The rows that are scored, and their predictions: JSON lines of `id` and `keyphrases`."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from kpcorpus.dataset.data_files import PlacedRows, json_line, json_rows
from kpcorpus.dataset.examples import Data, Example
from kpcorpus.dataset.memory import DataSource, is_stored, plain_items
from kpcorpus.dataset.reader import locate
from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_file
from kpcorpus.tables import opener

Predictions = Mapping[str, Sequence[str]]  # ranked keyphrases, by id


class _Line(msgspec.Struct):
    id: str | int
    keyphrases: list[str]


@dataclass(frozen=True)
class Subset:
    data: Data
    name: str

    @classmethod
    def first_rows(cls, data: Data, limit: int | None) -> Self:
        if limit is None or limit >= len(data.examples):
            return cls(data, "all")
        if limit < 1:
            raise UsageError("--limit must be at least 1.")
        name = f"limit({limit}/{len(data.examples)})"
        return cls(replace(data, examples=data.examples[:limit]), name)


def read_predictions(
    source: DataSource, ids: Container[str], scored: Sequence[str] = ()
) -> Predictions:
    """Read a file, a mapping or rows. An id that is repeated, or not in `ids`, is an error.

    Lists in memory that have no id are for the `scored` ones, in their order.
    """
    if not is_stored(source):
        rows = _held_rows(source, scored)
    elif Path(source).exists() and not Path(source).is_dir():
        rows = json_rows(Path(source))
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


def _held_rows(source: Any, ids: Sequence[str]) -> PlacedRows:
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


def prepare_output(option: str, out: Path, inputs: Sequence[object], config: str | None) -> None:
    """Make its folder, and be sure that it replaces nothing that is read."""
    if out.is_dir():
        raise UsageError(f"{option} must be a file, and {out} is a folder.")
    for given in filter(is_stored, inputs) if out.exists() else ():
        if any(map(out.samefile, _files_of(Path(given), config))):
            raise UsageError(f"{option} would replace a file of {given}. Give another.")
    out.parent.mkdir(parents=True, exist_ok=True)


def _files_of(path: Path, config: str | None) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else []
    location = locate(path, config)
    return [file for split in location.splits for file in location.files(split)]


def by_id(examples: Sequence[Example], rankings: Sequence[list[str]]) -> dict[str, list[str]]:
    return {example.id: ranking for example, ranking in zip(examples, rankings, strict=True)}


def prediction_lines(predictions: Predictions) -> Iterator[bytes]:
    for identifier, keyphrases in predictions.items():
        yield json_line(_Line(identifier, list(keyphrases))).encode()


def write_predictions(path: Path, predictions: Predictions) -> None:
    with replacing_file(path) as draft, opener(path)(draft, "wb") as file:
        file.writelines(prediction_lines(predictions))
