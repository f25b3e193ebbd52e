"""The crawl: each file of the months is read once, and the pages of the chosen hosts are kept.

A page's locator is its address, as in any WARC, and its version is its `Location`.
"""

import asyncio
import csv
import gzip
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from statistics import mean
from typing import IO, Any, cast

from rich.filesize import decimal

from kpcorpus.config.sources import CcnewsSource, this_month
from kpcorpus.crawlers.ccnews.bucket import Bucket, Location, MissingFileError, folder_of
from kpcorpus.crawlers.ccnews.members import Member, members_in
from kpcorpus.crawlers.files.streams import DECOMPRESSION_ERRORS, DamagedArchiveError, Unusable
from kpcorpus.crawlers.files.warcs import warc_captures
from kpcorpus.crawlers.spider import Spider
from kpcorpus.errors import UsageError
from kpcorpus.records import Capture, Reason
from kpcorpus.text.decoding import text_stream
from kpcorpus.wording import counted

PART_BYTES = 8 * 2**20  # asked for at once
_FILES_SIZED = 5  # for the estimate
_DONE = -1  # as a file's offset
_EDITS_FOLLOWED = "edits followed"  # a bookmark, beside one for each month: a crawl's number


@dataclass(frozen=True)
class _Unread:
    month: str
    file: str
    offset: int


