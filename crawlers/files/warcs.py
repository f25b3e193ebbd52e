"""The pages in a WARC made by another tool, each known by its URL."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import BytesIO
from typing import IO, Any
from urllib.parse import unquote

import brotli
from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed

from kpcorpus.crawlers.files import streams
from kpcorpus.crawlers.files.streams import DamagedArchiveError, Found, Unusable, too_large
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason

_HEADER_ERRORS = (ArchiveLoadFailed, AttributeError, OverflowError, ValueError)
_SAVED_FILE = "file:///"
_NO_PAGE = re.compile(r"(image|audio|video|font)/|text/css|.*(javascript|pdf)", re.IGNORECASE)


def warc_captures(stream: IO[bytes]) -> Iterator[Found]:
    """Read the pages in a WARC, and pass over its requests, revisits and notes."""
    try:
        for record in WARCIterator(stream):
            url = record.rec_headers.get_header("WARC-Target-URI") or ""
            is_content = record.rec_type in ("response", "resource")
            found = None
            if is_content and url.startswith(("http://", "https://", _SAVED_FILE)):
                found = _capture(record, url)
            _require_whole(record)
            if found:
                yield found
    except _HEADER_ERRORS as error:
        raise DamagedArchiveError(" ".join(str(error).split())[:200]) from error


def _capture(record: Any, url: str) -> Found:
    saved = url.startswith(_SAVED_FILE)
    locator = unquote(url.removeprefix(_SAVED_FILE)) if saved else url
    http = record.http_headers
    headers = tuple(http.headers) if http else (("Content-Type", record.content_type or ""),)
    content_type = (http.get_header("Content-Type") if http else record.content_type) or ""
    if _NO_PAGE.match(content_type):
        return Unusable(locator, Reason.UNREADABLE, f"not a page, but {content_type}")
    if record.rec_headers.get_header("WARC-Truncated"):
        return Unusable(locator, Reason.UNREADABLE, "cut short by the crawler that saved it")
    body = streams.read_up_to(record.content_stream(), MAX_REPLY_BYTES + 1)
    body = _decoded(body, http.get_header("Content-Encoding", "") if http else "")
    if len(body) > MAX_REPLY_BYTES:
        return too_large(locator)
    status = http.get_statuscode() if http else "200"
    if not status.isdecimal():
        return Unusable(locator, Reason.UNREADABLE, "its HTTP reply has no status")
    date = datetime.fromisoformat(record.rec_headers.get_header("WARC-Date", ""))
    captured_at = date.replace(microsecond=0, tzinfo=date.tzinfo or UTC).astimezone(UTC)
    return Capture(locator, body, captured_at, None if saved else url, int(status), headers)


def _decoded(body: bytes, encoding: str) -> bytes:
    """Undo the two encodings that warcio leaves. Some tools keep the header of a decoded body."""
    with suppress(brotli.error, *streams.DECOMPRESSION_ERRORS):
        if encoding.lower() == "br":
            decoder = brotli.Decompressor()
            plain: bytes = decoder.process(body, output_buffer_limit=MAX_REPLY_BYTES + 1)
            return plain if decoder.is_finished() or len(plain) > MAX_REPLY_BYTES else body
        if encoding.lower() == "zstd" and (decompress := streams.decompressor(body)):
            return streams.read_up_to(decompress(BytesIO(body)), MAX_REPLY_BYTES + 1)
    return body


def _require_whole(record: Any) -> None:
    while record.raw_stream.read(2**16):
        pass
    if record.length is None or record.raw_stream.tell() < record.length:
        raise DamagedArchiveError("its last record is incomplete")
