"""One repository on the Hub: reading its state, and the three requests that change it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile, get_session
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

from kpcorpus import __version__
from kpcorpus.hub_repositories import RepositoryKind

SILENCE_SECONDS = 120.0  # the Hub may take a minute over a large commit


@dataclass(frozen=True)
class StoredFile:
    size: int
    checksum: str
    large: bool  # kept outside Git


class Remote:
    def __init__(self, repo: str, kind: RepositoryKind) -> None:
        self.repo, self.kind = repo, kind
        self._api = HfApi(library_name="kpcorpus", library_version=__version__)

    @property
    def url(self) -> str:
        return f"{self._api.endpoint}/{'datasets/' if self.kind == 'dataset' else ''}{self.repo}"

    def snapshot(self, revision: str | None = None) -> "Snapshot":
        """The head, or a tag. One that does not exist has no commit and no files."""
        try:
            info = self._api.repo_info(self.repo, repo_type=self.kind, revision=revision)
        except (RepositoryNotFoundError, RevisionNotFoundError):
            return Snapshot(self)
        tree = self._api.list_repo_tree(
            self.repo, repo_type=self.kind, revision=info.sha, recursive=True
        )
        files = {entry.path: _stored(entry) for entry in tree if isinstance(entry, RepoFile)}
        return Snapshot(self, info.sha, public=not info.private, files=files)

    def download(self, paths: Iterable[str], commit: str | None, folder: Path) -> None:
        for path in paths:
            self._api.hf_hub_download(
                self.repo, path, repo_type=self.kind, revision=commit, local_dir=folder
            )

    def create(self, private: bool) -> None:
        self._api.create_repo(
            self.repo, repo_type=self.kind, private=private or None, exist_ok=True
        )

    def commit(
        self,
        parent: str | None,
        files: Mapping[str, Path | bytes],
        deleted: Iterable[str],
        message: str,
    ) -> str:
        """All or nothing, and nothing if the head is no longer `parent`."""
        summary, _, description = message.partition("\n\n")
        additions = (CommitOperationAdd(path, content) for path, content in files.items())
        return self._api.create_commit(
            self.repo,
            [*additions, *map(CommitOperationDelete, deleted)],
            repo_type=self.kind,
            commit_message=summary,
            commit_description=description,
            parent_commit=parent,
        ).oid

    def tag(self, tag: str, commit: str | None) -> None:
        self._api.create_tag(self.repo, repo_type=self.kind, tag=tag, revision=commit)


@dataclass(frozen=True)
class Snapshot:
    """A repository at one commit."""

    remote: Remote
    commit: str | None = None
    public: bool = False
    files: Mapping[str, StoredFile] = field(default_factory=dict)

    @contextmanager
    def downloaded(self, paths: Iterable[str]) -> Iterator[Path]:
        """A temporary folder with those of the files that exist."""
        with TemporaryDirectory() as folder:
            self.remote.download(self.files.keys() & set(paths), self.commit, Path(folder))
            yield Path(folder)


@contextmanager
def impatient_client() -> Iterator[None]:
    """The Hub's client waits for an answer for ever, which would stall a schedule."""
    client = get_session()
    usual, client.timeout = client.timeout, httpx2.Timeout(SILENCE_SECONDS)
    try:
        yield
    finally:
        client.timeout = usual


def _stored(file: RepoFile) -> StoredFile:
    return StoredFile(file.size, file.lfs.sha256 if file.lfs else file.blob_id, bool(file.lfs))
