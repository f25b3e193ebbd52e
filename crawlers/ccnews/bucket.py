"""Common Crawl's server: the files of a month, and any range of a file's bytes."""

import gzip
import re
from contextlib import suppress
from io import BytesIO

from kpcorpus.config.sources import CcnewsSource
from kpcorpus.crawlers.ccnews.locations import FILE, Location, folder_of
from kpcorpus.crawlers.files.streams import DECOMPRESSION_ERRORS
from kpcorpus.crawlers.http.failures import HostDownError, RefusedError, UnavailableError
from kpcorpus.crawlers.http.fetcher import Fetcher
from kpcorpus.crawlers.http.hosts import is_transient
from kpcorpus.errors import KpcorpusError
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture

_log = get_logger(__name__)

_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_LONGEST_LIST = 2**22  # bytes
_ROUNDS = 5  # of the fetcher's own attempts, since this server is often overloaded for a minute


class MissingFileError(UnavailableError):
    pass


class Bucket:
    def __init__(self, source: CcnewsSource, web: Fetcher) -> None:
        self._source = source
        self._web = web

    async def files_of(self, month: str) -> list[str]:
        listing = f"{folder_of(month)}/warc.paths.gz"
        body = (await self._get(listing)).body
        with suppress(*DECOMPRESSION_ERRORS), gzip.open(BytesIO(body)) as inflated:
            body = inflated.read(_LONGEST_LIST)  # unless the server has inflated it already
        files = body.decode(errors="replace").split()
        if not all(re.fullmatch(FILE + r"\.gz", file, re.ASCII) for file in files):
            raise UnavailableError(f"{listing} is not a list of WARC files")
        return sorted(set(files))

    async def read(self, file: str, offset: int, length: int) -> tuple[bytes, int]:
        """Some or all of these bytes, and the size of the file."""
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
        url = f"{self._source.url.rstrip('/')}/{file}"
        for round_ in range(_ROUNDS):
            self._web.host(url).pause(self._source.delay * (5**round_ - 1))
            try:
                reply = await self._web.fetch(url, headers=headers)
            except HostDownError:
                raise
            except UnavailableError as error:
                why = str(error)
            else:
                if reply.status in (200, 206):
                    return reply
                why = f"HTTP {reply.status}"
                if not is_transient(reply):
                    raise MissingFileError(f"{file} is not there ({why})")
            _log.info("%s: %s, in round %d of %d", url, why, round_ + 1, _ROUNDS)
        raise UnavailableError(f"The server keeps failing on {file}: {why}")
