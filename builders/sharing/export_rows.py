"""The rows of a built dataset, read by column. They need none of the checks of other DATA."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.dataset.examples import Example
from kpcorpus.dataset.schema import FORMAT_VERSION, columns_of
from kpcorpus.errors import KpcorpusError

Columns = dict[str, list[Any]]

_BATCH_ROWS = 256  # so that a batch stays in the processor's cache
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SCHEMAS = [
    pa.schema({column.name: column.type for column in columns_of(version)})
    for version in range(2, FORMAT_VERSION + 1)
]
_ENCODER = msgspec.json.Encoder()
# JSON allows these within a string, but `splitlines` would cut it there.
_LINE_BREAKS = {each.encode(): f"\\u{ord(each):04x}".encode() for each in "\x85\u2028\u2029"}


def has_our_columns(shard: Path) -> bool:
    try:
        return any(map(pq.read_schema(shard).equals, _SCHEMAS))
    except (pa.ArrowException, OSError):
        return False


def batches(shard: Path) -> Iterator[Columns]:
    try:
        with pq.ParquetFile(shard) as file:
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                columns = {name: _values(batch[name]) for name in batch.schema.names}
                yield columns | {"title": [title or "" for title in columns["title"]]}
    except (pa.ArrowException, OSError):
        raise KpcorpusError(f"{shard} is damaged. Build the dataset again.") from None


def json_lines(columns: Columns) -> bytes:
    lines = _ENCODER.encode_lines(list(_rows(columns)))
    if _may_break_lines(lines):
        for character, escape in _LINE_BREAKS.items():
            lines = lines.replace(character, escape)
    return lines


def examples(columns: Columns) -> Iterator[Example]:
    """With the columns that the other tools' formats have."""
    for row in _rows(columns):
        yield Example(
            row.id,
            row.title,
            row.abstract,
            tuple(row.keyphrases),
            tuple(map(tuple, row.variants)),
            row.language,
            tuple(row.keyphrase_languages),
            document=row.document,
            url=row.url,
            date=row.date,
            authors=tuple(row.authors),
            categories=tuple(row.categories),
            headline=row.headline,
            prmu=tuple(row.prmu),
        )


def _rows(columns: Columns) -> Iterator[Any]:
    return map(msgspec.defstruct("Row", list(columns), gc=False), *columns.values())


def _values(column: pa.Array) -> list[Any]:
    if not pa.types.is_timestamp(column.type):
        return column.to_pylist()  # type: ignore[no-any-return]
    # Arrow would import pandas to make them.
    times = column.view(pa.int64()).to_pylist()
    return [None if each is None else _EPOCH + timedelta(milliseconds=each) for each in times]


def _may_break_lines(lines: bytes) -> bool:
    """Quicker than a search for each. They begin with C2 or E2, and end in 85, A8 or A9."""
    data = np.frombuffer(lines, np.uint8)
    starts = np.flatnonzero((data[:-2] | 0x20) == 0xE2)
    return bool(np.any((data[starts + 1] == 0x85) | ((data[starts + 2] | 1) == 0xA9)))
