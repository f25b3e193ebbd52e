"""Tables as people save them: CSV, TSV, XLSX, JSON lines, a JSON array or Parquet.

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
from kpcorpus.tables.rows import BadRow, Row, Rows, TableError, numbered_lines, plain_name
from kpcorpus.tables.workbooks import workbook_rows
from kpcorpus.text.decoding import decode, text_stream

__all__ = ["BadRow", "Row", "TableError", "opener", "plain_name", "read_table", "table_rows"]

Format = Literal["parquet", "xlsx", "xls", "json lines", "json array", "delimited"]

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_SNIFFED_BYTES = 4096
_OFFICE_FILE = re.compile(rb"PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|xl/)", re.DOTALL)
_JSON_LINE = re.compile(r"""\s*(?:\{\s*["'}]|[^<\n].*\n\{"\w)""")  # the first may be broken
_JSON_ARRAY = re.compile(r"\s*(?:\[\s*[{\]]|\{[ \t]*[\r\n])")


def table_format(head: bytes) -> Format:
    """The format that a table would be in, if it began so."""
    if head.startswith(b"PAR1"):
        return "parquet"
    if _OFFICE_FILE.match(head):
        return "xlsx"
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return "xls"
    text = decode(head[:_SNIFFED_BYTES], "replace")
    if _JSON_ARRAY.match(text):
        return "json array"
    return "json lines" if _JSON_LINE.match(text) else "delimited"


def table_rows(file: BufferedReader, format: Format, known: Collection[str], limit: int) -> Rows:
    """Stream the rows. `known` are plain names by which to find the header under a title."""
    match format:
        case "parquet":
            with _seekable(file) as whole:
                yield from _parquet_rows(whole)
        case "xlsx":
            with _seekable(file) as whole:
                yield from workbook_rows(whole, known)
        case "xls":
            raise TableError("is in an old Office format. Save a workbook as .xlsx or CSV UTF-8")
        case "json array":
            yield from json_array(text_stream(file, "surrogateescape"), limit)
        case "json lines":
            yield from json_lines(numbered_lines(file, limit), limit)
        case "delimited":
            yield from delimited_rows(numbered_lines(file, limit), known, limit)


def read_table(path: Path, known: Iterable[str] = (), *, only_json: bool = False) -> Iterator[Row]:
    """The rows of a file that is of no use unless it is whole: a bad row raises `UsageError`."""
    try:
        with opener(path)(path, "rb") as file:
            format = table_format(file.peek(_SNIFFED_BYTES))
            if only_json and format != "json array":
                format = "json lines"
            names = set(map(plain_name, known))
            for row in table_rows(file, format, names, MAX_LINE_CHARACTERS):
                if isinstance(row, BadRow):
                    raise UsageError(f"{path}, {row}.")
                yield row
    except TableError as error:
        raise UsageError(f"{path} {error}.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, zlib.error) as error:
        raise UsageError(f"{path} is damaged: {error}") from None


def opener(path: PurePath) -> Callable[..., Any]:
    """`open`, or its like for the compression that the file's name says."""
    return COMPRESSIONS.get(path.suffix.lower()) or open


def _parquet_rows(file: IO[bytes]) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file) as table:
            rows = (row for batch in table.iter_batches(1024) for row in batch.to_pylist())
            for number, cells in enumerate(rows, start=1):
                yield Row(f"row {number}", cells)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise TableError(f"cannot be read as Parquet: {error}") from None


@contextmanager
def _seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Both formats have their index at the end, and a member of a tar cannot go back."""
    if file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        yield copy
