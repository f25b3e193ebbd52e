"""Reading from the segments what the ledger does not know: a ledger may be an older backup."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager

from kpcorpus.logs import get_logger
from kpcorpus.store.contents import digests_in
from kpcorpus.store.ledger import Ledger
from kpcorpus.store.migrate import CURRENT_IN_FORMAT_1
from kpcorpus.store.segments import DamagedSegmentError, Segment, StoredCapture, is_full, stored_ids

_log = get_logger(__name__)

_FOUND = """
    CREATE TEMP TABLE found (
        source, locator, crawl, since_crawl, key, version, segment, position, digest, etag,
        last_modified
    )
"""
_MAKE_CURRENT = """
    REPLACE INTO entries (source, locator, key, first_crawl, since_crawl, last_crawl,
        checked_crawl, segment, position, digest, etag, last_modified, version)
    VALUES (:source, :locator, :key, :first_crawl, :since_crawl, :crawl,
        :crawl, :segment, :position, :digest, :etag, :last_modified, :version)
"""
_MOVE = """
    UPDATE entries SET segment = :segment, position = :position
    WHERE source = :source AND locator = :locator
"""


def unknown_segments(ledger: Ledger) -> list[Segment]:
    """List the segments newer than the ledger, after its own last one, which may have grown.

    Each `length` is the part that the ledger knows.
    """
    # Files first: a crawl may be running, and it tells the ledger before it makes one.
    ids = stored_ids(ledger.folder)
    query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'segments'"
    [last] = ledger.database.execute(query).fetchone()
    if not (newer := [Segment(ledger.folder, id) for id in ids if id > last]):
        return []
    growing = [s for s in ledger.segments() if s.id == last and s.path.exists()]
    return [segment for segment in growing if not segment.length or segment.is_intact()] + newer


def recover(ledger: Ledger) -> None:
    """Enter the captures of the unknown segments, in the order of their crawls, all or none."""
    if not (segments := unknown_segments(ledger)):
        return
    _log.warning("The ledger is older than %s, and is brought up to date", segments[-1].path)
    database = ledger.database
    database.execute(_FOUND)
    database.executemany(
        f"INSERT INTO found VALUES ({', '.join('?' * 11)})", _read(ledger, segments)
    )
    lost = {segment.id for segment in ledger.segments() if not segment.path.exists()}
    lines = database.execute("SELECT * FROM found ORDER BY crawl, rowid")
    names = [column for column, *_ in lines.description]
    for line in lines:
        _enter(ledger, dict(zip(names, line, strict=True)), lost)
    database.executemany(  # lost to `compact`, unless some capture has turned up nowhere else
        "DELETE FROM segments WHERE id = ?",
        [(id,) for id in lost - {id for (id,) in database.execute("SELECT segment FROM entries")}],
    )
    database.execute("DROP TABLE found")
    database.commit()


@contextmanager
def recovered(ledger: Ledger) -> Iterator[Ledger]:
    """Give a reader the ledger, or a copy that knows the newer segments too."""
    if not unknown_segments(ledger):
        yield ledger
        return
    copy = ledger.copy()
    with closing(copy.database):
        recover(copy)
        yield copy


def _read(ledger: Ledger, segments: list[Segment]) -> Iterator[tuple[object, ...]]:
    """Read the rows of the table `found`, entering each segment in the ledger once it is read."""
    guessed_crawl = ledger.next_crawl()  # format 1 stamped no capture
    for segment in segments:
        plain_bytes = records = 0
        length, is_whole = segment.length, True
        try:
            for stored, length in segment.later_captures():  # noqa: B007
                lines = list(_lines(segment, stored, guessed_crawl))
                plain_bytes, records = plain_bytes + len(stored.capture.body), records + len(lines)
                yield from lines
        except DamagedSegmentError:  # with no checksum, `repair` sets it aside and cuts nothing
            length, is_whole = segment.path.stat().st_size, False
        with segment.path.open("rb") as file:
            sha256 = hashlib.sha256(file.read(length)).hexdigest() if is_whole else ""
        query = "REPLACE INTO segments (id, length, sha256) VALUES (?, ?, ?)"
        ledger.database.execute(query, (segment.id, length, sha256))
        guessed_crawl += not is_full(plain_bytes, records)


def _lines(segment: Segment, stored: StoredCapture, crawl: int) -> Iterator[tuple[object, ...]]:
    capture, stamp = stored.capture, stored.stamp
    crawls = (stamp.crawl, stamp.crawl) if stamp.crawl else (crawl, CURRENT_IN_FORMAT_1)
    place = stamp.key, stamp.version, segment.id, stored.position
    validators = capture.header("ETag"), capture.header("Last-Modified")
    for locator, digest in digests_in(capture).items():
        yield stored.source, locator, *crawls, *place, digest, *validators


def _enter(ledger: Ledger, line: dict[str, str | int | None], lost: set[int]) -> None:
    source, locator = str(line["source"]), str(line["locator"])
    known = ledger.entry(source, locator)
    if known and known.captured and known.digest == line["digest"]:
        if known.segment in lost:
            ledger.database.execute(_MOVE, line)
    elif known and int(line["crawl"] or 0) < known.checked_crawl:  # a copy made by `compact`
        pass
    elif line["digest"] is None:
        ledger.delete_entry(source, locator)
    else:
        line["first_crawl"] = (known and known.first_crawl) or line["crawl"]
        line["key"] = line["key"] or (known.key if known else None)
        ledger.database.execute(_MAKE_CURRENT, line)
