"""A capture as one gzipped WARC record, and back."""

from datetime import UTC, datetime
from http.client import responses
from io import BytesIO
from urllib.parse import quote, unquote

from isal import isal_zlib
from warcio.recordloader import ArcWarcRecordLoader
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from kpcorpus.records import Capture

GZIP = 31  # zlib's window setting for the gzip container
# The stored body is decoded, so the first three would be false. Cookies are nobody's business.
_HEADERS_LEFT_OUT = {"content-encoding", "content-length", "transfer-encoding", "set-cookie"}
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))
_LOADER = ArcWarcRecordLoader(verify_http=False)


def encode(source: str, capture: Capture) -> bytes:
    date = capture.captured_at.astimezone(UTC).isoformat(timespec="seconds")
    warc_headers = {
        "WARC-Date": date.replace("+00:00", "Z"),
        "KPCorpus-Source": quote(source),
        "KPCorpus-Locator": quote(capture.locator, safe="/:?=&#"),
    }
    if capture.harvested:
        warc_headers["KPCorpus-Harvested"] = "true"
    plain = BytesIO()
    writer = WARCWriter(plain, gzip=False)
    writer.write_record(
        writer.create_warc_record(
            _target(capture),
            "response" if capture.url else "resource",
            payload=BytesIO(capture.body),
            length=len(capture.body),
            warc_headers_dict=warc_headers,
            warc_content_type="" if capture.url else "application/octet-stream",
            http_headers=_http_headers(capture) if capture.url else None,
        )
    )
    return isal_zlib.compress(plain.getbuffer(), 2, GZIP)


def decode(plain: bytes) -> tuple[str, Capture]:
    """The source's name and the capture in one WARC record, already unzipped."""
    record = _LOADER.parse_record_stream(BytesIO(plain), known_format="warc")
    warc, http = record.rec_headers, record.http_headers
    return unquote(warc["KPCorpus-Source"]), Capture(
        locator=unquote(warc["KPCorpus-Locator"]),
        body=record.raw_stream.read(),
        captured_at=datetime.fromisoformat(warc["WARC-Date"]),
        url=warc["WARC-Target-URI"] if http else None,
        status=int(http.get_statuscode()) if http else 200,
        headers=tuple(http.headers) if http else (),
        harvested=warc["KPCorpus-Harvested"] is not None,
    )


def _target(capture: Capture) -> str:
    if not capture.url:
        return f"file:///{quote(capture.locator)}"
    scheme, _, rest = quote(capture.url, _PRINTABLE).partition(":")
    return f"{scheme.lower()}:{rest}"  # after `HTTP:`, readers would take the headers for the body


def _http_headers(capture: Capture) -> StatusAndHeaders:
    headers = [
        (quote(name, _PRINTABLE), quote(value, _PRINTABLE + " "))
        for name, value in capture.headers
        if name.lower() not in _HEADERS_LEFT_OUT
    ]
    return StatusAndHeaders(
        f"{capture.status} {responses.get(capture.status, 'Unknown')}",
        [*headers, ("Content-Length", str(len(capture.body)))],
        protocol="HTTP/1.1",
    )
