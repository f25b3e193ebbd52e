"""Bringing a repository in line with an upload, by one commit.

Every try starts from what the Hub has now. So a commit whose answer was lost is found and not
repeated, and one that lost a race is made again on the new head.
"""

import hashlib
import io
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kpcorpus.builders.sharing.remote import (
    HUB_FAILURES,
    Remote,
    Snapshot,
    StoredFile,
    impatient_client,
    passing_cause,
    require_token,
)
from kpcorpus.errors import KpcorpusError, UsageError
from kpcorpus.hub import RepositoryKind
from kpcorpus.progress import Progress

Content = Path | bytes

RETRY_SECONDS = (1, 4, 15)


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
    warnings: tuple[str, ...] = ()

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


def send(
    upload: Upload, remote: Remote, tag: str | None, progress: Progress
) -> tuple[Difference, str | None]:
    """What had to change, and the commit that holds the upload."""
    require_token()
    sent = Difference((), (), ())
    for pause in (*RETRY_SECONDS, None):
        try:
            with impatient_client():
                head = _created_head(upload, remote)
                tagged = _check(upload, head, tag)
                commit = head.commit
                if difference := upload.difference_from(head):
                    sent = difference
                    commit = _commit(upload, head, difference)
                if tag and not tagged:
                    remote.tag(tag, commit)
        except HUB_FAILURES as error:
            cause = passing_cause(error, remote.repo)
        else:
            _warn_of_history(upload, sent, progress)
            return sent, commit
        if pause is not None:
            progress.note(f"Publishing failed: {cause}. Trying again in {pause} s.")
            time.sleep(pause)
    raise KpcorpusError(
        f"Could not finish publishing to {remote.repo}: {cause}. "
        "It holds the old version or the new one, whole. Run the command again later."
    )


def preview(
    upload: Upload, remote: Remote, tag: str | None, progress: Progress
) -> tuple[Difference, None]:
    """What `send` would change. It only reads, and needs no token."""
    try:
        with impatient_client():
            head = remote.snapshot()
            _check(upload, head, tag)
            difference = upload.difference_from(head)
    except HUB_FAILURES:
        progress.note(f"Could not read {remote.repo}, so every file is listed as new.")
        difference = upload.difference_from(Snapshot(remote))
    _warn_of_history(upload, difference, progress)
    return difference, None


def _created_head(upload: Upload, remote: Remote) -> Snapshot:
    head = remote.snapshot()
    if head.commit:
        return head
    remote.create(upload.private)
    return remote.snapshot()


def _check(upload: Upload, head: Snapshot, tag: str | None) -> bool:
    """Refuse before anything is written. Says whether the tag is already on these files."""
    if upload.private and head.public:
        raise UsageError(
            f"{upload.repo} exists and is public, so nothing was published to it as private. "
            "Make it private in its settings on the Hub, or choose another name."
        )
    tagged = head.remote.snapshot(tag) if tag else Snapshot(head.remote)
    if tagged.commit and upload.difference_from(tagged):
        raise UsageError(
            f"The tag {tag} of {upload.repo} names another version, which people may have "
            "cited. Choose a new tag."
        )
    return bool(tagged.commit)


def _commit(upload: Upload, head: Snapshot, difference: Difference) -> str:
    files = {path: upload.files[path] for path in difference.added + difference.changed}
    return head.remote.commit(head.commit, files, difference.deleted, upload.message(head))


def _warn_of_history(upload: Upload, difference: Difference, progress: Progress) -> None:
    if upload.content == "urls" and any(path.endswith(".parquet") for path in difference.deleted):
        progress.note(
            f"The text stays in earlier commits of {upload.repo}. To withdraw it, delete the "
            "repository on the Hub and publish again."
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
