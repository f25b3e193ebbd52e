"""WARC records as crawlers write them."""

from io import BytesIO

from warcio import StatusAndHeaders, WARCWriter


def response(url, body, headers=(), status="200 OK", date="2026-01-15T08:00:00Z"):
    """One gzip member, so that records can be joined into a file and cut out of it again."""
    file = BytesIO()
    writer = WARCWriter(file, gzip=True)
    payload = body.encode() if isinstance(body, str) else body
    http = StatusAndHeaders(status, [("Content-Type", "text/html"), *headers], protocol="HTTP/1.1")
    record = writer.create_warc_record(
        url, "response", BytesIO(payload), len(payload), "", {"WARC-Date": date}, None, http
    )
    writer.write_record(record)
    return file.getvalue()
