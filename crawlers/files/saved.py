"""The files on disk that a `files` source names."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kpcorpus.config.sources import Columns
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.files.containers import File, is_hidden, locator_of
from kpcorpus.crawlers.files.streams import Broken, Found, Unusable
from kpcorpus.exports import SNIFFED_BYTES
from kpcorpus.records import Reason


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
    """Links are followed, each folder is read once, and the corpus's own files are left out."""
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
