"""Finding the records in a WARC file in which each is a gzip member of its own.

Nearly all are of other hosts. A WARC reader would inflate each to learn where the next begins. But
a member ends with its inflated size, which the record's header tells, so here only the headers are
inflated, and the end is found by searching for that size.
"""

import re
from typing import NamedTuple, cast

from isal import isal_zlib

from kpcorpus.limits import MAX_REPLY_BYTES

_MAGIC = b"\x1f\x8b\x08"
_INFLATE_ERROR = cast("type[Exception]", isal_zlib.error)
_GZIP = 31  # as `wbits`
_HEADER_BYTES = 2**11, 2**16  # nearly always, and at most
_BLANK_LINE = b"\r\n\r\n"  # which ends both the header and the record
_LENGTH = re.compile(rb"(?im)^content-length: *(\d{1,12})")
_TARGET = re.compile(rb"(?im)^warc-target-uri: *<?([^\r>]*)")
_RESPONSE = re.compile(rb"(?im)^warc-type: *response")


class Member(NamedTuple):
    offset: int  # in the file
    length: int
    url: str | None  # of the page, if it holds one
    is_damaged: bool = False


class _DamageError(Exception):
    pass


def members_in(data: bytes, offset: int, *, is_last: bool) -> list[Member]:
    """List the whole gzip members, and any damage, in a part of a file that starts at `offset`."""
    members: list[Member] = []
    start = 0
    while start < len(data):
        try:
            found = _member_at(data, start)
            if found is None and (is_last or len(data) - start > 2 * MAX_REPLY_BYTES):
                raise _DamageError
        except (_DamageError, _INFLATE_ERROR):
            following = data.find(_MAGIC, start + 1)
            end = following if following > 0 else len(data)
            first = members.pop().offset if members and members[-1].is_damaged else offset + start
            members.append(Member(first, offset + end - first, None, is_damaged=True))
        else:
            if found is None:
                break
            end, url = found
            members.append(Member(offset + start, end - start, url))
        start = end
    return members


def _member_at(data: bytes, start: int) -> tuple[int, str | None] | None:
    """Find a member's end and its page's address. None if the data ends within the member."""
    if (header := _header_at(data, start)) is None:
        return None
    if not header.startswith(b"WARC/") or not (length := _LENGTH.search(header)):
        raise _DamageError
    size = len(header) + int(length[1]) + 2 * len(_BLANK_LINE)
    trailer = (size % 2**32).to_bytes(4, "little")
    found = data.find(trailer + _MAGIC, start, start + size + size // 100 + _HEADER_BYTES[0])
    end = found + len(trailer) if found >= 0 else _end_by_inflating(data, start, size)
    target = _TARGET.search(header) if _RESPONSE.search(header) else None
    return (
        None
        if end is None
        else (end, target[1].decode(errors="replace").strip() if target else None)
    )


def _header_at(data: bytes, start: int) -> bytes | None:
    for size in _HEADER_BYTES:
        inflater = isal_zlib.decompressobj(_GZIP)
        header, blank, _ = inflater.decompress(data[start : start + size], size).partition(
            _BLANK_LINE
        )
        if blank:
            return header
    if inflater.eof or len(data) - start >= size:
        raise _DamageError
    return None


def _end_by_inflating(data: bytes, start: int, size: int) -> int | None:
    """Find the end of the data's last member, which has no next one to be searched for."""
    inflater = isal_zlib.decompressobj(_GZIP)
    limit = min(size, 2 * MAX_REPLY_BYTES) + _HEADER_BYTES[0]
    if len(inflater.decompress(memoryview(data)[start:], limit)) == limit:
        raise _DamageError  # it holds more than one record
    return len(data) - len(inflater.unused_data) if inflater.eof else None
