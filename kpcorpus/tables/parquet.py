"""Parquet files, which are measured before they are read: a few bytes can stand for gigabytes."""

from collections.abc import Iterator
from itertools import count
from os import SEEK_END
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.tables.rows import (
    VALUE_BYTES,
    Allowance,
    Row,
    Rows,
    TableError,
    TooLargeError,
    too_long,
)

_BATCH_ROWS, _BATCH_BYTES = 1024, 8 * 2**20
_MEASURED_ROWS = 8192  # at once, as indexes into a dictionary
_DICTIONARY_ENCODINGS = {"PLAIN_DICTIONARY", "RLE_DICTIONARY"}


def parquet_rows(file: IO[bytes], limit: int) -> Rows:
    allowance, numbers = Allowance(file.seek(0, SEEK_END)), count(1)
    try:
        with pq.ParquetFile(file) as table:
            groups = range(table.num_row_groups)
            sizes = [_batch_size(file, table.metadata, group, allowance, limit) for group in groups]
            for group, size in enumerate(sizes):
                for batch in table.iter_batches(size, [group]):
                    for cells in _rows_within(batch, limit):
                        place = f"row {next(numbers)}"
                        yield too_long(place, limit) if cells is None else Row(place, cells)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise TableError(f"cannot be read as Parquet: {error}") from None


def _rows_within(batch: pa.RecordBatch, limit: int) -> Iterator[dict[str, Any] | None]:
    """Give each row's cells, or None for a row of over `limit` bytes."""
    if batch.nbytes <= limit:
        yield from batch.to_pylist()
    else:
        for row in (batch.slice(index, 1) for index in range(len(batch))):
            yield row.to_pylist()[0] if row.nbytes <= limit else None


def _batch_size(
    file: IO[bytes], metadata: pq.FileMetaData, group: int, allowance: Allowance, limit: int
) -> int:
    """Choose how many rows of a group to read at once, after charging its size to the allowance."""
    rows, total = max(1, metadata.row_group(group).num_rows), 0
    allowance.spend(2 * rows * VALUE_BYTES)
    for column in range(metadata.num_columns):
        for size in _column_sizes(file, metadata, group, column, limit):
            allowance.spend(size)
            if (total := total + size) > 2 * limit * rows:  # a dictionary's strings count twice
                raise TooLargeError(f"has rows of over {limit:,} bytes")
    return max(1, min(_BATCH_ROWS, _BATCH_BYTES * rows // max(1, total)))


def _column_sizes(
    file: IO[bytes], metadata: pq.FileMetaData, group: int, column: int, limit: int
) -> Iterator[int]:
    """Measure a column's pages, and then the strings that those only refer to."""
    chunk = metadata.row_group(group).column(column)
    stored = chunk.total_uncompressed_size
    yield stored + chunk.num_values * (VALUE_BYTES + metadata.schema.column(column).length)
    if chunk.physical_type != "BYTE_ARRAY":
        return
    if "DELTA_BYTE_ARRAY" in chunk.encodings:  # each string may repeat all of the one before it
        reader = pq.ParquetFile(file, metadata=metadata).reader
        size = max(1, limit // max(1, stored))
        yield from (batch.nbytes for batch in reader.iter_batches(size, [group], [column]))
    elif _DICTIONARY_ENCODINGS.intersection(chunk.encodings):
        options = {"read_dictionary": [column], "arrow_extensions_enabled": False}
        reader = pq.ParquetFile(file, metadata=metadata, **options).reader
        yield from _repeated_sizes(reader.iter_batches(_MEASURED_ROWS, [group], [column]))


def _repeated_sizes(batches: Iterator[pa.RecordBatch]) -> Iterator[int]:
    import pyarrow.compute as pc

    entries = 0
    for strings in (_leaf(batch.column(0)) for batch in batches):
        if not isinstance(strings, pa.DictionaryArray):
            yield strings.nbytes
            continue
        lengths = pc.binary_length(strings.dictionary).take(strings.indices)
        yield pc.sum(lengths).as_py() or 0
        if 0 < entries < len(strings.dictionary):
            return  # The writer gave up on its dictionary, and the rest is stored in full.
        entries = len(strings.dictionary)


def _leaf(array: pa.Array) -> pa.Array:
    """Take the values of the one column that was read out of any lists and structs around them."""
    if isinstance(array, pa.ExtensionArray):
        return _leaf(array.storage)
    if isinstance(array, pa.StructArray):
        return _leaf(array.field(0))
    return _leaf(array.values) if pa.types.is_nested(array.type) else array
