"""Rows from a Parquet, JSON lines or Papyrus TSV file, each with its place for messages."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_LINE_CHARACTERS
from kpcorpus.text.decoding import text_stream

Row = dict[str, Any]
PlacedRows = Iterator[tuple[str, Row]]

_COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
}
_FORMATS = (".parquet", ".jsonl", ".ndjson", ".json", ".tsv")
_COMMA = re.compile(" , |\u00a0,\u00a0")  # between Papyrus keyphrases, unlike that of `Smith, John`
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")
_FLOAT_ENDING = re.compile(r"[.,]0$")  # pandas wrote the Papyrus handles as floats


def data_format(path: PurePath) -> str | None:
    """The suffix that says how to read a file, under any compression."""
    plain = path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path
    return plain.suffix.lower() if plain.suffix.lower() in _FORMATS else None


def opener(path: PurePath) -> Callable[..., Any]:
    """`open`, or its like for the compression that the file's name says."""
    return _COMPRESSIONS.get(path.suffix.lower()) or open


def read_rows(path: Path) -> PlacedRows:
    """A file with no known suffix is taken for JSON lines."""
    match data_format(path):
        case ".parquet":
            return _parquet_rows(path)
        case ".tsv":
            return _papyrus_rows(path)
        case _:
            return json_rows(path)


def json_rows(path: Path) -> PlacedRows:
    for number, line in enumerate(_lines(path), start=1):
        if line.strip():
            place = f"{path}, line {number}"
            try:
                yield place, msgspec.json.decode(line, type=Row)
            except (msgspec.DecodeError, RecursionError) as error:
                raise UsageError(
                    f"{place} is broken: {error}. Each line must be one JSON object."
                ) from None


def json_line(row: object) -> str:
    """JSON allows three more line breaks within a string, at which `splitlines` would cut it."""
    line = msgspec.json.encode(row).decode()
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def _parquet_rows(path: Path) -> PlacedRows:
    try:
        with pq.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(1024) for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield f"{path}, row {number}", row
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{path} cannot be read as Parquet: {error}") from None


def _papyrus_rows(path: Path) -> PlacedRows:
    """The Papyrus columns under our names. A document with several rows has ids like `17:fr`."""
    table = list(_table_rows(path, required=("sentences", "label")))
    handles = [_FLOAT_ENDING.sub("", cells.get("index", "").strip()) for _, cells in table]
    rows_by_handle = Counter(handles)
    for handle, (place, cells) in zip(handles, table, strict=True):
        row: Row = {
            **cells,
            "abstract": cells["sentences"],
            "keyphrases": [phrase.strip() for phrase in _COMMA.split(cells["label"]) if phrase],
        }
        if "index" in cells:
            language = cells.get("language", "").strip()
            row.setdefault("id", f"{handle}:{language}" if rows_by_handle[handle] > 1 else handle)
        yield place, row


def _table_rows(path: Path, required: tuple[str, ...]) -> Iterator[tuple[str, dict[str, str]]]:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader(_lines(path), delimiter="\t", strict=True)
    filled = (cells for cells in reader if any(map(str.strip, cells)))
    try:
        header = [name.strip().lower() for name in next(filled, required)]
        if missing := [name for name in required if name not in header]:
            raise UsageError(
                f"{path}, line {reader.line_num} lacks the column `{missing[0]}`. A TSV file "
                "starts with the Papyrus header: title, sentences, label, language, index."
            )
        for cells in filled:
            place = f"{path}, line {reader.line_num}"
            if len(cells) != len(header):
                raise UsageError(f"{place} has {len(cells)} columns, and the header {len(header)}.")
            yield place, dict(zip(header, cells, strict=True))
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num} is broken: {error}.") from None


def _lines(path: Path) -> Iterator[str]:
    with opener(path)(path, "rb") as file:
        try:
            # Bad bytes are let through here, so that the message can name their line.
            with text_stream(file, "surrogateescape") as text:
                lines = iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), "")
                for number, line in enumerate(lines, start=1):
                    _check_line(line, f"{path}, line {number}")
                    yield line.removeprefix("\ufeff")
        except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error) as error:
            raise UsageError(f"{path} is damaged: {error}") from None


def _check_line(line: str, place: str) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise UsageError(f"{place} is longer than {MAX_LINE_CHARACTERS:,} characters.")
    try:
        line.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{place} is not UTF-8 text. Save the file as UTF-8.") from None
