"""Reading dropped.parquet: each record that is not in the dataset, and why."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.errors import KpcorpusError


def read_drops(path: Path) -> Iterator[dict[str, Any]]:
    """Before the first build there is no file, and so no drop."""
    if not path.is_file():
        return
    try:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches():
                yield from batch.to_pylist()
    except pa.ArrowException:
        raise KpcorpusError(f"{path} is damaged. Build the dataset again.") from None
