"""`inspect DIR --sample N`: a spreadsheet of random rows or drops, to check by eye."""

import csv
import hashlib
import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kpcorpus.corpus import Corpus
from kpcorpus.dataset.schema import DROPPED_SCHEMA, MULTILINGUAL, Dataset, read_drops
from kpcorpus.errors import UsageError
from kpcorpus.folders import replacing_file

_ROW_COLUMNS = ("id", "url", "split", "language", "title", "abstract", "keyphrases", "prmu")
_BLANK_COLUMNS = ("correct", "comment")
_MAX_CELL_CHARACTERS = 32_000  # Excel spills a longer cell over the following ones
# Also after a semicolon, a tab or a line break, where a sheet set to another separator cuts.
_FORMULA_START = re.compile(r"^(?=[\t\r]|\s*[=+\-@＝＋－＠])|(?<=[;\t\r\n])(?=\"?[=+\-@＝＋－＠])")


@dataclass(frozen=True)
class SampleResult:
    path: Path
    rows: int  # fewer than asked for if there are no more


def inspect_sample(
    folder: str | Path, *, out: str | Path, size: int = 100, seed: int = 0, dropped: bool = False
) -> SampleResult:
    """Write `size` random rows of the built dataset, or of the dropped records, to a CSV file.

    The same `seed` gives the same sample. A cell that a spreadsheet would run as a formula gets an
    apostrophe in front.
    """
    path = Path(out)
    if path.suffix.lower() != ".csv":
        raise UsageError(f"The sheet is a CSV file, so {path} must end in .csv.")
    if size < 1:
        raise UsageError(f"A sample needs at least one row, not {size}.")
    columns = DROPPED_SCHEMA.names if dropped else _ROW_COLUMNS
    lines = _drops(Corpus.open(folder)) if dropped else _rows(Dataset.open(folder))
    chosen = heapq.nsmallest(size, lines, key=lambda line: _rank(seed, line[columns[0]]))
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without the byte order mark, Excel garbles every accent.
    with replacing_file(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["number", *columns, *_BLANK_COLUMNS])
        for number, line in enumerate(chosen, start=1):
            cells = [_cell(line[column]) for column in columns]
            writer.writerow([number, *cells, *("" for _ in _BLANK_COLUMNS)])
    return SampleResult(path, len(chosen))


def _rows(dataset: Dataset) -> Iterator[dict[str, object]]:
    stored = [column for column in _ROW_COLUMNS if column != "split"]
    for split in dataset.stats.configs[MULTILINGUAL]:
        for row in dataset.rows(MULTILINGUAL, split, stored):
            yield row | {"split": split}


def _drops(corpus: Corpus) -> Iterator[dict[str, object]]:
    if not corpus.dropped.is_file():
        raise UsageError(
            f"{corpus.dropped} is missing. Make it with: kpcorpus build {corpus.folder}"
        )
    return read_drops(corpus.dropped)


def _rank(seed: int, name: object) -> bytes:
    return hashlib.blake2b(f"{seed} {name}".encode(), digest_size=8).digest()


def _cell(value: object) -> str:
    text = " | ".join(value) if isinstance(value, list) else str(value or "")
    if len(text) > _MAX_CELL_CHARACTERS:
        text = text[:_MAX_CELL_CHARACTERS] + "…"
    return _FORMULA_START.sub("'", text)
