"""Segments: the WARC files of the raw store, each written once and never changed."""

import hashlib
import os
from base64 import b32encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from http.client import responses
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast
from urllib.parse import quote, unquote
from uuid import uuid4

from isal import isal_zlib

from kpcorpus.errors import KpcorpusError
from kpcorpus.outputs import flush_to_disk
from kpcorpus.records import Capture

# A segment is one task of a build, so it closes early enough for workers to share a corpus.
SEGMENT_BYTES = 32 * 2**20  # before compression
SEGMENT_RECORDS = 2_000

_READ_BYTES, _WRITE_BYTES = 16 * 2**10, 2**20
GZIP = 31  # zlib's window setting for the gzip container
GzipError = cast("type[Exception]", isal_zlib.error)  # which isal declares as an instance
# The stored body is decoded, so the first three would be false. Cookies are nobody's business.
_HEADERS_LEFT_OUT = {"content-encoding", "content-length", "transfer-encoding", "set-cookie"}
_STAMP_HEADERS = ("KPCorpus-Crawl", "KPCorpus-Key", "KPCorpus-Version")
_HTTP_REPLY = "application/http; msgtype=response"
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))
# A record that another tool wrote gives the last, since it lacks our headers.
_UNREADABLE = (GzipError, ValueError, LookupError)


def stored_ids(folder: Path) -> list[int]:
    """List the segments that are on disk, in order, whether or not the ledger knows them."""
    return sorted(int(path.name[:8]) for path in folder.glob("[0-9]" * 8 + ".warc.gz"))


def is_full(plain_bytes: int, records: int) -> bool:
    return plain_bytes >= SEGMENT_BYTES or records >= SEGMENT_RECORDS


class DamagedSegmentError(KpcorpusError):
    """A segment is missing, or its bytes are not those that the ledger recorded."""


class Stamp(NamedTuple):
    """What the ledger says of a capture, kept with it so that a ledger can be made again."""

    crawl: int | None = None
    key: str | None = None
    version: str | None = None


UNSTAMPED = Stamp()


@dataclass(frozen=True, slots=True)
class StoredCapture:
    position: int
    source: str
    capture: Capture
    stamp: Stamp = UNSTAMPED


@dataclass(frozen=True, slots=True)
class Segment:
    folder: Path
    id: int
    length: int = 0
    sha256: str = ""
    verified_mtime: int | None = None

    @property
    def path(self) -> Path:
        return self.folder / f"{self.id:08}.warc.gz"

    def is_intact(self) -> bool:
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            return hashlib.sha256(file.read(self.length)).hexdigest() == self.sha256

    def looks_untouched(self) -> bool:
        """Whether size and time are as last verified, which spares reading the file."""
        if not self.path.exists():
            return False
        found = self.path.stat()
        return (found.st_size, found.st_mtime_ns) == (self.length, self.verified_mtime)

    def require_intact(self) -> None:
        if not self.is_intact():
            raise DamagedSegmentError(
                f"The segment {self.path} is damaged or missing. "
                f"To fetch its documents again, run: kpcorpus crawl {self.folder.parent}"
            )

    def captures_at(self, positions: Iterable[int]) -> Iterator[StoredCapture]:
        """Read some captures, checked by their own checksums alone, to spare reading the rest."""
        with self.path.open("rb") as file:
            for position in positions:
                file.seek(position)
                try:
                    yield self._read_unverified(file)
                except EOFError:
                    raise DamagedSegmentError(f"The segment {self.path} is cut short.") from None

    def captures(self) -> Iterator[StoredCapture]:
        self.require_intact()
        with self.path.open("rb") as file:
            while (position := file.tell()) < self.length:
                yield StoredCapture(position, *_decode(_unzip_next(file)))

    def later_captures(self) -> Iterator[tuple[StoredCapture, int]]:
        """Read the whole captures past `length`, each with the position of its end."""
        with self.path.open("rb") as file, suppress(EOFError):
            file.seek(self.length)
            while True:
                yield self._read_unverified(file), file.tell()

    def glance_at(self, position: int) -> Capture:
        [stored] = self.captures_at([position])
        return stored.capture

    def _read_unverified(self, file: BinaryIO) -> StoredCapture:
        try:
            return StoredCapture(file.tell(), *_decode(_unzip_next(file)))
        except _UNREADABLE as error:
            raise DamagedSegmentError(f"The segment {self.path} is damaged.") from error


def _unzip_next(file: BinaryIO) -> bytes:
    """Unzip one gzip member, and leave the file at the start of the next."""
    unzipper = isal_zlib.decompressobj(GZIP)
    pieces = []
    while not unzipper.eof and (chunk := file.read(_READ_BYTES)):
        pieces.append(unzipper.decompress(chunk))
    if not unzipper.eof:
        raise EOFError
    file.seek(-len(unzipper.unused_data), os.SEEK_CUR)
    return b"".join(pieces)