class CcnewsSpider(Spider[CcnewsSource]):
    @cached_property
    def bucket(self) -> Bucket:
        return Bucket(self.source, self.web)

    async def run(self) -> None:
        if self.source.records:
            await self._fetch_listed(self.source.records)
            return
        self._follow_edits()
        unread = [file for month in self.source.months() for file in await self._unread_in(month)]
        await self._announce(unread)
        for done, file in enumerate(unread):
            self.context.advance(done, len(unread), "Reading the files of")
            try:
                await self._read(file)
            except MissingFileError as error:
                self.context.incomplete(f"{error}.")
            if self.context.was_limited:
                return
        self.context.advance(len(unread), len(unread), "Reading the files of")

    def _follow_edits(self) -> None:
        """Have the files read again if more pages are wanted, and drop the unwanted months."""
        wanted, edits = self.source.months(), self.context.edits
        if news := edits.since(self.recorder.bookmark(_EDITS_FOLLOWED) or 0):
            is_wider = any(self._wants_more_than(edit.former) for edit in news)
            for month in self.source.model_copy(update={"from_": None, "to": None}).months():
                if self.recorder.bookmark(month) and (is_wider or month not in wanted):
                    self.recorder.set_bookmark(month, None)
            self.recorder.set_bookmark(_EDITS_FOLLOWED, self.recorder.crawl)
        if edits.unconfirmed({"from_", "to"}):
            folders = ", ".join(f"'{folder_of(month)}'" for month in wanted)
            folder = f"substr(version, 1, {len(folder_of(this_month()))})"
            self.judge.drop_unlisted(self.recorder.crawl, f"{folder} NOT IN ({folders})")

    def _wants_more_than(self, former: dict[str, Any]) -> bool:
        hosts, had_hosts = self.source.hosts, former.get("hosts")
        has_new_host = had_hosts and not (hosts and set(hosts) <= set(had_hosts))
        return bool(has_new_host or former.get("include_urls") or former.get("exclude_urls"))

    async def _unread_in(self, month: str) -> list[_Unread]:
        try:
            files = await self.bucket.files_of(month)
        except MissingFileError as error:
            if month < this_month():
                self.context.incomplete(f"Common Crawl has no news of {month}: {error}.")
            return []
        offsets = self.recorder.bookmark(month) or {}
        unread = (_Unread(month, file, offsets.get(file, 0)) for file in files)
        return [file for file in unread if file.offset != _DONE]

    async def _announce(self, unread: list[_Unread]) -> None:
        sizes = []
        for file in unread[:: len(unread) // _FILES_SIZED + 1]:
            with suppress(MissingFileError):
                sizes.append((await self.bucket.read(file.file, 0, 1))[1])
        if sizes:
            total = int(mean(sizes) * len(unread)) - sum(file.offset for file in unread)
            files = counted(len(unread), "file")
            self.context.note(f"About {decimal(max(total, 0))} to download, in {files}.")

    async def _read(self, unread: _Unread) -> None:
        """Read a file part by part. A record that spans two parts is carried over."""
        file, offset, data = unread.file, unread.offset, b""
        while offset != _DONE:
            part, size = await self.bucket.read(file, offset + len(data), PART_BYTES)
            data, start = data + part, offset
            is_last = start + len(data) >= size
            for member in await asyncio.to_thread(members_in, data, start, is_last=is_last):
                if self._is_at_limit():
                    self.context.stopped_at_limit()
                    break
                await self._take(member, file, data, start)
                offset = member.offset + member.length
            data = data[offset - start :]
            offset = _DONE if offset >= size else offset
            offsets = self.recorder.bookmark(unread.month) or {}
            self.recorder.set_bookmark(unread.month, offsets | {file: offset})
            if self.context.was_limited:
                return

    async def _take(self, member: Member, file: str, data: bytes, start: int) -> None:
        location = Location(file, member.offset, member.length)
        if member.is_damaged:
            self.context.note(f"{file} is damaged. Whatever page was in the damaged part is lost.")
            self.recorder.refuse(
                str(location), Reason.UNREADABLE, "this part of the file is damaged"
            )
        elif member.url and self.source.wants(member.url):
            known = self.recorder.entry(member.url)
            stored = Location.parse(known.version) if known and known.captured else None
            if stored is None or stored < location:
                record = data[member.offset - start : member.offset - start + member.length]
                await self._keep(member.url, location, record)

    async def _keep(
        self, url: str, location: Location, record: bytes, key: str | None = None
    ) -> None:
        """Store a page. It replaces an earlier copy, unless it is an error or cannot be read."""
        found = await asyncio.to_thread(_page_in, record, url)
        known = self.recorder.entry(url)
        has_copy = known is not None and known.captured
        if isinstance(found, Capture) and (found.status == 200 or not has_copy):
            self.recorder.keep(found, key, str(location))
        elif isinstance(found, Unusable) and not has_copy:
            self.recorder.refuse(url, found.reason, found.error, key)

    def _is_at_limit(self) -> bool:
        return (
            self.context.limit is not None and self.recorder.outcomes.total() >= self.context.limit
        )

    async def _fetch_listed(self, name: str) -> None:
        listed = list(self._listed(name))
        for done, (url, key, location) in enumerate(listed):
            self.context.advance(done, len(listed))
            known = self.recorder.entry(url)
            if known and known.captured and known.version == str(location):
                self.recorder.still_listed(url, key)
            elif self._is_at_limit():
                self.context.stopped_at_limit()
                return
            else:
                try:
                    await self._keep(url, location, await self.bucket.record(location), key)
                except MissingFileError as error:
                    self.recorder.fail(url, str(error), key)
        self.judge.drop_unlisted(self.recorder.crawl)

    def _listed(self, name: str) -> Iterator[tuple[str, str | None, Location]]:
        path = self.context.corpus.resolve(name)
        with path.open("rb") as file, text_stream(file) as lines:
            for number, line in enumerate(csv.DictReader(lines, delimiter="\t"), start=2):
                location = Location.parse(line.get("locator"))
                if not (location and line.get("url")):
                    raise UsageError(
                        f"{path}, line {number}: expected the columns `url` and `locator`, "
                        "which is file:offset:length."
                    )
                yield line["url"], line.get("id") or None, location


def _page_in(record: bytes, url: str) -> Capture | Unusable:
    try:
        with gzip.open(BytesIO(record)) as stream:
            found = next(warc_captures(cast("IO[bytes]", stream)), None)
    except (DamagedArchiveError, *DECOMPRESSION_ERRORS) as error:
        return Unusable(url, Reason.UNREADABLE, f"its record is damaged: {error}")
    if not isinstance(found, Capture | Unusable) or found.locator != url:
        return Unusable(url, Reason.UNREADABLE, "the record at its place is of another page")
    return found
