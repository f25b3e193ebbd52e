"""Bringing the segments back in line with the ledger after a crash or damage."""

import os
from pathlib import Path

from kpcorpus.records import Reason
from kpcorpus.store.ledger import Ledger
from kpcorpus.store.segments import Segment


def repair(ledger: Ledger, *, read_all: bool = False) -> list[Path]:
    """Cut off torn writes, and forget the captures of damaged segments, which are returned."""
    damaged = []
    for segment in ledger.segments():
        if segment.length == 0:
            segment.path.unlink(missing_ok=True)
            ledger.database.execute("DELETE FROM segments WHERE id = ?", (segment.id,))
        elif segment.looks_untouched() and not read_all:
            continue
        elif segment.is_intact():
            if segment.path.stat().st_size > segment.length:
                os.truncate(segment.path, segment.length)
            _set_verified_mtime(ledger, segment, segment.path.stat().st_mtime_ns)
        else:
            _set_aside(ledger, segment)
            damaged.append(segment.path)
    ledger.database.commit()
    return damaged


def distrust(ledger: Ledger, segment: Segment) -> None:
    """Make the next `repair` read this segment, even if it looks untouched."""
    _set_verified_mtime(ledger, segment, None)
    ledger.database.commit()


def _set_verified_mtime(ledger: Ledger, segment: Segment, mtime: int | None) -> None:
    query = "UPDATE segments SET verified_mtime = ? WHERE id = ?"
    ledger.database.execute(query, (mtime, segment.id))


def _set_aside(ledger: Ledger, segment: Segment) -> None:
    if segment.path.exists():
        segment.path.replace(segment.path.with_name(f"{segment.path.name}.damaged"))
    # Without its bookmarks, a source is listed again from the start.
    ledger.database.execute(
        "DELETE FROM bookmarks WHERE source IN (SELECT source FROM entries WHERE segment = ?)",
        (segment.id,),
    )
    ledger.database.execute(
        """UPDATE entries SET segment = NULL, position = NULL, digest = NULL, etag = NULL,
               last_modified = NULL, failures = 0, reason = ?, error = ?
           WHERE segment = ?""",
        (Reason.UNAVAILABLE, f"its segment {segment.path.name} was damaged", segment.id),
    )
    ledger.database.execute("DELETE FROM segments WHERE id = ?", (segment.id,))
