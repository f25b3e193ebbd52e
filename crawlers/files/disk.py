"""Bringing a `files` source up to date with what is on disk."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from kpcorpus.config.columns import Columns
from kpcorpus.config.sources import FilesSource
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.context import CrawlContext, LimitReachedError
from kpcorpus.crawlers.files.containers import File, is_hidden
from kpcorpus.crawlers.files.exports import (
    keep_export,
    keep_former_records,
)
from kpcorpus.crawlers.files.streams import Broken, Export, Found, Unusable
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture, Reason

_log = get_logger(__name__)

_READ_IN_FULL = "files"  # a bookmark: the fingerprint of the files when they were last all read


@dataclass(frozen=True, slots=True)
class SavedFile:
    path: str
    name: str  # within the source
    is_source: bool  # the source's `path` is this very file
    modified: float = 0
    stamp: tuple[int, ...] = ()  # changes whenever the content does
    error: str | None = None

    @property
    def locator(self) -> str:
        return File.at(self.name, self.modified).locator

    def read(self, columns: Columns) -> Iterator[Found]:
        file = File.at(self.name, self.modified, columns=columns)
        if self.is_source:
            file = replace(file, prefix="")
        if self.error:
            yield Broken(file.locator, self.error, file.prefix)
        elif not Path(self.path).is_file():  # opening a pipe would wait for ever
            yield Unusable(file.locator, Reason.UNREADABLE, "not a regular file")
        else:
            try:
                with Path(self.path).open("rb") as stream:
                    yield from file.read(stream)
            except OSError as error:
                yield Broken(file.locator, str(error.strerror), file.prefix)


def read_files(source: FilesSource, context: CrawlContext) -> None:
    root = context.corpus.resolve(source.path)
    if not root.exists():
        raise UsageError(f"{root} does not exist. `path` is relative to corpus.toml.")
    saved = list(_saved_files(root, context.corpus))
    if not saved:
        raise KpcorpusError(f"{root} holds no files.")
    fingerprint = _fingerprint(root, saved, source.columns)
    if fingerprint == context.recorder.bookmark(_READ_IN_FULL) and not context.full:
        _log.info("%s: skipped, since no file's size or time has changed", source.name)
        return
    context.recorder.set_bookmark(_READ_IN_FULL, None)
    try:
        _record(saved, source.columns, context)
    except LimitReachedError:
        context.stopped_at_limit()
        return
    is_settled = context.losses.drop_unlisted(context.recorder.crawl)
    if is_settled and not context.recorder.outcomes["failed"]:
        context.recorder.set_bookmark(_READ_IN_FULL, fingerprint)


def _fingerprint(root: Path, saved: list[SavedFile], columns: Columns) -> str:
    digest = hashlib.sha256(bytes(root) + ascii(columns.named).encode())
    for file in saved:
        digest.update(ascii((file.name, file.stamp)).encode())
    return digest.hexdigest()


def _record(saved: list[SavedFile], columns: Columns, context: CrawlContext) -> None:
    recorder = context.recorder
    stamps = {file.locator: ascii((file.stamp, columns.named)) for file in saved}
    for origin, found in _current_contents(saved, columns, context):
        context.require_room()
        match found:
            case Export():
                keep_export(found, columns, context, stamps.get(found.locator))
            case Broken():
                recorder.fail(found.locator, found.error)
                # What it may hide is not deleted: its files, and the URLs from its WARCs.
                recorder.still_listed_under(found.prefix)
                recorder.still_listed_from(origin)
            case Capture() if found.url:
                recorder.keep(found, version=origin)
            case _ if keep_former_records(recorder, found.locator, _why_no_export(found)):
                pass
            case Capture():
                recorder.keep(found)
            case Unusable():
                recorder.refuse(found.locator, found.reason, found.error)


def _why_no_export(found: Capture | Unusable) -> str:
    if isinstance(found, Unusable):
        return found.error
    return "it no longer holds records" if found.body.strip() else "it is empty"


def _current_contents(
    saved: list[SavedFile], columns: Columns, context: CrawlContext
) -> Iterator[tuple[str, Found]]:
    """Of a URL's captures in WARCs, the latest one counts, and a page goes before an error.

    One that would replace a stored capture waits for a second reading, since the stored one may
    yet turn up and be the better.
    """
    best: dict[str, tuple[bool, datetime]] = {}
    waiting: dict[str, int] = {}  # by locator, its index among the contents
    for index, (origin, found) in enumerate(_contents(saved, columns, context)):
        if isinstance(found, Capture) and found.url:
            rank = found.status == 200, found.captured_at
            if rank < best.get(found.locator, rank):
                continue
            best[found.locator] = rank
            if context.recorder.would_replace(found):
                waiting[found.locator] = index
                continue
            waiting.pop(found.locator, None)
        if not (isinstance(found, Unusable) and found.locator in best):
            yield origin, found
    for index, (origin, found) in enumerate(_contents(saved, columns, context) if waiting else ()):
        if waiting.get(found.locator) == index:
            yield origin, found


def _contents(
    saved: list[SavedFile], columns: Columns, context: CrawlContext
) -> Iterator[tuple[str, Found]]:
    """Everything found, with the file on disk that holds it."""
    done = 0
    for files_read, file in enumerate(saved):
        origin = file.locator
        for found in file.read(columns):
            yield origin, found
            done = max(done + 1, context.recorder.outcomes.total())
            context.advance(
                done, len(saved) if done <= files_read + 1 else None
            )  # archives hold more


def _saved_files(root: Path, corpus: Corpus) -> Iterator[SavedFile]:
    """Links are followed, each folder is read once, and the corpus's own files are left out."""
    own = (corpus.raw, corpus.dataset, corpus.dropped, corpus.folder / SETTINGS_FILE)
    visited = {_identity(path.stat()) for path in own if path.exists()}

    def under(path: str, name: str) -> Iterator[SavedFile]:
        try:
            status = Path(path).stat()
            if _identity(status) in visited:
                return
            if not stat.S_ISDIR(status.st_mode):
                stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
                yield SavedFile(path, name or root.name, not name, status.st_mtime, stamp)
                return
            visited.add(_identity(status))
            children = sorted(entry.name for entry in os.scandir(path) if not is_hidden(entry.name))
        except OSError as error:
            yield SavedFile(path, name or root.name, not name, error=error.strerror)
            return
        for child in children:
            yield from under(f"{path}{os.sep}{child}", f"{name}/{child}" if name else child)

    return under(str(root), "")


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
