"""The rows that are scored, and their predictions: JSON lines of `id` and `keyphrases`."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import msgspec

from kpcorpus.dataset.data_files import json_line, json_rows, opener
from kpcorpus.dataset.examples import Data, Example
from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_file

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


def read_predictions(source: str | Path | Predictions, ids: Container[str]) -> Predictions:
    """Read a file or check a mapping. An id that is repeated, or not in `ids`, is an error."""
    if isinstance(source, Mapping):
        rows = iter([("Predictions", {"id": id_, "keyphrases": source[id_]}) for id_ in source])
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


def by_id(examples: Sequence[Example], rankings: Sequence[list[str]]) -> dict[str, list[str]]:
    return {example.id: ranking for example, ranking in zip(examples, rankings, strict=True)}


def prediction_lines(predictions: Predictions) -> Iterator[bytes]:
    for identifier, keyphrases in predictions.items():
        yield json_line(_Line(identifier, list(keyphrases))).encode()


def write_predictions(path: Path, predictions: Predictions) -> None:
    with replacing_file(path) as draft, opener(path)(draft, "wb") as file:
        file.writelines(prediction_lines(predictions))
