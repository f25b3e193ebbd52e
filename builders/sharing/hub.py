"""A repository on the Hub: reading it, changing it by one commit, and how the requests can fail."""

import hashlib
import io
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from json import JSONDecodeError
from pathlib import Path
from typing import TypeVar

import huggingface_hub as hf  # which loads each of its parts when it is first used

from kpcorpus import __version__
from kpcorpus.errors import KpcorpusError
from kpcorpus.hub import RepositoryKind
from kpcorpus.progress import Progress

Result = TypeVar("Result")
Content = Path | bytes

RETRY_SECONDS = (1, 4, 15)
SILENCE_SECONDS = 120.0  # the Hub may take a minute over a large commit

_TEMPORARY_STATUSES = (408, 409, 412, 429)  # and any 5xx
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."
_CARD_REMEDY = "If that is about the card's licence, correct `license` under [dataset]."
_LONGEST_CAUSE = 400


class HubError(KpcorpusError):
    """A request failed. `is_temporary` if another try may succeed."""

    def __init__(self, message: str, *, is_temporary: bool = False) -> None:
        super().__init__(message)
        self.is_temporary = is_temporary


@dataclass(frozen=True)
class Repository:
    """A repository at one commit. It has none until `at` reads it, or if it does not exist."""

    name: str
    kind: RepositoryKind
    scratch: Path  # for downloads
    commit: str | None = None
    private: bool = False
    gated: bool = False
    files: Mapping[str, "hf.RepoFile"] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"{hf.HfApi().endpoint}/{'datasets/' if self.kind == 'dataset' else ''}{self.name}"

    def at(self, tag: str | None = None) -> "Repository":
        """Read the repository as it is at a tag, or else at its head."""
        from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

        with self._client() as api:
            try:
                info = api.repo_info(self.name, repo_type=self.kind, revision=tag)
            except (RepositoryNotFoundError, RevisionNotFoundError):
                return Repository(self.name, self.kind, self.scratch)
            tree = api.list_repo_tree(
                self.name, repo_type=self.kind, revision=info.sha, recursive=True
            )
            files = {entry.path: entry for entry in tree if isinstance(entry, hf.RepoFile)}
        gated = bool(getattr(info, "gated", False))
        return replace(self, commit=info.sha, private=bool(info.private), gated=gated, files=files)

    def holds(self, path: str, content: Content) -> bool:
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        if not (stored := self.files.get(path)) or stored.size != size:
            return False
        # The Hub knows a large file by its SHA-256, and any other by Git's id for it.
        checksum = stored.lfs.sha256 if stored.lfs else stored.blob_id
        git_header = b"" if stored.lfs else b"blob %d\0" % size
        digest = hashlib.new("sha256" if len(checksum) == 64 else "sha1", git_header)
        with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest() == checksum

    def path_of(self, content: Content, among: Iterable[str]) -> str | None:
        return next((path for path in among if self.holds(path, content)), None)

    def download(self, *paths: str) -> Path:
        """Fetch those of `paths` that exist into a folder, which keeps earlier downloads too."""
        folder = self.scratch / hashlib.sha256(repr(self.commit).encode()).hexdigest()[:12]
        with self._client() as api:
            for path in paths:
                if path in self.files and not (folder / path).exists():
                    api.hf_hub_download(
                        self.name, path, repo_type=self.kind, revision=self.commit, local_dir=folder
                    )
        return folder

    def create(self, private: bool) -> "Repository":
        with self._client() as api:
            api.create_repo(self.name, repo_type=self.kind, private=private or None, exist_ok=True)
        return self.at()

    def add_commit(self, files: Mapping[str, Content], deleted: Iterable[str], message: str) -> str:
        """Change all of the files or none, and none if the head has moved since it was read.

        The client uploads the large files first, however many, and the commit only names them.
        """
        large = [path for path, file in self.files.items() if file.lfs]
        operations: list[hf.CommitOperation] = [
            hf.CommitOperationCopy(renamed, path, src_revision=self.commit)
            if (renamed := self.path_of(content, large))
            else hf.CommitOperationAdd(path, content)
            for path, content in files.items()
        ]
        summary, _, description = message.partition("\n\n")
        with self._client() as api:
            return api.create_commit(
                self.name,
                [*operations, *map(hf.CommitOperationDelete, deleted)],
                repo_type=self.kind,
                commit_message=summary,
                commit_description=description,
                parent_commit=self.commit,
            ).oid

    def add_tag(self, tag: str, commit: str | None) -> None:
        with self._client() as api:
            api.create_tag(self.name, repo_type=self.kind, tag=tag, revision=commit)

    def retried(self, job: Callable[["Repository"], Result], progress: Progress) -> Result:
        """Run a job on the head, and again on the newest head after each temporary failure.

        So a commit whose answer was lost is found and not repeated, and one that lost a race is
        made again on the new head.
        """
        for pause in (*RETRY_SECONDS, None):
            try:
                return job(self.at())
            except HubError as error:
                if not error.is_temporary:
                    raise
                cause = str(error)
            if pause is not None:
                progress.note(f"Publishing failed: {cause}. Trying again in {pause} s.")
                time.sleep(pause)
        raise KpcorpusError(
            f"Could not finish publishing to {self.name}: {cause}. "
            "It holds the old version or the new one, whole. Run the command again later."
        )

    @contextmanager
    def _client(self) -> Iterator["hf.HfApi"]:
        """Give the Hub's client, and turn its failures into a `HubError`."""
        import httpx2
        from huggingface_hub.errors import LocalEntryNotFoundError

        session = hf.get_session()  # it would wait for an answer for ever, and stall a schedule
        usual, session.timeout = session.timeout, httpx2.Timeout(SILENCE_SECONDS)
        try:
            yield hf.HfApi(library_name="kpcorpus", library_version=__version__)
        except (
            httpx2.HTTPError,
            ConnectionError,
            LocalEntryNotFoundError,
            ValueError,  # a refused card
            RuntimeError,  # a failed upload
        ) as error:
            raise _explained(error, self.name) from None
        finally:
            session.timeout = usual


