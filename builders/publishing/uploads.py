"""What is to be published, and how it differs from what the Hub has."""

import hashlib
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kpcorpus.builders.publishing.remote import Snapshot, StoredFile
from kpcorpus.hub_repositories import RepositoryKind

Content = Path | bytes


@dataclass(frozen=True)
class Difference:
    added: tuple[str, ...]
    changed: tuple[str, ...]
    deleted: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.deleted)


@dataclass(frozen=True)
class Upload:
    repo: str
    private: bool
    content: Literal["text", "urls", "model"]
    files: Mapping[str, Content]  # by their path in the repository
    # The files of a snapshot that an earlier upload put there. No others are ever deleted.
    earlier_files: Callable[[Snapshot], set[str]]
    message: Callable[[Snapshot], str]  # for the commit that follows a snapshot

    @property
    def kind(self) -> RepositoryKind:
        return "model" if self.content == "model" else "dataset"

    def difference_from(self, snapshot: Snapshot) -> Difference:
        stored, paths = snapshot.files, sorted(self.files)
        shared = (path for path in paths if path in stored)
        return Difference(
            added=tuple(path for path in paths if path not in stored),
            changed=tuple(path for path in shared if not _same(self.files[path], stored[path])),
            deleted=tuple(sorted(self.earlier_files(snapshot).difference(paths))),
        )


def _same(content: Content, stored: StoredFile) -> bool:
    size = len(content) if isinstance(content, bytes) else content.stat().st_size
    if size != stored.size:
        return False
    # The Hub knows a large file by its SHA-256, and any other by Git's id for it.
    git_header = b"" if stored.large else b"blob %d\0" % size
    digest = hashlib.new("sha256" if len(stored.checksum) == 64 else "sha1", git_header)
    with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == stored.checksum
