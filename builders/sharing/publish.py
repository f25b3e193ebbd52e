"""`publish`: choosing what goes to the Hub, and the account of what happened."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.errors import UsageError
from kpcorpus.progress import SILENT, Progress

if TYPE_CHECKING:
    from kpcorpus.builders.sharing.uploads import Upload


@dataclass(frozen=True)
class PublishResult:
    """What `publish` did or, in a dry run, would do. Paths are those in the repository."""

    repo: str
    url: str
    content: Literal["text", "urls", "model"]
    dry_run: bool
    committed: bool  # False if the repository was up to date, and in a dry run
    commit: str | None  # the commit that holds these files; a dry run has none
    tag: str | None
    added: tuple[str, ...]
    changed: tuple[str, ...]
    deleted: tuple[str, ...]
    warnings: tuple[str, ...] = ()  # of licences, opt-outs and databases; `progress` has them first


def publish(
    folder: str | Path,
    *,
    repo: str | None = None,
    tag: str | None = None,
    private: bool = False,
    with_text: bool | None = None,
    dry_run: bool = False,
    progress: Progress = SILENT,
) -> PublishResult:
    """Put a corpus's dataset, or a training run, on the Hugging Face Hub in one commit.

    `repo`, `private` and `with_text` default to the corpus's `[publish]`. Without text only the
    URL lists go up, which is the default for news. Nothing is committed if nothing has changed,
    and a `tag` is never moved. The token is that of `hf auth login`, or `HF_TOKEN`.
    """
    from huggingface_hub.utils.tqdm import disable_progress_bars

    from kpcorpus.builders.sharing.remote import Remote
    from kpcorpus.builders.sharing.uploads import preview, send

    if tag is not None and not re.fullmatch(r"(?!main$)\w+([.-]\w+)*", tag, re.ASCII):
        raise UsageError(f"{tag!r} cannot be a tag. Choose a name such as v1.0 or 2026-01.")
    # The client tells of an upload only through bars of its own, which would flood a log.
    on_terminal = progress is not SILENT and sys.stderr.isatty()
    with (
        _upload_of(Path(folder), repo, private, with_text) as upload,
        nullcontext() if on_terminal else disable_progress_bars(),
    ):
        for warning in upload.warnings:
            progress.note(f"warning: {warning}")
        remote = Remote(upload.repo, upload.kind)
        difference, commit = (preview if dry_run else send)(upload, remote, tag, progress)
    return PublishResult(
        repo=upload.repo,
        url=remote.url,
        content=upload.content,
        dry_run=dry_run,
        committed=bool(difference) and not dry_run,
        commit=commit,
        tag=tag,
        added=difference.added,
        changed=difference.changed,
        deleted=difference.deleted,
        warnings=upload.warnings,
    )


@contextmanager
def _upload_of(
    folder: Path, repo: str | None, private: bool, with_text: bool | None
) -> Iterator["Upload"]:
    from kpcorpus.builders.sharing.dataset_upload import dataset_upload
    from kpcorpus.builders.sharing.run_upload import RUN_FILE, run_upload

    if (folder / SETTINGS_FILE).is_file():
        corpus = Corpus.open(folder)
        with corpus.lock("publish"):  # or a build could replace the files while they go up
            yield dataset_upload(corpus, repo, private, with_text)
    elif not (folder / RUN_FILE).is_file():
        raise UsageError(
            f"{folder} is neither a corpus, which has a {SETTINGS_FILE}, "
            f"nor a finished training run, which has a {RUN_FILE}."
        )
    elif with_text is not None:
        raise UsageError(f"{folder} is a training run: --urls-only and --with-text do not apply.")
    else:
        yield run_upload(folder, repo, private)
