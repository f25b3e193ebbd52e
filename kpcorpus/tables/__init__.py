"""Tables as people save them: CSV, TSV, XLSX, XLS, JSON lines, a JSON array or Parquet.

The format is told from the content, since the ending of a file's name is often wrong.
"""

import bz2
import gzip
import lzma
import re
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any, Literal

from kpcorpus.errors import UsageError
from kpcorpus.limits import MAX_LINE_CHARACTERS
from kpcorpus.tables.delimited import delimited_rows
from kpcorpus.tables.json_objects import json_array, json_lines
from kpcorpus.tables.rows import (
    Allowance,
    BadRow,
    Metered,
    Row,
    Rows,
    TableError,
    TooLargeError,
    numbered_lines,
    plain_name,
)
from kpcorpus.text.decoding import decode_head, text_stream

__all__ = ["BadRow", "Row", "TableError", "opener", "plain_name", "read_table", "table_rows"]

Format = Literal["parquet", "xlsx", "xls", "json lines", "json array", "delimited"]

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_SNIFFED_BYTES = 4096
_HELD_ROW_BYTES = 500  # even an empty one, since DATA is held in memory
_OFFICE_FILE = re.compile(rb"PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/)", re.DOTALL)
_JSON_LINE = re.compile(r"""\s*(?:\{\s*["'}]|[^<\n].*\n\{"\w)""")  # the first may be broken
_JSON_ARRAY = re.compile(r"\s*(?:\[\s*[{\]]|\{[ \t]*[\r\n])")


def table_format(head: bytes) -> Format:
    """Tell a table's format by its first bytes."""
    if head.startswith(b"PAR1"):
        return "parquet"
    if _OFFICE_FILE.match(head):
        return "xlsx"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls"
    text = decode_head(head[:_SNIFFED_BYTES])
    if _JSON_ARRAY.match(text):
        return "json array"
    return "json lines" if _JSON_LINE.match(text) else "delimited"


def table_rows(file: BufferedReader, format: Format, known: Collection[str], limit: int) -> Rows:
    """Stream the rows. `known` are plain names by which to find the header under a title."""
    has_begun = False
    try:
        for row in _rows(file, format, known, limit):
            has_begun = True
            yield row
    except TooLargeError as error:
        yield BadRow("its content", str(error), "", too_large=True)
        if has_begun:
            raise TableError(str(error)) from None


def _rows(file: BufferedReader, format: Format, known: Collection[str], limit: int) -> Rows:
    match format:
        case "parquet":
            from kpcorpus.tables.parquet import parquet_rows

            with _seekable(file) as whole:
                yield from parquet_rows(whole, limit)
        case "xlsx" | "xls":
            from kpcorpus.tables.workbooks import OldWorkbook, workbook_rows
            from kpcorpus.tables.xlsx import Workbook

            with _seekable(file) as whole:
                kind = Workbook if format == "xlsx" else OldWorkbook
                yield from workbook_rows(kind, whole, known, limit)
        case "json array":
            yield from json_array(text_stream(file, "surrogateescape"), limit)
        case "json lines":
            yield from json_lines(numbered_lines(file, limit), limit)
        case "delimited":
            yield from delimited_rows(numbered_lines(file, limit), known, limit)


def read_table(path: Path, known: Iterable[str] = (), *, only_json: bool = False) -> Iterator[Row]:
    """Read the rows of a file that is of no use unless whole: a bad row raises `UsageError`."""
    try:
        with opener(path)(path, "rb") as stream:
            is_packed = path.suffix.lower() in COMPRESSIONS
            allowance = Allowance(path.stat().st_size)
            file = BufferedReader(Metered(stream, allowance), 2**16) if is_packed else stream
            format = table_format(file.peek(_SNIFFED_BYTES))
            if only_json and format != "json array":
                format = "json lines"
            names = set(map(plain_name, known))
            for row in table_rows(file, format, names, MAX_LINE_CHARACTERS):
                if isinstance(row, BadRow):
                    raise UsageError(f"{path}{' is too large:' if row.too_large else ','} {row}.")
                allowance.spend(_HELD_ROW_BYTES)
                yield row
    except TooLargeError as error:
        raise UsageError(f"{path} is too large: its content {error}.") from None
    except TableError as error:
        raise UsageError(f"{path} {error}.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise UsageError(f"{path} is damaged: {error}") from None


def opener(path: PurePath) -> Callable[..., Any]:
    """Choose `open`, or its like for the compression that the file's name says."""
    return COMPRESSIONS.get(path.suffix.lower()) or open


@contextmanager
def _seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Copy a stream to disk if it cannot seek, as a member of a tar cannot."""
    if file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        yield copy
