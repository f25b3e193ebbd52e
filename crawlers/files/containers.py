"""The files of a source, and what each holds: itself, or the members of a tar, zip or WARC."""

import os
import re
import stat
import tarfile
import zipfile
from calendar import timegm
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import product
from pathlib import Path, PurePosixPath
from typing import IO, Self

from kpcorpus.config.sources import NO_COLUMNS, Columns
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.files import streams
from kpcorpus.crawlers.files.streams import (
    Broken,
    DamagedArchiveError,
    Export,
    Found,
    PairedFile,
    Side,
    Unusable,
    Whole,
    too_large,
)
from kpcorpus.crawlers.files.warcs import warc_captures
from kpcorpus.exports import SNIFFED_BYTES, reader_for
from kpcorpus.exports.layouts import names_in
from kpcorpus.limits import MAX_ARCHIVE_DEPTH, MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason
from kpcorpus.text.decoding import is_web_page

_ARCHIVE_NAME = re.compile(r"\.(t[gx]z|(tar|warc)(\.(gz|bz2|xz|zst))?)$", re.IGNORECASE)
_WACZ_MEMBER = re.compile(r"archive/.+\.warc(\.gz)?", re.IGNORECASE)
_ZIP_NAMES = (".zip", ".wacz")
_COMPRESSED = re.compile(r"\.(?:gz|bz2|xz|zst)$", re.IGNORECASE)
_WORD = re.compile(r"[a-z]+", re.IGNORECASE)
_LATEST_TIME = datetime(3000, 1, 1, tzinfo=UTC).timestamp()  # Windows converts none much later


@dataclass(frozen=True, slots=True)
class SavedFile:
    path: str
    locator: str  # its path within the source
    is_source: bool  # the source's `path` is this very file
    modified: float = 0
    stamp: tuple[int, ...] = ()  # changes whenever the content does
    is_regular: bool = False
    error: str | None = None

    def read(self, columns: Columns) -> Iterator[Found]:
        file = File.at(self.locator, self.modified, columns=columns)
        if self.is_source:
            file = replace(file, prefix="")
        if self.error:
            yield Broken(file.locator, self.error, file.prefix)
        elif not self.is_regular:  # opening a pipe would wait for ever
            yield Unusable(file.locator, Reason.UNREADABLE, "not a regular file")
        else:
            try:
                with open(self.path, "rb", SNIFFED_BYTES) as stream:  # noqa: PTH123
                    yield from file.read(stream)
            except OSError as error:
                yield Broken(file.locator, str(error.strerror), file.prefix)


def saved_files(root: Path, corpus: Corpus) -> Iterator[SavedFile]:
    """List a source's files, following links, and leaving out the corpus's own files."""
    own = (corpus.raw, corpus.dataset, corpus.dropped, corpus.folder / SETTINGS_FILE)
    visited = {_identity(path.stat()) for path in own if path.exists()}

    def under(path: str, name: str) -> Iterator[SavedFile]:
        try:
            status = os.stat(path)  # noqa: PTH116  # a `Path` costs more than this call
            if _identity(status) in visited:
                return
            if not stat.S_ISDIR(status.st_mode):
                stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
                facts = status.st_mtime, stamp, stat.S_ISREG(status.st_mode)
                yield SavedFile(path, locator_of(name or root.name), not name, *facts)
                return
            visited.add(_identity(status))
            children = sorted(entry.name for entry in os.scandir(path) if not is_hidden(entry.name))
        except OSError as error:
            yield SavedFile(path, locator_of(name or root.name), not name, error=error.strerror)
            return
        for child in children:
            yield from under(f"{path}{os.sep}{child}", f"{name}/{child}" if name else child)

    return under(str(root), "")


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def is_hidden(name: str) -> bool:
    """True for a name that systems leave among people's files, like .DS_Store or .git."""
    return (name.startswith(".") and name != "..") or name == "__MACOSX"


def locator_of(path: str) -> str:
    return path.encode("utf-8", "backslashreplace").decode()  # a name may be any bytes


def is_archive(name: str) -> bool:
    return bool(_ARCHIVE_NAME.search(name)) or name.lower().endswith(_ZIP_NAMES)


