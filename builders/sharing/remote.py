"""One repository on the Hub: its state, the requests that change it, and how those can fail."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from json import JSONDecodeError
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    HfApi,
    RepoFile,
    get_session,
    get_token,
)
from huggingface_hub.errors import (
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from kpcorpus import __version__
from kpcorpus.errors import KpcorpusError
from kpcorpus.hub import RepositoryKind

SILENCE_SECONDS = 120.0  # the Hub may take a minute over a large commit

# The client reports a refused card as a ValueError, and a failed upload as a RuntimeError.
HUB_FAILURES = (
    httpx2.HTTPError,
    ConnectionError,
    LocalEntryNotFoundError,
    ValueError,
    RuntimeError,
)
_PASSING_STATUSES = (408, 409, 412, 429)  # and any 5xx
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."
_LONGEST_CAUSE = 400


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


def require_token() -> None:
    token = get_token()
    if not token:
        raise KpcorpusError(f"Publishing needs a Hugging Face token. {_LOG_IN}")
    # Checked here because the HTTP client would quote the token in its own complaint.
    if not re.fullmatch(r"[!-~]+", token):
        raise KpcorpusError(f"The Hugging Face token has a stray character. {_LOG_IN}")


def passing_cause(error: BaseException, repo: str) -> str:
    """The cause of a failure that is worth another try. Any other is raised as a message."""
    match error:
        case HfHubHTTPError():
            return _passing_status(error, repo)
        case OfflineModeIsEnabled():
            raise KpcorpusError("HF_HUB_OFFLINE is set. Unset it to publish.") from None
        case httpx2.TimeoutException():
            return "no answer came in time"
        case JSONDecodeError():
            return "the answer was not the Hub's"
        case RuntimeError() | LocalEntryNotFoundError() if error.__cause__:
            return passing_cause(error.__cause__, repo)
        case ValueError():
            remedy = " Correct `license` under [dataset]." if '"license"' in str(error) else ""
            raise KpcorpusError(f"The Hub refused {repo}: {_one_line(error)}{remedy}") from None
    return _one_line(error)


def _passing_status(error: HfHubHTTPError, repo: str) -> str:
    status = error.response.status_code
    if status == 401:
        raise KpcorpusError(f"The Hub does not accept your token (401). {_LOG_IN}") from None
    if status == 403:
        raise KpcorpusError(f"Your token may not write to {repo} (403). {_LOG_IN}") from None
    if status < 500 and status not in _PASSING_STATUSES:
        cause = _one_line(error.server_message or error.response.reason_phrase)
        raise KpcorpusError(f"The Hub refused {repo} ({status}): {cause}") from None
    return "someone else committed first" if status == 412 else f"the Hub answered {status}"


def _one_line(cause: object) -> str:
    line = " ".join(str(cause).split()) or type(cause).__name__
    if token := get_token():
        line = line.replace(token, "***")
    return line if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE]}…"
