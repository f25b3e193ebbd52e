"""Common Crawl's server: the files of a month, and any range of a file's bytes."""

import gzip
import re
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from kpcorpus.config.sources import CcnewsSource
from kpcorpus.crawlers.files.streams import DECOMPRESSION_ERRORS
from kpcorpus.crawlers.http.failures import RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import GONE
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture

_FILE = r"(?!.*\.\.)\w[\w./-]*"
_LOCATION = re.compile(rf"({_FILE}):(\d{{1,12}}):([1-9]\d{{0,8}})", re.ASCII)
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_LONGEST_LIST = 2**22  # bytes
_ATTEMPTS = 10  # which last 100 s at the default `delay`: this server is often overloaded so long
_RATE_LIMIT, _BEYOND_THE_END = 403, 416


class Location(NamedTuple):
    """The place of a WARC record. Locations sort by time, since files are named by it."""

    file: str
    offset: int
    length: int

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}:{self.length}"

    @classmethod
    def parse(cls, text: str | None) -> "Location | None":
        found = _LOCATION.fullmatch(text or "")
        return cls(found[1], int(found[2]), int(found[3])) if found else None


def folder_of(month: str) -> str:
    """Give the server's folder for a month such as "2026-01"."""
    return f"crawl-data/CC-NEWS/{month.replace('-', '/')}"


class MissingFileError(UnavailableError):
    """The server says that a file, or a part of one, is not there."""


class Bucket:
    def __init__(self, source: CcnewsSource, web: Fetcher) -> None:
        self._url = source.url.rstrip("/")
        self._web = web
        self._host = web.host(source.url)
        self._host.attempts = _ATTEMPTS

    async def files_of(self, month: str) -> list[str]:
        listing = f"{folder_of(month)}/warc.paths.gz"
        body = (await self._get(listing)).body
        with suppress(*DECOMPRESSION_ERRORS), gzip.open(BytesIO(body)) as inflated:
            body = inflated.read(_LONGEST_LIST)  # unless the server has inflated it already
        files = body.decode(errors="replace").split()
        if not all(re.fullmatch(_FILE + r"\.gz", file, re.ASCII) for file in files):
            raise UnavailableError(f"{listing} is not a list of WARC files")
        return sorted(set(files))

    async def read(self, file: str, offset: int, length: int) -> tuple[bytes, int]:
        """Fetch a range of a file, or the start of that range, and give the file's size too."""
        wanted = {"Range": f"bytes={offset}-{offset + length - 1}", "Accept-Encoding": "identity"}
        try:
            reply = await self._get(file, wanted)
        except RefusedError as error:
            raise KpcorpusError(f"A part of {file} cannot be fetched. {error}") from None
        if reply.status == 200:  # a server that knows no ranges, and a file that is small enough
            return reply.body[offset : offset + length], len(reply.body)
        sent = _CONTENT_RANGE.fullmatch(reply.header("Content-Range") or "")
        if not sent or int(sent[1]) != offset or not reply.body:
            raise UnavailableError(f"the server sent another part of {file} than was asked for")
        return reply.body[:length], int(sent[2])

    async def record(self, location: Location) -> bytes:
        file, offset, length = location
        if length > MAX_REPLY_BYTES:
            raise MissingFileError(f"its record is over the limit of {MAX_REPLY_BYTES >> 20} MiB")
        data = b""
        while len(data) < length:
            part, size = await self.read(file, offset + len(data), length - len(data))
            if offset + length > size:
                raise MissingFileError(f"{file} has only {size:,} bytes")
            data += part
        return data

    async def _get(self, file: str, headers: dict[str, str] | None = None) -> Capture:
        reply = await self._web.fetch(f"{self._url}/{file}", headers=headers)
        if reply.status in (200, 206):
            return reply
        if reply.status in (*GONE, _BEYOND_THE_END):
            raise MissingFileError(f"{file} is not there (HTTP {reply.status})")
        if reply.status == _RATE_LIMIT:
            raise self._host.give_up(
                f"{self._host.name} answers HTTP 403, by which Common Crawl says that it has had "
                "too many requests. Crawl again in an hour, to go on from here. If it happens "
                "often, raise `delay`."
            )
        raise UnavailableError(f"The server keeps failing on {file}: HTTP {reply.status}")
