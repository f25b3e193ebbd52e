"""The files on disk under a source's path, in the order of their names."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.crawlers.files.found import Broken, Found, Unusable
from kpcorpus.crawlers.files.members import File, is_hidden
from kpcorpus.records import Reason


@dataclass(frozen=True, slots=True)
class Saved:
    path: str
    name: str  # within the source
    stamp: tuple[int, ...] = ()  # changes whenever the content does
    error: str | None = None
    is_source: bool = False  # the source's `path` is this very file

    def read(self) -> Iterator[Found]:
        file = File.at(self.name, modified=0)
        try:
            if self.error:
                raise OSError(0, self.error)
            status = Path(self.path).stat()
            if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
                yield Unusable(file.locator, Reason.UNREADABLE, "not a regular file")
                return
            prefix = "" if self.is_source else file.prefix
            with Path(self.path).open("rb") as stream:
                yield from replace(file, modified=status.st_mtime, prefix=prefix).read(stream)
        except OSError as error:
            yield Broken(file.locator, error.strerror or str(error))


def saved_files(root: Path, corpus: Corpus) -> Iterator[Saved]:
    """Links are followed, each folder is read once, and the corpus's own files are left out."""
    own = (corpus.raw, corpus.dataset, corpus.dropped, corpus.folder / SETTINGS_FILE)
    visited = {_identity(path.stat()) for path in own if path.exists()}

    def under(path: str, name: str) -> Iterator[Saved]:
        try:
            status = Path(path).stat()
            if _identity(status) in visited:
                return
            if not stat.S_ISDIR(status.st_mode):
                stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
                yield Saved(path, name or root.name, stamp, is_source=not name)
                return
            visited.add(_identity(status))
            children = sorted(entry.name for entry in os.scandir(path) if not is_hidden(entry.name))
        except OSError as error:
            yield Saved(path, name or root.name, error=error.strerror)
            return
        for child in children:
            yield from under(f"{path}{os.sep}{child}", f"{name}/{child}" if name else child)

    return under(str(root), "")


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
