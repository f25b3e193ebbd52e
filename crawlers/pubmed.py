"""The source `pubmed`: its yearly baseline and daily updates, each file once and checked."""

import asyncio
import hashlib
import re
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from tempfile import TemporaryFile
from typing import IO

from rich.filesize import decimal

from kpcorpus.config.sources import NO_COLUMNS, PubmedSource
from kpcorpus.crawlers.context import LimitReachedError
from kpcorpus.crawlers.files.containers import File
from kpcorpus.crawlers.files.exports import ExportedFile
from kpcorpus.crawlers.files.streams import Export
from kpcorpus.crawlers.http.failures import UnavailableError
from kpcorpus.crawlers.spider import Spider
from kpcorpus.exports.identity import FILE_NAME
from kpcorpus.logs import get_logger

_log = get_logger(__name__)

PIECE_BYTES = 32 * 2**20  # a file may be larger than a reply may
_USUAL_FILE_BYTES = 35 * 2**20  # where the listing gives no sizes
_MAX_FILE_BYTES = 2**30
_DISK_PER_BYTE = 3.5  # raw/, the cache, and the dataset, which a build holds twice
_MAX_FAILURES_IN_A_ROW = 3
_LISTED = re.compile(rf"""href=["'][^"']*?({FILE_NAME.pattern})["'].*""", re.IGNORECASE)
_SIZE = re.compile(r"\d\d:\d\d\s+([\d.]+)([KMG]?)\s*$")
_CHECKSUM = re.compile(rb"\b[0-9a-f]{32}\b")
_FILES, _SWEPT = "files", "swept"  # bookmarks: each stored file's checksum, and when all were asked


class _BadFileError(Exception):
    """One file could not be had as it should be. The others still may."""


@dataclass(frozen=True, order=True)
class _ListedFile:
    year: str
    number: int
    name: str
    folder: str
    size: int