@dataclass(frozen=True)
class File:
    locator: str
    modified: float
    prefix: str  # of the locators of its members
    depth: int = 0
    columns: Columns = NO_COLUMNS

    @classmethod
    def at(cls, path: str, modified: float, depth: int = 0, columns: Columns = NO_COLUMNS) -> Self:
        locator = locator_of(path)
        return cls(locator, modified, f"{locator}/", depth, columns)

    def read(self, stream: IO[bytes]) -> Iterator[Found]:
        try:
            yield from self._contents(stream)
        except streams.READ_ERRORS as error:
            if _ARCHIVE_NAME.search(self.locator) or getattr(error, "errno", None):
                yield self._broken(error)
            else:
                yield Unusable(self.locator, Reason.UNREADABLE, f"damaged or cut short: {error}")

    def _contents(self, stream: IO[bytes]) -> Iterator[Found]:
        head = stream.read(tarfile.BLOCKSIZE)
        if self.depth > MAX_ARCHIVE_DEPTH:
            yield Unusable(self.locator, Reason.TOO_LARGE, "packed too many times over")
        elif is_web_page(head) and not is_archive(self.locator):  # as most files are
            yield self._capture(head, stream)
        elif _is_tar(head):
            yield from self._archive(self._tar_members(streams.rejoined(head, stream)))
        elif decompress := streams.decompressor(head):
            unpacked = decompress(streams.buffered(head, stream))
            yield from replace(self, depth=self.depth + 1)._contents(unpacked)
        elif head.startswith(b"WARC/"):
            yield from self._archive(warc_captures(streams.rejoined(head, stream)))
        elif self.depth == 0 and self.locator.lower().endswith(_ZIP_NAMES):  # a .docx is no archive
            yield from self._archive(self._zip_members(stream))
        elif _ARCHIVE_NAME.search(self.locator):
            yield self._broken("it does not begin as a tar or a WARC does")
        elif side := side_of(self.locator):
            yield PairedFile(self.locator, self._time, side, streams.rejoined(head, stream))
        else:
            yield self.export_or_capture(head, stream)

    def _archive(self, members: Iterator[Found]) -> Iterator[Found]:
        try:
            yield from members
        except streams.READ_ERRORS as error:
            yield self._broken(error)

    def _broken(self, cause: object) -> Broken:
        return Broken(self.locator, f"damaged or cut short: {cause}", self.prefix)

    def export_or_capture(self, head: bytes, rest: IO[bytes]) -> Whole:
        head, stream = streams.peek(head, rest, SNIFFED_BYTES)
        if read := reader_for(head, self.columns):
            return Export(self.locator, self._time, read(stream))
        return self._capture(b"", stream)

    def _capture(self, head: bytes, rest: IO[bytes]) -> Whole:
        body = head + streams.read_up_to(rest, MAX_REPLY_BYTES + 1)
        if len(body) > MAX_REPLY_BYTES:
            return too_large(self.locator)
        return Capture(self.locator, body, self._time)

    @property
    def _time(self) -> datetime:
        return datetime.fromtimestamp(int(min(max(0, self.modified), _LATEST_TIME)), UTC)

    def _member(self, name: str, modified: float) -> "File | None":
        path = PurePosixPath(name.lstrip("/"))
        if any(map(is_hidden, path.parts)):
            return None
        return File.at(f"{self.prefix}{path}", modified, self.depth + 1, self.columns)

    def _tar_members(self, stream: IO[bytes]) -> Iterator[Found]:
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader) as tar:
            while header := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # or it remembers them all
                member = self._member(header.name, header.mtime)
                if member is None or header.isdir():
                    continue
                if header.isfile() and (content := tar.extractfile(header)):
                    yield from member.read(content)
                else:
                    yield Unusable(member.locator, Reason.UNREADABLE, "a link or a special file")
        streams.read_up_to(stream, MAX_REPLY_BYTES)  # a checksum comes last

    def _zip_members(self, stream: IO[bytes]) -> Iterator[Found]:
        try:
            with zipfile.ZipFile(stream) as archive:
                for header in _contents_of(archive):
                    year, month, *rest = header.date_time
                    member = self._member(header.filename, timegm((year, month or 1, *rest)))
                    if member and not header.is_dir():
                        with archive.open(header) as content:
                            yield from member.read(content)
        except Exception as error:  # zipfile meets damage with errors of every kind
            raise DamagedArchiveError(error) from error


def _contents_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """List a zip's members, or only the WARCs of a WACZ, whose other members are indexes."""
    headers = archive.infolist()
    warcs = [header for header in headers if _WACZ_MEMBER.fullmatch(header.filename)]
    return warcs if warcs and "datapackage.json" in archive.namelist() else headers


def _is_tar(head: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(head, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class _StrictHeader(tarfile.TarInfo):
    """A tar header that raises when it is damaged. tarfile would take it for the archive's end."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except (tarfile.HeaderError, ValueError, RecursionError) as error:
            raise DamagedArchiveError(error) from error

    def _proc_member(self, tar: tarfile.TarFile) -> Self:
        if not self.isfile() and self.size > MAX_REPLY_BYTES:  # it would be read into memory
            raise DamagedArchiveError("a header is too large")
        return super()._proc_member(tar)  # type: ignore[misc, no-any-return]


@cache
def _endings_of_sides() -> frozenset[str]:
    lists = product(map(names_in, ("keyphrases", "texts")), ("endings", "words", "line_endings"))
    return frozenset({"txt"}.union(*(names[kind] for names, kind in lists)))


def side_of(path: str, is_plain: bool = False) -> Side | None:
    """Tell by its name which half of a dataset a file is. With `is_plain`, any .txt is a text."""
    *folders, name = _COMPRESSED.sub("", path).split("/")
    stem, _, ending = name.rpartition(".")
    ending = ending.lower()
    if ending not in _endings_of_sides():
        return None
    sides = {False: names_in("keyphrases"), True: names_in("texts")}
    own_folders = {folder for names in sides.values() for folder in names["folders"]}
    documents = "/".join([*(name for name in folders if name.lower() not in own_folders), "*"])
    for is_text, names in sides.items():
        is_in_folder = ending == "txt" and any(one.lower() in names["folders"] for one in folders)
        if stem and (is_in_folder or ending in names["endings"]):
            return Side(documents, stem, is_text)
    for is_text, names in sides.items():
        if ending in (*names["words"], *names["line_endings"]):
            return Side("/".join([*folders, f"{stem}.*"]), "", is_text)
        for word in _WORD.finditer(stem if ending == "txt" else ""):
            if word[0].lower() in names["words"]:
                joint = f"{name[: word.start()]}*{name[word.end() :]}"
                return Side("/".join([*folders, joint]), "", is_text)
    return Side(documents, stem, True) if is_plain and stem and ending == "txt" else None
