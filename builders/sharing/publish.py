"""`publish`: a dataset or a training run goes to the Hub in one commit, as the policy allows."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Literal, NamedTuple

from kpcorpus.builders.sharing.card_edits import with_edits
from kpcorpus.builders.sharing.cautions import in_words, publishing_warnings
from kpcorpus.builders.sharing.freshness import (
    fresh_dataset,
    incomplete_sources,
    withdrawn_since_training,
)
from kpcorpus.builders.sharing.hub import Content, HubError, Repository, Snapshot, require_token
from kpcorpus.builders.sharing.open_part import OpenPart, open_part, refuse_private_addresses
from kpcorpus.builders.sharing.published import Published, Update, commit_message
from kpcorpus.config.settings import PublishSettings
from kpcorpus.corpus import SETTINGS_FILE, Corpus
from kpcorpus.dataset.policy import (
    TERMS_FILE,
    Cause,
    Policy,
    Terms,
    WithText,
    agreed_terms,
    is_licensed,
    remember_terms,
    remembered_terms,
)
from kpcorpus.dataset.run_record import (
    PREDICTIONS,
    RUN_FILE,
    Rights,
    RunRecord,
    without_local_paths,
)
from kpcorpus.dataset.schema import CARD_FILE
from kpcorpus.errors import UsageError
from kpcorpus.hub import repository_name
from kpcorpus.progress import SILENT, Progress

_NAMED = 3  # files or sources, in a message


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
    warnings: tuple[str, ...] = ()  # `progress` has them first
    private: bool = False
    documents: int = 0  # in the URL lists
    withheld: dict[str, int] = field(default_factory=dict)  # those without their text, by cause
    summary: str = ""  # the first line of the commit's message


class _Request(NamedTuple):
    repo: str | None
    tag: str | None
    private: bool
    with_text: WithText
    allow_shrink: bool
    dry_run: bool


@dataclass(frozen=True)
class _Upload:
    """What a repository is to hold after its present head."""

    content: Literal["text", "urls", "model"]
    files: dict[str, Content]  # by their path in the repository
    replaces: set[str] | None  # the head's files that kpcorpus wrote; None if it never published
    terms: Terms
    message: str
    warnings: tuple[str, ...]
    documents: int = 0
    withheld: dict[str, int] = field(default_factory=dict)


class _Job(NamedTuple):
    folder: Path
    repository: Repository
    request: _Request
    upload_after: Callable[[Snapshot], _Upload]


def publish(
    folder: str | Path,
    *,
    repo: str | None = None,
    tag: str | None = None,
    private: bool = False,
    with_text: WithText = None,
    allow_shrink: bool = False,
    dry_run: bool = False,
    progress: Progress = SILENT,
) -> PublishResult:
    """Put a corpus's dataset, or a training run, on the Hugging Face Hub in one commit.

    A document whose record restricts its text goes up in the URL lists alone. `with_text` may be
    True for all text, False for none, or "open" for that default. It and `private` hold for later
    calls too. `repo`, `private` and `with_text` default to the corpus's `[publish]`.
    `allow_shrink` accepts a fall past `max_shrink` from what the Hub has. Nothing is committed if
    nothing has changed, and a `tag` is never moved. The token is that of `hf auth login`, or
    `HF_TOKEN`.
    """
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if tag is not None and not re.fullmatch(r"(?!main$)\w+([.-]\w+)*", tag, re.ASCII):
        raise UsageError(f"{tag!r} cannot be a tag. Choose a name such as v1.0 or 2026-01.")
    if with_text not in (True, False, "open", None):
        raise UsageError(f'`with_text` must be True, False, "open" or None, not {with_text!r}.')
    request = _Request(repo, tag, private, with_text, allow_shrink, dry_run)
    # The client tells of an upload only through bars of its own, which would flood a log.
    on_terminal = progress is not SILENT and sys.stderr.isatty()
    with (
        _job_of(Path(folder), request) as job,
        nullcontext() if on_terminal else disable_progress_bars(),
    ):
        return _preview(job, progress) if dry_run else _send(job, progress)


def _preview(job: _Job, progress: Progress) -> PublishResult:
    """It only reads, and needs no token."""
    try:
        result = _plan(job, job.repository.snapshot()).result
    except HubError:
        progress.note(
            f"Could not read {job.repository.name}, so every file is listed as new, "
            "and nothing was checked against it."
        )
        result = _plan(job, Snapshot(job.repository)).result
    for warning in result.warnings:
        progress.note(f"warning: {warning}")
    return result


def _send(job: _Job, progress: Progress) -> PublishResult:
    repository, tag = job.repository, job.request.tag
    _remember_restrictions(job)
    require_token()
    sent: list[PublishResult] = []  # a commit may land though its answer is lost

    def attempt() -> PublishResult:
        head = repository.snapshot()
        plan = _plan(job, head)
        if not head.commit:
            repository.create(plan.upload.terms.private)
            head = repository.snapshot()
            plan = _plan(job, head)
        remember_terms(job.folder, repository.name, plan.upload.terms)
        for warning in () if sent else plan.result.warnings:
            progress.note(f"warning: {warning}")
        commit = head.commit
        if plan.files or plan.result.deleted:
            sent.append(plan.result)
            commit = repository.commit(head, plan.files, plan.result.deleted, plan.upload.message)
        if tag and not plan.is_tagged:
            repository.tag(tag, commit)
        result = sent[-1] if sent else plan.result
        return replace(result, dry_run=False, committed=bool(sent), commit=commit)

    return repository.retried(attempt, progress)


def _remember_restrictions(job: _Job) -> None:
    """At once, so that a `run` after a failed `publish --urls-only` sends no text."""
    name, request = job.repository.name, job.request
    terms = remembered_terms(job.folder).get(name.lower(), Terms())
    if request.with_text is False:
        terms = Terms(urls_only=True, with_text=(), overrules_setting=True, private=terms.private)
    remember_terms(job.folder, name, terms.with_privacy(terms.private or request.private))


class _Plan(NamedTuple):
    upload: _Upload
    files: dict[str, Content]  # those that differ from the head's
    is_tagged: bool  # the tag is on these files already
    result: PublishResult


def _plan(job: _Job, head: Snapshot) -> _Plan:
    """What must change after `head`. Every refusal comes here, before anything is written."""
    repository, tag = job.repository, job.request.tag
    upload = job.upload_after(head)
    _refuse_others_files(upload, head)
    upload = replace(upload, terms=upload.terms.with_privacy(_is_private(job, upload, head)))
    tagged = repository.snapshot(tag) if tag and head.commit else Snapshot(repository)
    if tagged.commit and _differing(upload, tagged):
        raise UsageError(
            f"The tag {tag} of {repository.name} names another version, which people may have "
            "cited. Choose a new tag."
        )
    files = _differing(upload, head)
    result = PublishResult(
        repo=repository.name,
        url=repository.url,
        content=upload.content,
        dry_run=True,
        committed=False,
        commit=None,
        tag=tag,
        added=tuple(path for path in files if path not in head.files),
        changed=tuple(path for path in files if path in head.files),
        deleted=tuple(sorted((upload.replaces or set()).difference(upload.files))),
        warnings=upload.warnings,
        private=head.private if head.commit else upload.terms.private,
        documents=upload.documents,
        withheld=upload.withheld,
        summary=upload.message.partition("\n")[0],
    )
    return _Plan(upload, files, bool(tagged.commit), result)


def _differing(upload: _Upload, snapshot: Snapshot) -> dict[str, Content]:
    on_hub, card = snapshot.download([CARD_FILE]) / CARD_FILE, upload.files[CARD_FILE]
    assert isinstance(card, bytes)
    theirs = on_hub.read_bytes().decode(errors="replace") if on_hub.exists() else ""
    files = upload.files | {CARD_FILE: with_edits(card.decode(), theirs).encode()}
    return {path: files[path] for path in sorted(files) if not snapshot.holds(path, files[path])}


def _refuse_others_files(upload: _Upload, head: Snapshot) -> None:
    theirs = head.files.keys() - {".gitattributes"}  # which the Hub puts into a new repository
    if upload.replaces is not None:
        theirs = (theirs - upload.replaces) & upload.files.keys()
    if theirs:
        raise UsageError(
            f"{head.repository.name} holds files that kpcorpus did not write, such as "
            f"{_some(sorted(theirs))}. Nothing was published. Choose another name, or remove "
            "them on the Hub."
        )


def _is_private(job: _Job, upload: _Upload, head: Snapshot) -> bool:
    """Whether the repository must be private if it is created, now or after a deletion.

    A published repository that is public was made so by its owner, and only a flag or a setting
    objects to that.
    """
    name, is_asked = job.repository.name, job.request.private
    was_private = remembered_terms(job.folder).get(name.lower(), Terms()).private
    if not head.commit:
        return is_asked or was_private
    if not head.private and (is_asked or (was_private and not (upload.replaces or head.gated))):
        why = "" if is_asked else f", as {job.folder / TERMS_FILE} says it was before"
        raise UsageError(
            f"{name} exists and is public, so nothing was published to it as private{why}. "
            "Make it private in its settings on the Hub, or choose another name."
        )
    return head.private or head.gated


@contextmanager
def _job_of(folder: Path, request: _Request) -> Iterator[_Job]:
    if (folder / SETTINGS_FILE).is_file():
        corpus = Corpus.open(folder)
        with (
            corpus.lock("publish"),  # or a build could replace the files while they go up
            # The next build removes a folder of this name that a kill has left.
            TemporaryDirectory(prefix="work-", dir=corpus.cache) as scratch,
        ):
            yield _dataset_job(corpus, request, Path(scratch))
    elif (folder / RUN_FILE).is_file():
        with TemporaryDirectory() as scratch:
            yield _run_job(folder, request, Path(scratch))
    else:
        raise UsageError(
            f"{folder} is neither a corpus, which has a {SETTINGS_FILE}, "
            f"nor a finished training run, which has a {RUN_FILE}."
        )


def _dataset_job(corpus: Corpus, request: _Request, scratch: Path) -> _Job:
    settings, table = corpus.settings, corpus.settings.publish
    repo = repository_name(request.repo or (table.repo if table else None))
    dataset = fresh_dataset(corpus)
    refuse_private_addresses(dataset, settings.contact)
    unfinished = _check_complete(corpus, request.tag)

    @cache
    def part_under(terms: Terms) -> OpenPart:
        named = settings.model_copy(update={"publish": PublishSettings(repo=repo)})
        notes = {"terms": terms}
        policy = Policy.of(settings, repo, terms)
        return open_part(dataset, named, policy, notes, Path(mkdtemp(dir=scratch)))

    def upload_after(head: Snapshot) -> _Upload:
        if earlier := Published.at(head):
            earlier.require_its_register(corpus, may_restore=not request.dry_run)
        known = remembered_terms(corpus.folder).get(repo.lower()), earlier and earlier.terms
        before = Terms.narrowest([terms for terms in known if terms]).with_privacy(False)
        terms = agreed_terms(settings, repo, request.with_text, before)
        part = part_under(terms)
        stats = part.stats
        if stats.with_text and not is_licensed(settings):
            raise UsageError(
                "Text is never published without a licence. State it under [dataset] in "
                f'{corpus.folder / SETTINGS_FILE}, as in license = "cc-by-4.0", or use --urls-only.'
            )
        changes, texts_removed = earlier.update_to(dataset, part) if earlier else Update()
        if earlier and not request.allow_shrink:
            earlier.refuse_losses(stats, changes.removed if changes else 0, settings)
        warnings = publishing_warnings(stats, part.on_users_word, part.corrections_left_out)
        if texts_removed:
            warnings += (
                f"The text of {texts_removed:,} documents that this version leaves out stays in "
                f"earlier commits and tags of {repo}. To erase it, delete the repository on the "
                "Hub and publish again.",
            )
        return _Upload(
            content="text" if stats.with_text else "urls",
            files=part.files,
            replaces=earlier.own_files() if earlier else None,
            terms=terms,
            message=commit_message(stats, earlier.stats if earlier else None, changes),
            warnings=(*warnings, *unfinished),
            documents=stats.documents,
            withheld=stats.withheld,
        )

    request = request._replace(private=request.private or bool(table and table.private))
    return _Job(corpus.folder, Repository(repo, "dataset", scratch), request, upload_after)


def _check_complete(corpus: Corpus, tag: str | None) -> list[str]:
    """A warning if the dataset is a trial or lacks a part. Such a one gets no tag."""
    if not (names := incomplete_sources(corpus)):
        return []
    problem = f"The last crawl of {_some(names)} is incomplete, as one that stops at --limit is."
    if tag:
        raise UsageError(
            f"{problem} A tag is for a version that people cite, so first finish it with "
            f"`kpcorpus run {corpus.folder}`, or set `paused = true` on a source to leave it so."
        )
    return [problem]


def _run_job(folder: Path, request: _Request, scratch: Path) -> _Job:
    if request.with_text is False:
        raise UsageError(f"{folder} is a training run: --urls-only does not apply.")
    repo, record = repository_name(request.repo), RunRecord.read(folder)
    files, rights = record.files_in(folder), record.rights_now(folder)
    terms = remembered_terms(folder).get(repo.lower(), Terms())
    if request.with_text is not None:
        terms = Terms(with_text=(RUN_FILE,) if request.with_text is True else ())
    obstacle, warnings = _obstacle(rights, has_word=bool(terms.with_text)), []
    if withdrawn := withdrawn_since_training(folder):
        obstacle = f"it has read what is now withdrawn: {_some(withdrawn)}. Train it again."
    is_private = bool(rights and rights.private)
    if record.holds_training_rows:
        if obstacle:
            raise UsageError(f"{folder} holds phrases of its training rows, and {obstacle}")
        request = request._replace(private=request.private or is_private)
    elif obstacle or (is_private and not terms.with_text):
        quoting = sorted(filter(PREDICTIONS.fullmatch, files))
        files = {name: path for name, path in files.items() if name not in quoting}
        why = obstacle or "its corpus is published in private."
        warnings = [f"{name} is left out: it quotes the test rows, and {why}" for name in quoting]
    contents: dict[str, Content] = {**files, **without_local_paths(files)}

    def upload_after(head: Snapshot) -> _Upload:
        replaces = _files_of_earlier_run(head)
        message = f"{'Update' if replaces else 'Publish'} the model"
        return _Upload("model", contents, replaces, terms, message, tuple(warnings))

    return _Job(folder, Repository(repo, "model", scratch), request, upload_after)


def _obstacle(rights: Rights | None, has_word: bool) -> str | None:
    """Why the phrases in a run's files may not go up, as the end of a sentence."""
    remedy = "Train it on rows that may be published, or give --with-text as your word for these."
    if rights and (barred := rights.withheld.get(Cause.SOURCE)):
        return f"it has read rows whose text never goes up: {in_words({Cause.SOURCE: barred})}."
    if has_word or (rights and not rights.withheld):
        return None
    if rights is None:
        return f"the kpcorpus that trained it did not record their rights. {remedy}"
    return f"it has read rows whose text is withheld: {in_words(rights.withheld)}. {remedy}"


def _files_of_earlier_run(head: Snapshot) -> set[str] | None:
    """They all go, since weights left in other files would be loaded in place of the new."""
    try:
        fields = json.loads((head.download([RUN_FILE]) / RUN_FILE).read_bytes())
        record = RunRecord.model_validate(fields)
    except (FileNotFoundError, ValueError):
        return None
    return head.files.keys() & set(record.own_files(head.files)) if "kpcorpus" in fields else None


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more:,} more" if more > 0 else "")
