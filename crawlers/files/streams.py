"""Reading a stream: what it can turn up, and undoing its compression."""

import bz2
import gzip
import lzma
import sys
import tarfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from io import BufferedReader, RawIOBase
from typing import IO, Any, cast
from zipfile import BadZipFile

from kpcorpus.exports.citations import Citations
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


DECOMPRESSION_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError)
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,  # isal's is quicker, but loses what comes just before a tear
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x5d\0\0": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_CHUNK_BYTES = 2**18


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


Found = Capture | Export | Unusable | Broken


class DamagedArchiveError(Exception):
    """The rest of a tar or WARC cannot be read."""


READ_ERRORS = (DamagedArchiveError, tarfile.TarError, BadZipFile, *DECOMPRESSION_ERRORS)


def decompressor(head: bytes) -> Callable[[IO[bytes]], IO[bytes]] | None:
    return next(
        (opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), None
    )


def rejoined(head: bytes, rest: IO[bytes]) -> IO[bytes]:
    """A stream as it was before `head` was read from it. Members of a tar cannot seek.

    Its reads may be short. One that waited to be full would lose what came just before a tear.
    """
    return cast("IO[bytes]", _Rejoined(head, rest))


def buffered(head: bytes, rest: IO[bytes]) -> BufferedReader:
    """The same with full reads, which decompressors need."""
    return BufferedReader(_Rejoined(head, rest), _CHUNK_BYTES)


def peek(head: bytes, rest: IO[bytes], size: int) -> tuple[bytes, BufferedReader]:
    """A longer head, and the whole stream. Damage is met only by reading as far as that."""
    raw = _Rejoined(b"", rest)
    try:
        while len(head) < size and (chunk := raw.read(size)):
            head += chunk
    except READ_ERRORS as error:
        return head, BufferedReader(_Rejoined(head, rest, error), _CHUNK_BYTES)
    return head, buffered(head, rest)


def read_up_to(stream: IO[bytes], size: int) -> bytes:
    """Like `stream.read(size)`, but without setting aside all that memory first."""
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


def too_large(locator: str) -> Unusable:
    return Unusable(locator, Reason.TOO_LARGE, f"over the limit of {MAX_REPLY_BYTES >> 20} MiB")
