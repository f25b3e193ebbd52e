"""`inspect DIR --sample N`: a spreadsheet of random rows or drops, to check by eye."""

import csv
import hashlib
import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kpcorpus.corpus import Corpus
from kpcorpus.dataset.corrections import RowText
from kpcorpus.dataset.schema import DROPPED_SCHEMA, MULTILINGUAL, Dataset, read_drops
from kpcorpus.dataset.sheet import BLANK_COLUMNS, ROW_COLUMNS, cell, checksum
from kpcorpus.errors import UsageError
from kpcorpus.outputs import check_output, replacing_output


@dataclass(frozen=True)
class SampleResult:
    path: Path
    rows: int  # fewer than asked for if there are no more


def inspect_sample(
    folder: str | Path, *, out: str | Path, size: int = 100, seed: int = 0, dropped: bool = False
) -> SampleResult:
    """Write `size` random rows of the built dataset, or of the dropped records, to a CSV file.

    The same `seed` gives the same sample. A cell that a spreadsheet would run as a formula gets an
    apostrophe in front. A sheet of rows can be edited, and named as `corrections` under `[build]`.
    """
    path = Path(out)
    if path.suffix.lower() != ".csv":
        raise UsageError(f"The sheet is a CSV file, so {path} must end in .csv.")
    if size < 1:
        raise UsageError(f"A sample needs at least one row, not {size}.")
    check_output(path, "inspect", [folder])
    columns = DROPPED_SCHEMA.names if dropped else ROW_COLUMNS
    lines = _drops(Corpus.open(folder)) if dropped else _rows(Dataset.open(folder))
    chosen = heapq.nsmallest(size, lines, key=lambda line: _rank(seed, line[columns[0]]))
    # Without the byte order mark, Excel garbles every accent.
    with (
        replacing_output(path, "inspect") as draft,
        draft.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["number", *columns, *BLANK_COLUMNS])
        for number, line in enumerate(chosen, start=1):
            if not dropped:
                line["checksum"] = checksum(RowText(*(line[name] for name in RowText._fields)))
            cells = [cell(line[column]) for column in columns]
            writer.writerow([number, *cells, *("" for _ in BLANK_COLUMNS)])
    return SampleResult(path, len(chosen))


def _rows(dataset: Dataset) -> Iterator[dict[str, Any]]:
    stored = [column for column in ROW_COLUMNS if column not in ("split", "checksum")]
    for split in dataset.stats.configs[MULTILINGUAL]:
        for row in dataset.rows(MULTILINGUAL, split, stored):
            yield row | {"split": split}


def _drops(corpus: Corpus) -> Iterator[dict[str, Any]]:
    if not corpus.dropped.is_file():
        raise UsageError(
            f"{corpus.dropped} is missing. Make it with: kpcorpus build {corpus.folder}"
        )
    return read_drops(corpus.dropped)


def _rank(seed: int, name: object) -> bytes:
    return hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest()
