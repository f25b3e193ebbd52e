"""Files of predictions: JSON lines of `id` and `keyphrases`."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import msgspec

from kpcorpus.dataset.data_files import json_rows, opener
from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_file

Predictions = Mapping[str, Sequence[str]]  # ranked keyphrases, by id


class _Line(msgspec.Struct):
    id: str | int
    keyphrases: list[str]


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


def prediction_line(identifier: str, keyphrases: Sequence[str]) -> bytes:
    return msgspec.json.encode(_Line(identifier, list(keyphrases))) + b"\n"


def write_predictions(path: Path, predictions: Predictions) -> None:
    with replacing_file(path) as draft, opener(path)(draft, "wb") as file:
        file.writelines(prediction_line(*item) for item in predictions.items())
