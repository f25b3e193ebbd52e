"""DATA that a program holds: a list, a DataFrame, an Arrow table or a `datasets.Dataset`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, TypeGuard

from kpcorpus.dataset.data_files import PlacedRows, Row, renamed
from kpcorpus.dataset.examples import Example
from kpcorpus.errors import UsageError

# A table's library is never imported, so its type cannot be named.
DataSource = str | Path | Iterable[Any]


def is_stored(data: object) -> TypeGuard[str | Path]:
    """Whether it names a file, a folder or a Hub id."""
    return isinstance(data, str | PathLike)


def is_row(item: object) -> bool:
    return isinstance(item, Example) or (isinstance(item, Mapping) and "abstract" in item)


def name_of(data: object) -> str:
    return str(data) if is_stored(data) else f"the {type(data).__name__}"


def splits_of(data: object) -> tuple[str, ...]:
    """Those of a `DatasetDict`, or of a plain one like it."""
    return tuple(data) if isinstance(data, Mapping) and not is_row(data) else ()


def held_rows(data: Any) -> PlacedRows:
    """A row is a mapping of columns, an `Example`, or a text, which is taken for its abstract."""
    for number, item in enumerate(plain_items(data)):
        place = f"{name_of(data).replace('the', 'The', 1)}, row {number}"
        if isinstance(item, str):
            yield place, {"abstract": item}
        elif isinstance(item, Example):
            yield place, _columns_of(item)
        elif isinstance(item, dict):
            yield place, renamed({str(name): cell for name, cell in item.items()})
        else:
            raise UsageError(f"{place} is neither a text nor a mapping with an `abstract`.")


def plain_items(data: Any) -> Iterable[Any]:
    """The items of a list or the rows of a table, as Python's own values."""
    if hasattr(data, "itertuples"):  # pandas
        ids_in_index = data.index.name == "id" and "id" not in data
        items = data.reset_index(drop=not ids_in_index).to_dict("records")
    elif hasattr(data, "to_dicts"):  # Polars
        items = data.to_dicts()
    elif hasattr(data, "to_pylist"):  # Arrow
        items = data.to_pylist()
    elif isinstance(data, Iterable) and not isinstance(data, Mapping | set | bytes):
        items = data
    else:
        raise UsageError(
            f"Rows cannot be read from {name_of(data)}. "
            "Give a path, a Hub id, a list of rows, a DataFrame or a Dataset."
        )
    return map(_plain, items)


def _plain(value: Any) -> Any:
    """Tables hold lists as arrays, and a missing value as NaN or the like."""
    if hasattr(value, "to_pydatetime") and type(value).__name__ != "NaTType":
        value = value.to_pydatetime(warn=False)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _cell(name, _plain(part)) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def _cell(column: str, value: Any) -> Any:
    return f"{value:%Y-%m-%d}" if column == "date" and isinstance(value, date) else value


def _columns_of(example: Example) -> Row:
    row = {field.name: _plain(getattr(example, field.name)) for field in fields(example)}
    if example.language_assumed:
        row |= {"language": None, "keyphrase_languages": None}
    return dict(row.pop("other_columns")) | row
