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
    if _record(saved, job):
        job.recorder.delete_unlisted(job.recorder.crawl)
        job.recorder.set_bookmark(_READ_IN_FULL, fingerprint)


def _fingerprint(root: Path, saved: list[Saved]) -> str:
    digest = hashlib.sha256(bytes(root))
    for file in saved:
        digest.update(ascii((file.name, file.stamp)).encode())
    return digest.hexdigest()


def _record(saved: list[Saved], job: Job) -> bool:
    """Record what the files hold, and tell whether that was everything."""
    recorder, whole = job.recorder, True
    best: dict[str, tuple[bool, datetime]] = {}
    for found in _contents(saved, job):
        if recorder.outcomes["new"] + recorder.outcomes["changed"] == job.limit:
            job.stopped_at_limit()
            return False
        match found:
            case Capture() if found.url is None or _is_best_yet(found, best):
                recorder.keep(found)
            case Unusable() if found.locator not in best:
                recorder.refuse(found.locator, found.reason, found.error)
            case Broken():
                recorder.fail(found.locator, found.error)
                whole = False
    return whole


def _contents(saved: list[Saved], job: Job) -> Iterator[Found]:
    done, total = 0, len(saved)
    for file in saved:
        for index, found in enumerate(file.read()):
            yield found
            done, total = done + 1, total + bool(index)  # an archive turns out to hold more
            job.advance(done, total if total == len(saved) else None)


def _is_best_yet(capture: Capture, best: dict[str, tuple[bool, datetime]]) -> bool:
    """Of a URL's captures in WARCs, the latest one counts, and a page goes before an error."""
    rank = capture.status == 200, capture.captured_at
    best[capture.locator] = max(rank, best.get(capture.locator, rank))
    return best[capture.locator] == rank
