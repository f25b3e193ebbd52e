"""Bringing a `files` source up to date with what is on disk."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from kpcorpus.config.sources import Columns, FilesSource
from kpcorpus.crawlers.context import CrawlContext, LimitReachedError
from kpcorpus.crawlers.files.containers import SavedFile, saved_files
from kpcorpus.crawlers.files.datasets import Datasets
from kpcorpus.crawlers.files.exports import (
    keep_export,
    keep_former_records,
)
from kpcorpus.crawlers.files.pairs import paired
from kpcorpus.crawlers.files.streams import Broken, Export, Found, Unusable, Whole
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.logs import get_logger
from kpcorpus.records import Capture
from kpcorpus.store.ledger import CAPTURED

_log = get_logger(__name__)

_READ_IN_FULL = "files"  # a bookmark: the fingerprint of the files when they were last all read


def read_files(source: FilesSource, context: CrawlContext) -> None:
    root = context.corpus.resolve(source.path)
    if not root.exists():
        raise UsageError(f"{root} does not exist. `path` is relative to corpus.toml.")
    saved = list(saved_files(root, context.corpus))
    if not saved:
        raise KpcorpusError(f"{root} holds no files.")
    fingerprint = _fingerprint(root, saved, source.columns)
    if fingerprint == context.recorder.bookmark(_READ_IN_FULL) and not context.full:
        _log.info("%s: skipped, since no file's size or time has changed", source.name)
        return
    context.recorder.set_bookmark(_READ_IN_FULL, None)
    try:
        _record(source, saved, context)
    except LimitReachedError:
        context.stopped_at_limit()
        return
    is_settled = context.judge.drop_unlisted(context.recorder.crawl)
    if is_settled and not context.recorder.outcomes["failed"]:
        context.recorder.set_bookmark(_READ_IN_FULL, fingerprint)


def _fingerprint(root: Path, saved: list[SavedFile], columns: Columns) -> str:
    digest = hashlib.sha256(bytes(root) + ascii(columns.named).encode())
    for file in saved:
        digest.update(ascii((file.locator, file.stamp)).encode())
    return digest.hexdigest()


def _record(source: FilesSource, saved: list[SavedFile], context: CrawlContext) -> None:
    recorder, columns, datasets = context.recorder, source.columns, Datasets(source, saved, context)
    had_records = bool(recorder.select(CAPTURED, limit=1))
    for file, found in _current_contents(saved, columns, context):
        context.require_room()
        match found:
            case _ if datasets.is_repeat(file, found):
                recorder.delete_unlisted_under(found.locator)  # as earlier releases stored it
            case Export():
                is_member = file.locator != found.locator
                stamp = None if is_member else ascii((file.stamp, columns.named))
                keep_export(datasets.labelled(file, found), columns, context, stamp)
            case Broken():
                recorder.fail(found.locator, found.error)
                # What it may hide is not deleted: its files, and the URLs from its WARCs.
                recorder.still_listed_under(found.prefix)
                recorder.still_listed_from(file.locator)
            case Capture() if found.url:
                recorder.keep(found, version=file.locator)
            case _ if had_records and keep_former_records(recorder, found.locator, _fault(found)):
                pass
            case Capture() if had_records and _is_cut(found, context):
                recorder.fail(found.locator, "it is only the beginning of the page that it was")
            case Capture():
                recorder.keep(found)
            case Unusable():
                recorder.refuse(found.locator, found.reason, found.error)


def _is_cut(page: Capture, context: CrawlContext) -> bool:
    """True if a saved page is half copied, or empty, while the whole of it is stored."""
    recorder = context.recorder
    if not recorder.would_replace(page):
        return False
    stored = recorder.capture_of(recorder.entry(page.locator))
    return stored is not None and stored.body.rstrip().startswith(page.body, 0, -1)


def _fault(found: Capture | Unusable) -> str:
    """Say why a file that was an export is none now."""
    if isinstance(found, Unusable):
        return found.error
    return "it no longer holds records" if found.body.strip() else "it is empty"


def _current_contents(
    saved: list[SavedFile], columns: Columns, context: CrawlContext
) -> Iterator[tuple[SavedFile, Whole]]:
    """Give the files' contents, and of a URL's captures in WARCs only the latest good one.

    One that would replace a stored capture waits for a second reading, since the stored one may
    yet turn up and be the better.
    """
    best: dict[str, tuple[bool, datetime]] = {}
    waiting: dict[str, int] = {}  # by locator, its index among the contents
    for index, (file, found) in enumerate(_contents(saved, columns, context)):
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
            yield file, found
    for index, (file, found) in enumerate(_contents(saved, columns, context) if waiting else ()):
        if waiting.get(found.locator) == index:
            yield file, found


def _contents(
    saved: list[SavedFile], columns: Columns, context: CrawlContext
) -> Iterator[tuple[SavedFile, Whole]]:
    """Give everything that is found, with the file on disk that holds it."""
    return paired(_each_file(saved, columns, context), columns)


def _each_file(
    saved: list[SavedFile], columns: Columns, context: CrawlContext
) -> Iterator[tuple[SavedFile, Found]]:
    done = 0
    for files_read, file in enumerate(saved):
        for found in file.read(columns):
            yield file, found
            done = max(done + 1, context.recorder.outcomes.total())
            context.advance(
                done, len(saved) if done <= files_read + 1 else None
            )  # archives hold more
