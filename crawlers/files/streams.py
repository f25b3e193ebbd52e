"""Reading a stream: what it can turn up, and undoing its compression."""

import bz2
import lzma
import sys
import tarfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from io import BufferedReader, RawIOBase
from typing import IO, Any, NamedTuple, cast
from zipfile import BadZipFile

from isal import isal_zlib

from kpcorpus.exports.citations import Citations
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason
from kpcorpus.store.segments import GZIP, GzipError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_CHUNK_BYTES, _GZIP_BYTES = 2**18, 2**14
DECOMPRESSION_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, GzipError, zstd.ZstdError)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": lambda packed: BufferedReader(_Gunzipped(packed), _CHUNK_BYTES),
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x5d\0\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


@dataclass(frozen=True)
class Unusable:
    """A file or member that gives no capture, and never will."""

    locator: str
    reason: Reason
    error: str


@dataclass(frozen=True)
class Broken:
    """A folder or archive that could not be read to its end, and so may hide other files."""

    locator: str
    error: str
    prefix: str  # of their locators


@dataclass(frozen=True)
class Export:
    """A file of records, which are read as they are asked for, and before any later file."""

    locator: str
    modified: datetime
    citations: Citations


class Side(NamedTuple):
    dataset: str  # its path, with a star for what differs between the two sides
    document: str  # empty where a file has a line for each document
    is_text: bool


@dataclass(frozen=True)
class PairedFile:
    """A file that is named as the texts of a dataset are, or as its keyphrases."""

    locator: str
    modified: datetime
    side: Side
    content: IO[bytes]


Whole = Capture | Export | Unusable | Broken
Found = Whole | PairedFile


class DamagedArchiveError(Exception):
    """The rest of a tar or WARC cannot be read."""


READ_ERRORS = (DamagedArchiveError, tarfile.TarError, BadZipFile, *DECOMPRESSION_ERRORS)


def decompressor(head: bytes) -> Callable[[IO[bytes]], IO[bytes]] | None:
    return next(
        (opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), None
    )


def rejoined(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    """Put `head` back before the rest of a stream, since members of a tar cannot seek.

    Its reads may be short. One that waited to be full would lose what came just before damage.
    """
    return cast("IO[bytes]", _Rejoined(head, rest))


def buffered(head: bytes, rest: IO[bytes]) -> BufferedReader:
    """Put `head` back before a stream, and give the full reads that decompressors need."""
    return BufferedReader(_Rejoined(head, rest), _CHUNK_BYTES)


def peek(head: bytes, rest: IO[bytes], size: int) -> tuple[bytes, BufferedReader]:
    """Read a longer head, and give it with the whole stream, which raises on reaching damage."""
    raw = _Rejoined(b"", rest)
    try:
        while len(head) < size and (chunk := raw.read(size)):
            head += chunk
    except READ_ERRORS as error:
        return head, BufferedReader(_Rejoined(head, rest, error), _CHUNK_BYTES)
    return head, buffered(head, rest)


def read_up_to(stream: IO[bytes], size: int) -> bytes:
    """Read up to `size` bytes, without setting aside all that memory first as `read` would."""
    chunks = []
    while size > 0 and (chunk := stream.read(min(size, _CHUNK_BYTES))):
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


class _Rejoined(RawIOBase):
    def __init__(self, head: bytes, rest: IO[bytes], damage: Exception | None = None) -> None:
        self._head, self._damage = head, damage
        self._read = getattr(rest, "read1", rest.read)  # which gives all there is before damage

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._damage and not self._head:
            raise self._damage
        try:
            data = self._head or self._read(len(buffer))
        except EOFError as error:  # which warcio would take for the end of its records
            raise DamagedArchiveError(error) from error
        size = min(len(data), len(buffer))
        buffer[:size], self._head = data[:size], data[size:]
        return size


class _Gunzipped(RawIOBase):
    """A gzip reader on isal, thrice as quick as zlib. isal's own loses the data before damage."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._read = getattr(packed, "read1", packed.read)
        self._member = isal_zlib.decompressobj(GZIP)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            packed = self._member.unconsumed_tail
            if self._member.eof:
                packed = self._member.unused_data
                while not (packed := packed.lstrip(b"\0")):  # tapes pad a file with zeros
                    if not (packed := self._read(_GZIP_BYTES)):
                        return 0
                self._member = isal_zlib.decompressobj(GZIP)
            packed = packed or self._read(_GZIP_BYTES)
            if plain := self._member.decompress(packed, len(buffer)):
                buffer[: len(plain)] = plain
                return len(plain)
            if not (packed or self._member.eof):
                raise EOFError("the compressed data ends too early")


def too_large(locator: str) -> Unusable:
    return Unusable(locator, Reason.TOO_LARGE, f"over the limit of {MAX_REPLY_BYTES >> 20} MiB")