class SegmentWriter:
    """Appends captures to a new segment."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self._file = segment.path.open("xb", buffering=_WRITE_BYTES)
        self._hash = hashlib.sha256()
        self._length = self._plain_bytes = self._records = 0
        flush_to_disk(segment.folder)

    @property
    def is_full(self) -> bool:
        return is_full(self._plain_bytes, self._records)

    def append(self, source: str, capture: Capture, records: int, stamp: Stamp) -> tuple[int, int]:
        """Store a capture that holds so many records, and give its segment and position."""
        position, member = self._length, encode(source, capture, stamp)
        self._length += self._file.write(member)
        self._hash.update(member)
        self._plain_bytes += len(capture.body)
        self._records += records
        return self._segment.id, position

    def sync(self) -> Segment:
        """Put everything on disk, and describe the segment as it now is."""
        self._file.flush()
        os.fsync(self._file.fileno())
        return Segment(
            self._segment.folder,
            self._segment.id,
            self._length,
            self._hash.hexdigest(),
            os.fstat(self._file.fileno()).st_mtime_ns,
        )

    def close(self) -> None:
        self._file.close()


def encode(source: str, capture: Capture, stamp: Stamp = UNSTAMPED) -> bytes:
    """Write a capture as a gzipped WARC record. warcio's writer would take twice the zipping."""
    http = _http_head(capture) if capture.url else b""
    head = (
        f"WARC/1.0\r\nWARC-Type: {'response' if http else 'resource'}\r\n"
        f"WARC-Record-ID: <urn:uuid:{uuid4()}>\r\n"
        f"WARC-Date: {_warc_date(capture.captured_at)}\r\n"
        f"WARC-Target-URI: {_target(capture)}\r\n"
        f"Content-Type: {_HTTP_REPLY if http else 'application/octet-stream'}\r\n"
        f"Content-Length: {len(http) + len(capture.body)}\r\n"
        f"KPCorpus-Locator: {quote(capture.locator, safe='/:?=&#')}\r\n"
        f"{_own_headers(source, stamp, capture.harvested)}"
    )
    if http:  # archives index pages by it, while the segment's own digest vouches for every record
        head += f"WARC-Payload-Digest: {_payload_digest(capture.body)}\r\n"
    plain = b"".join((f"{head}\r\n".encode(), http, capture.body, b"\r\n\r\n"))
    return isal_zlib.compress(plain, 1, GZIP)


@lru_cache(maxsize=1)
def _warc_date(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


@lru_cache(maxsize=1)
def _own_headers(source: str, stamp: Stamp, harvested: bool) -> str:
    """Write what lets a lost ledger be made again. A `harvested` reply holds several records."""
    values = dict(zip(_STAMP_HEADERS, stamp, strict=True))
    values |= {"KPCorpus-Source": source, "KPCorpus-Harvested": "true" * harvested}
    return "".join(f"{name}: {quote(str(v), safe='/:')}\r\n" for name, v in values.items() if v)


def decode(plain: bytes) -> tuple[str, Capture]:
    """Read the source's name and the capture from one unzipped WARC record."""
    return _decode(plain)[:2]


def _decode(plain: bytes) -> tuple[str, Capture, Stamp]:
    """Undo `encode`, more quickly than warcio's reader, which is made for any tool's records."""
    _, headers, start = _read_head(plain, 0)
    warc, status, http = dict(headers), 200, None
    end, target = start + int(warc["Content-Length"]), warc["WARC-Target-URI"]
    if warc["WARC-Type"] == "response" and target.startswith(("http:", "https:")):
        first_line, http, start = _read_head(plain, start)
        status = int(first_line.split()[1])
    crawl, key, version = (unquote(warc[n]) if n in warc else None for n in _STAMP_HEADERS)
    capture = Capture(
        locator=unquote(warc["KPCorpus-Locator"]),
        body=plain[start:end],
        captured_at=datetime.fromisoformat(warc["WARC-Date"]),
        url=target if http else None,
        status=status,
        headers=tuple(http or ()),
        harvested="KPCorpus-Harvested" in warc,
    )
    return (
        unquote(warc["KPCorpus-Source"]),
        capture,
        Stamp(int(crawl) if crawl else None, key, version),
    )


def _read_head(plain: bytes, start: int) -> tuple[str, list[tuple[str, str]], int]:
    """Give the first line and the headers of a WARC record or an HTTP reply, and their end."""
    end = plain.index(b"\r\n\r\n", start)
    first_line, *lines = plain[start:end].decode().split("\r\n")
    headers = (line.partition(":") for line in lines)
    return first_line, [(name, value.strip()) for name, _, value in headers], end + 4


def _target(capture: Capture) -> str:
    if not capture.url:
        return f"file:///{quote(capture.locator)}"
    scheme, _, rest = quote(capture.url, _PRINTABLE).partition(":")
    return f"{scheme.lower()}:{rest}"  # after `HTTP:`, readers would take the headers for the body


def _http_head(capture: Capture) -> bytes:
    headers = [
        (quote(name, _PRINTABLE), quote(value, _PRINTABLE + " "))
        for name, value in capture.headers
        if name.lower() not in _HEADERS_LEFT_OUT
    ]
    status = f"HTTP/1.1 {capture.status} {responses.get(capture.status, 'Unknown')}"
    lines = [f"{name}: {value}" for name, value in headers]
    return "\r\n".join([status, *lines, f"Content-Length: {len(capture.body)}", "", ""]).encode()


def _payload_digest(body: bytes) -> str:
    return f"sha1:{b32encode(hashlib.sha1(body, usedforsecurity=False).digest()).decode()}"