def require_token() -> None:
    token = hf.get_token()
    if not token:
        raise KpcorpusError(f"Publishing needs a Hugging Face token. {_LOG_IN}")
    # Checked here because the HTTP client would quote the token in its own complaint.
    if not re.fullmatch(r"[!-~]+", token):
        raise KpcorpusError(f"The Hugging Face token has a stray character. {_LOG_IN}")


def _explained(error: BaseException, repo: str) -> HubError:
    import httpx2
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled

    match error:
        case HfHubHTTPError():
            words = _one_line(error.server_message or error.response.reason_phrase)
            return _explained_status(error.response.status_code, words, repo)
        case OfflineModeIsEnabled():
            return HubError("HF_HUB_OFFLINE is set. Unset it to publish.")
        case httpx2.TimeoutException():
            return HubError("no answer came in time", is_temporary=True)
        case JSONDecodeError():
            return HubError("the answer was not the Hub's", is_temporary=True)
        case RuntimeError() | LocalEntryNotFoundError() if error.__cause__:
            return _explained(error.__cause__, repo)
        case ValueError():
            return HubError(f"The Hub refused {repo}: {_one_line(error)} {_CARD_REMEDY}")
    return HubError(_one_line(error), is_temporary=True)


def _explained_status(status: int, words: str, repo: str) -> HubError:
    if status == 401:
        return HubError(f"The Hub does not accept your token (401). {_LOG_IN}")
    if status == 403:
        return HubError(
            f"You may not write to {repo} (403): {words}. Check your token and your storage quota."
        )
    if status < 500 and status not in _TEMPORARY_STATUSES:
        return HubError(f"The Hub refused {repo} ({status}): {words}")
    cause = "someone else committed first" if status == 412 else f"the Hub answered {status}"
    return HubError(cause, is_temporary=True)


def _one_line(cause: object) -> str:
    line = " ".join(str(cause).split()) or type(cause).__name__
    if token := hf.get_token():
        line = line.replace(token, "***")
    return line if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE]}…"
