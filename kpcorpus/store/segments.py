"""Segments: the WARC files of the raw store, each written once and never changed."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from isal import isal_zlib

from kpcorpus.errors import KpcorpusError
from kpcorpus.folders import flush_to_disk
from kpcorpus.records import Capture
from kpcorpus.store import warc

# A segment is one task of a build, so it closes early enough for workers to share a corpus.
SEGMENT_BYTES = 32 * 2**20  # before compression
SEGMENT_RECORDS = 2_000
_READ_BYTES = 16 * 2**10


def is_full(plain_bytes: int, records: int) -> bool:
    return plain_bytes >= SEGMENT_BYTES or records >= SEGMENT_RECORDS


class DamagedSegmentError(KpcorpusError):
    """A segment is missing, or its bytes are not those that the ledger recorded."""


@dataclass(frozen=True, slots=True)
class StoredCapture:
    position: int
    source: str
    capture: Capture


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

    def captures(self) -> Iterator[StoredCapture]:
        self.require_intact()
        with self.path.open("rb") as file:
            while (position := file.tell()) < self.length:
                yield StoredCapture(position, *warc.decode(_unzip_next(file)))

    def capture_at(self, position: int) -> Capture:
        self.require_intact()
        with self.path.open("rb") as file:
            file.seek(position)
            return warc.decode(_unzip_next(file))[1]


def _unzip_next(file: BinaryIO) -> bytes:
    """Unzip one gzip member, and leave the file at the start of the next."""
    unzipper = isal_zlib.decompressobj(warc.GZIP)
    pieces = []
    while not unzipper.eof and (chunk := file.read(_READ_BYTES)):
        pieces.append(unzipper.decompress(chunk))
    file.seek(-len(unzipper.unused_data), os.SEEK_CUR)
    return b"".join(pieces)


class SegmentWriter:
    """Appends captures to a new segment."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment
        self._file = segment.path.open("xb")
        self._hash = hashlib.sha256()
        self._plain_bytes = self._records = 0
        flush_to_disk(segment.folder)

    @property
    def is_full(self) -> bool:
        return is_full(self._plain_bytes, self._records)

    def append(self, source: str, capture: Capture, records: int = 1) -> tuple[int, int]:
        """Store a capture that holds so many records, and give its segment and position."""
        position = self._file.tell()
        member = warc.encode(source, capture)
        self._file.write(member)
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
            self._file.tell(),
            self._hash.hexdigest(),
            os.fstat(self._file.fileno()).st_mtime_ns,
        )

    def close(self) -> None:
        self._file.close()
