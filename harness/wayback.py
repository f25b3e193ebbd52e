"""A stand-in for the Wayback Machine on loopback: playback with jumps, and CDX with paging.

It follows the CDX server's README and recorded replies. It has never met the real archive.
"""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime

from harness.server import Reply, redirect, serve

CDX_PATH = "/cdx/search/cdx"
_FIELDS = "urlkey,timestamp,original,mimetype,statuscode,digest,length"


@dataclass
class Archived:
    url: str
    time: str
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    revisit: bool = False

    def __post_init__(self):
        self.body = self.body.encode() if isinstance(self.body, str) else self.body

    @property
    def moment(self):
        return _moment(self.time)

    @property
    def row(self):
        return {
            "urlkey": _key(self.url),
            "timestamp": self.time,
            "original": self.url,
            "mimetype": "warc/revisit"
            if self.revisit
            else self.headers.get("Content-Type", "text/html"),
            "statuscode": "-" if self.revisit else str(self.status),
            "digest": "A" * 32,
            "length": str(len(self.body)),
        }


class Wayback:
    """`interfere` sees each request first, and may answer in the archive's place."""

    def __init__(self, captures, rows_a_page):
        self.captures = list(captures)
        self.rows_a_page = rows_a_page
        self.interfere = lambda request: None
        self.site = None

    @property
    def url(self):
        return self.site.url

    @property
    def played(self):
        return [path for path in self.site.paths if path.startswith("/web/")]

    @property
    def searches(self):
        return [request for request in self.site.requests if request.path == CDX_PATH]

    def __call__(self, request):
        if reply := self.interfere(request):
            return reply
        if request.path == CDX_PATH:
            return self._search(request.query)
        playback = re.fullmatch(r"/web/(\d{14})id_/(.+)", request.target)
        return self._play(*playback.groups()) if playback else None

    def _play(self, time, url):
        held = [capture for capture in self.captures if _key(capture.url) == _key(url)]
        if not held:
            return None
        capture = min(held, key=lambda capture: abs(capture.moment - _moment(time)))
        if capture.time != time:
            return redirect(f"{self.url}/web/{capture.time}id_/{capture.url}")
        memento = {"Memento-Datetime": format_datetime(capture.moment, usegmt=True)}
        return Reply(capture.body, capture.status, capture.headers | memento)

    def _search(self, query):
        rows = sorted(
            (capture.row for capture in self.captures if _matches(capture, query)),
            key=lambda row: (row["urlkey"], row["timestamp"]),
        )
        fields = query.get("fl", _FIELDS).split(",")
        start = int(query.get("resumeKey", "key+0").removeprefix("key+").removeprefix("key "))
        end = start + min(int(query.get("limit", self.rows_a_page)), self.rows_a_page)
        lines = [[row[name] for name in fields] for row in rows[start:end]]
        if end < len(rows) and query.get("showResumeKey") == "true" and "urlkey" in fields:
            lines += [[], [f"key+{end}"]]
        if query.get("output") == "json":
            return Reply(json.dumps([fields, *lines] if lines else []))
        return Reply("".join(" ".join(line) + "\n" for line in lines) or "\n")


@contextmanager
def serve_wayback(*captures, rows_a_page=1000):
    archive = Wayback(captures, rows_a_page)
    with serve(archive) as archive.site:
        yield archive


def _matches(capture, query):
    key, wanted = _key(capture.url), _key(query["url"])
    last = query.get("to", "9")
    return (
        (key.startswith(wanted) if query.get("matchType") == "prefix" else key == wanted)
        and query.get("from", "") <= capture.time
        and capture.time[: len(last)] <= last
    )


def _key(url):
    return re.sub(r"^(https?://)?(www\.)?|:80(?=/)|/$", "", url).lower()


def _moment(time):
    return datetime.strptime(time, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
