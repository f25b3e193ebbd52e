"""Bringing a `files` source up to date with what is on disk."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from kpcorpus.crawlers.files.folders import Saved, saved_files
from kpcorpus.crawlers.files.found import Broken, Found, Unusable
from kpcorpus.crawlers.job import Job
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.records import Capture
from kpcorpus.sources import FilesSource

_READ_IN_FULL = "files"  # a bookmark: the fingerprint of the files when they were last all read


def read_files(source: FilesSource, job: Job) -> None:
    root = job.corpus.resolve(source.path)
    if not root.exists():
        raise UsageError(f"{root} does not exist. `path` is relative to corpus.toml.")
    saved = list(saved_files(root, job.corpus))
    if not saved:
        raise KpcorpusError(f"{root} holds no files.")
    fingerprint = _fingerprint(root, saved)
    if fingerprint == job.recorder.bookmark(_READ_IN_FULL) and not job.full:
        return
    job.recorder.set_bookmark(_READ_IN_FULL, None)
    if not _record(saved, job):
        job.stopped_at_limit()
        return
    job.recorder.delete_unlisted(job.recorder.crawl)
    if not job.recorder.outcomes["failed"]:
        job.recorder.set_bookmark(_READ_IN_FULL, fingerprint)


def _fingerprint(root: Path, saved: list[Saved]) -> str:
    digest = hashlib.sha256(bytes(root))
    for file in saved:
        digest.update(ascii((file.name, file.stamp)).encode())
    return digest.hexdigest()


def _record(saved: list[Saved], job: Job) -> bool:
    """Record what the files hold, and tell whether that was done within the limit."""
    recorder = job.recorder
    best: dict[str, tuple[bool, datetime]] = {}
    for found in _contents(saved, job):
        if recorder.outcomes["new"] + recorder.outcomes["changed"] == job.limit:
            return False
        match found:
            case Capture() if found.url is None or _is_best_yet(found, best):
                recorder.keep(found)
            case Unusable() if found.locator not in best:
                recorder.refuse(found.locator, found.reason, found.error)
            case Broken():
                recorder.fail(found.locator, found.error)
                # What it may hide is not deleted. Any URL may be from a WARC inside it.
                for prefix in (found.prefix, "http://", "https://"):
                    recorder.still_listed_under(prefix)
    return True


def _contents(saved: list[Saved], job: Job) -> Iterator[Found]:
    done = 0
    for files_read, file in enumerate(saved):
        for found in file.read():
            yield found
            done += 1
            job.advance(done, len(saved) if done <= files_read + 1 else None)  # archives hold more


def _is_best_yet(capture: Capture, best: dict[str, tuple[bool, datetime]]) -> bool:
    """Of a URL's captures in WARCs, the latest one counts, and a page goes before an error."""
    rank = capture.status == 200, capture.captured_at
    best[capture.locator] = max(rank, best.get(capture.locator, rank))
    return best[capture.locator] == rank