class PubmedSpider(Spider[PubmedSource]):
    async def run(self) -> None:
        files = await self._listed_files()
        stored: dict[str, str] = self.recorder.bookmark(_FILES) or {}
        missing = [file for file in files if file.name not in stored]
        if missing:
            self._say_disk_needed(missing)
        is_sweep = self._is_sweep_due()
        try:
            is_whole = await self._store_all(files if is_sweep else missing, stored)
        except LimitReachedError:
            self.context.stopped_at_limit()
            return
        if is_whole and is_sweep:
            self.recorder.set_bookmark(_SWEPT, datetime.now(UTC).isoformat())
        if is_whole and _is_whole_year(files):
            self._retire_years_before(files[0].year, stored)

    async def _listed_files(self) -> list[_ListedFile]:
        """List the latest baseline and its updates, in the order in which they apply."""
        baseline, updates = await self._listing("baseline"), await self._listing("updatefiles")
        if not baseline:
            raise UnavailableError(f"{self._address('baseline')} lists none of PubMed's files.")
        year = max(file.year for file in baseline)
        return sorted(file for file in {*baseline, *updates} if file.year == year)

    async def _listing(self, folder: str) -> list[_ListedFile]:
        reply = await self.web.fetch(self._address(folder))
        if reply.status != 200:
            raise UnavailableError(f"{reply.locator} answers with HTTP {reply.status}.")
        rows = re.split(r"(?i)(?=<a\s)", reply.body.decode(errors="replace"))
        found = (listed for row in rows if (listed := _LISTED.search(row)))
        return [
            _ListedFile(listed[2][:2], int(listed[2][3:]), listed[1], folder, _size_in(listed[0]))
            for listed in found
        ]

    def _say_disk_needed(self, files: list[_ListedFile]) -> None:
        download = sum(file.size for file in files)
        free = shutil.disk_usage(self.context.corpus.folder).free
        needed = int(download * _DISK_PER_BYTE)
        self.context.note(
            f"{len(files):,} files to fetch, about {decimal(download)}. With the build they need "
            f"about {decimal(needed)} of disk, and {'only ' * (free < needed)}{decimal(free)} "
            "is free."
        )

    def _is_sweep_due(self) -> bool:
        swept = self.recorder.bookmark(_SWEPT)
        if self.context.full or not swept:
            return True
        return self.context.is_overdue(datetime.fromisoformat(swept), self.source.sweep_days)

    async def _store_all(self, files: list[_ListedFile], stored: dict[str, str]) -> bool:
        """Store files, and tell whether all succeeded. The build puts them in order anyway."""
        failures = in_a_row = 0
        for done, file in enumerate(files, start=1):
            try:
                await self._store(file, stored)
                in_a_row = 0
            except _BadFileError as error:
                self.recorder.fail(file.name, str(error))
                failures, in_a_row = failures + 1, in_a_row + 1
                if in_a_row == _MAX_FAILURES_IN_A_ROW:
                    raise UnavailableError(f"Stopped at {file.name}: {error}") from None
            self.context.advance(done, len(files))
        if failures:
            self.context.incomplete(f"{failures:,} of PubMed's files will be asked for again.")
        return not failures

    async def _store(self, file: _ListedFile, stored: dict[str, str]) -> None:
        address = self._address(file.folder) + file.name
        checksum = await self._checksum(address)
        if stored.get(file.name) != checksum:
            with TemporaryFile(dir=self.context.corpus.folder) as copy:
                await self._download(address, copy)
                copy.seek(0)
                if hashlib.file_digest(copy, "md5").hexdigest() != checksum:
                    raise _BadFileError("its checksum is not the one that PubMed gives")
                copy.seek(0)
                await self._keep_records(file.name, copy)
            stored[file.name] = checksum
            self.recorder.set_bookmark(_FILES, stored)
        self.recorder.delete(file.name)  # the note of an earlier failure

    async def _checksum(self, address: str) -> str:
        reply = await self.web.fetch(f"{address}.md5")
        if reply.status != 200 or not (found := _CHECKSUM.search(reply.body.lower())):
            raise _BadFileError(f"its checksum is missing (HTTP {reply.status})")
        return found[0].decode()

    async def _download(self, address: str, copy: IO[bytes]) -> None:
        while (start := copy.tell()) < _MAX_FILE_BYTES:
            wanted = {"Range": f"bytes={start}-{start + PIECE_BYTES - 1}"}
            reply = await self.web.fetch(address, headers=wanted)
            if reply.status == 200:  # a server may ignore the range
                copy.truncate(copy.seek(0))
            elif reply.status != 206:
                raise _BadFileError(f"HTTP {reply.status}")
            copy.write(reply.body)
            size = (reply.header("Content-Range") or "").rpartition("/")[2]
            if not (reply.body and size.isdecimal() and copy.tell() < int(size)):
                return

    async def _keep_records(self, name: str, copy: IO[bytes]) -> None:
        found = File.at(name, datetime.now(UTC).timestamp()).read(copy)
        if not isinstance(export := next(found), Export):
            raise _BadFileError("it is not PubMed XML")
        file = ExportedFile(export, NO_COLUMNS, self.context)
        for _ in file.keep_batches():
            await asyncio.sleep(0)  # other sources share this thread
        if file.damage:
            raise _BadFileError(file.damage)
        self.recorder.delete_unlisted_under(f"{name}/")

    def _retire_years_before(self, year: str, stored: dict[str, str]) -> None:
        """Delete the records of earlier years, since a whole baseline has all current ones."""
        current = f"pubmed{year}n"
        for prefix in {name[: len(current)] for name in stored if name < current}:
            _log.info("%s: the files %s* give way to %s*", self.source.name, prefix, current)
            self.recorder.delete_unlisted_under(prefix)
        self.recorder.set_bookmark(
            _FILES, {name: stored[name] for name in stored if name > current}
        )

    def _address(self, folder: str) -> str:
        return f"{self.source.url.rstrip('/')}/{folder}/"


def _is_whole_year(files: list[_ListedFile]) -> bool:
    """True if the baseline is complete, as it is once the first update follows its last file."""
    has_no_gap = [file.number for file in files] == list(range(1, len(files) + 1))
    return has_no_gap and files[-1].folder != files[0].folder


def _size_in(row: str) -> int:
    size = _SIZE.search(re.sub(r"<[^<>]*>|&nbsp;", " ", row))
    return int(float(size[1]) * 1024 ** " KMG".index(size[2] or " ")) if size else _USUAL_FILE_BYTES
