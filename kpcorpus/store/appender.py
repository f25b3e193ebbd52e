"""Writing to the raw store so that a kill at any moment leaves segments and ledger in step."""

import time
from contextlib import suppress

from kpcorpus.records import Capture
from kpcorpus.store.ledger import Ledger
from kpcorpus.store.segments import UNSTAMPED, Segment, SegmentWriter, Stamp

COMMIT_SECONDS = 1.0


class Appender:
    """Appends to segments, and commits them with the ledger. Use it locked, and after `repair`."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._writer: SegmentWriter | None = None
        self._last_commit = time.monotonic()
        self._write_error: OSError | None = None

    def __enter__(self) -> "Appender":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self.commit()
        finally:
            if self._writer:
                with suppress(OSError):  # what could not be flushed was never committed
                    self._writer.close()

    @property
    def has_failed(self) -> bool:
        return self._write_error is not None

    def append(
        self, source: str, capture: Capture, records: int = 1, stamp: Stamp = UNSTAMPED
    ) -> tuple[int, int]:
        """Store a capture, and give its segment and position."""
        try:
            if self._writer is None or self._writer.is_full:
                self._writer = self._next_segment()
            return self._writer.append(source, capture, records, stamp)
        except OSError as error:
            self._write_error = error
            raise

    def commit_if_due(self) -> None:
        waited = time.monotonic() - self._last_commit
        if self.ledger.database.in_transaction and waited >= COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        if self._write_error:  # the segment may end in half a record
            raise self._write_error
        if self._writer:
            segment = self._writer.sync()
            self.ledger.database.execute(
                "UPDATE segments SET length = ?, sha256 = ?, verified_mtime = ? WHERE id = ?",
                (segment.length, segment.sha256, segment.verified_mtime, segment.id),
            )
        self.ledger.database.commit()
        self._last_commit = time.monotonic()

    def _next_segment(self) -> SegmentWriter:
        # The ledger learns of a segment before it exists, so a crash leaves no unknown file.
        query = "INSERT INTO segments DEFAULT VALUES RETURNING id"
        [(segment_id,)] = self.ledger.database.execute(query).fetchall()
        self.commit()
        if self._writer:
            self._writer.close()
        return SegmentWriter(Segment(self.ledger.folder, segment_id))
