"""Repositories on the Hugging Face Hub: their names, and reading one with failures as messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from kpcorpus.errors import KpcorpusError, UsageError

RepositoryKind = Literal["dataset", "model"]
_HUB_ID = re.compile(r"((\w[\w.-]*)/\w[\w.-]*)(?:@(.+))?", re.ASCII)
_NAME = r"\w+([.-]\w+)*"


def repository_name(repo: str | None) -> str:
    """Check the name of a repository to publish to."""
    if repo is None:
        raise UsageError("Say where to publish, with --repo OWNER/NAME.")
    if not re.fullmatch(f"{_NAME}/{_NAME}", repo, re.ASCII):
        raise UsageError(f"{repo!r} is not a repository's name. Write it as OWNER/NAME.")
    return repo


@dataclass(frozen=True)
class HubRepository:
    id: str
    kind: RepositoryKind
    commit: str | None  # fixed once, so that no two files come from different versions

    @classmethod
    def named(cls, name: str, kind: RepositoryKind) -> Self | None:
        """Look up `lab/name` or `lab/name@revision`. None if `name` is a path."""
        match = _HUB_ID.fullmatch(name)
        if not match or Path(match[2]).exists():
            return None
        from huggingface_hub import HfApi

        with _explained(name, kind):
            commit = HfApi().repo_info(match[1], repo_type=kind, revision=match[3]).sha
        return cls(match[1], kind, commit)

    def files(self) -> list[str]:
        from huggingface_hub import HfApi

        with _explained(self.id, self.kind):
            return HfApi().list_repo_files(self.id, repo_type=self.kind, revision=self.commit)

    def download(self, file: str) -> Path:
        from huggingface_hub import hf_hub_download

        with _explained(self.id, self.kind):
            return Path(hf_hub_download(self.id, file, repo_type=self.kind, revision=self.commit))

    def download_all(self) -> Path:
        from huggingface_hub import snapshot_download

        with _explained(self.id, self.kind):
            return Path(snapshot_download(self.id, repo_type=self.kind, revision=self.commit))


@contextmanager
def _explained(name: str, kind: RepositoryKind) -> Iterator[None]:
    from httpx2 import HTTPError
    from huggingface_hub import errors

    try:
        yield
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError):
        raise UsageError(
            f"{name} is neither a path nor a {kind} that you can see on the Hub. "
            "For a private one, run: hf auth login"
        ) from None
    except (HTTPError, OSError) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise KpcorpusError(f"{name} is not a path, and the Hub did not give it: {cause}") from None
